"""Visualization of a planned motion: a message for the bag, and markers for RViz."""

from array import array
from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point
from numpy.typing import ArrayLike
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from vla_core.geometry import Array
from vla_interfaces.msg import MotionPlan
from vla_ros.convert import WORLD_FRAME
from vla_runs.motion_plans import MotionPlanArrays
from vla_voxposer.planning.poses import HORIZONTAL, UP, unit
from vla_voxposer.planning.transit import Route
from vla_voxposer.planning.value_maps import FREE_SPEED_M_S

SLICE_SIDE_CELLS = 24
SLICE_MARGIN_M = 0.12  # round the path
MAX_SHOWN_GRASPS = 5
AFFORDANCE_FADE_M = 0.05  # from the goal, over which the affordance's markers fade by a factor of e
MIN_SHOWN_ALPHA = 0.05
PATH_LINE_WIDTH_M = 0.004
GRASP_LINE_WIDTH_M = 0.003


def plan_message(stamp: Time, purpose: str, route: Route, grasps: Sequence[Array]) -> MotionPlan:
    """The route, the grasps that were considered, and two slices through the value maps."""
    maps = route.maps
    path = np.vstack([maps.start, route.poses[:, :3, 3]])
    corners = _slice_corners(path)
    cells = MotionPlanArrays.cells_of(corners, SLICE_SIDE_CELLS)
    return MotionPlan(
        stamp=stamp,
        purpose=purpose,
        side=SLICE_SIDE_CELLS,
        path=_float32_array(path),
        velocity=_float32_array(np.append(route.speeds[0], route.speeds)),
        grasps=_float32_array(grasps[:MAX_SHOWN_GRASPS]),
        corners=_float32_array(corners),
        affordance=_float32_array(maps.affordance(cells)),
        avoidance=_float32_array(maps.avoidance(cells)),
    )


def plan_markers(plan: MotionPlan) -> MarkerArray:
    motion = MotionPlanArrays.of(plan)
    header = Header(stamp=plan.stamp, frame_id=WORLD_FRAME)
    cells = motion.cells.reshape(-1, 3)
    cube_size = float(np.linalg.norm(motion.corners[0, 1])) / 2
    avoidance_colours = _rgba(0.9, 0.2, 0.1, 0.6 * np.minimum(motion.avoidance.ravel(), 1))
    affordance_colours = _rgba(0.1, 0.7, 0.3, 0.8 * np.exp(-motion.affordance.ravel() / AFFORDANCE_FADE_M))
    speed_shares = motion.velocity / FREE_SPEED_M_S
    path_colours = _rgba(1 - speed_shares, 0.5, speed_shares, 1.0)
    hands = motion.hands()
    hand_alphas = np.where(np.arange(len(hands)) == 0, 1.0, 0.3)  # the first is the chosen grasp
    hand_colours = _rgba(0.6, 0.2, 0.9, hand_alphas.repeat(hands.shape[1]))
    return MarkerArray(
        markers=[
            _marker(header, "avoidance", Marker.CUBE_LIST, cube_size, cells, avoidance_colours),
            _marker(header, "affordance", Marker.CUBE_LIST, cube_size, cells, affordance_colours),
            _marker(header, "path", Marker.LINE_STRIP, PATH_LINE_WIDTH_M, motion.path, path_colours),
            _marker(header, "grasps", Marker.LINE_LIST, GRASP_LINE_WIDTH_M, hands.reshape(-1, 3), hand_colours),
        ]
    )


def _slice_corners(path: Array) -> Array:
    """For each slice, its first cell and the steps along its two sides: (2, 3, 3).

    The level slice is at the height of the path's lower end, and the upright one passes through both ends.
    """
    start, end = path[0], path[-1]
    middle = (path.min(axis=0) + path.max(axis=0)) / 2
    cell_size = (np.linalg.norm(np.ptp(path, axis=0)) + 2 * SLICE_MARGIN_M) / SLICE_SIDE_CELLS
    along = unit((end - start) * HORIZONTAL + (1e-6, 0, 0))  # along x for a vertical path
    level = np.append(middle[:2], min(start[2], end[2])), (0, 1, 0), (1, 0, 0)
    upright = np.append((start + end)[:2] / 2, middle[2]), along, -UP
    corners = np.array([level, upright])
    corners[:, 1:] *= cell_size
    corners[:, 0] -= (SLICE_SIDE_CELLS - 1) / 2 * corners[:, 1:].sum(axis=1)
    return corners


def _float32_array(values: ArrayLike) -> "array[float]":
    return array("f", np.asarray(values, np.float32).tobytes())


def _rgba(*channels: Array | float) -> Array:
    return np.column_stack(np.broadcast_arrays(*channels)).astype(float)


def _marker(header: Header, name: str, kind: int, scale: float, points: Array, colours: Array) -> Marker:
    shown = colours[:, 3] > MIN_SHOWN_ALPHA
    marker = Marker(header=header, ns=name, type=kind)
    marker.scale.x = marker.scale.y = marker.scale.z = scale
    marker.points = [Point(x=x, y=y, z=z) for x, y, z in points[shown].tolist()]
    marker.colors = [ColorRGBA(r=r, g=g, b=b, a=a) for r, g, b, a in colours[shown].tolist()]
    return marker
