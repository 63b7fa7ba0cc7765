"""A planned motion as a message for the bag, and as markers for RViz."""

from array import array
from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from vla_core.geometry import Array
from vla_interfaces.msg import MotionPlan
from vla_ros.convert import WORLD
from vla_runs.motion_plans import MotionPlanArrays
from vla_voxposer.planning.poses import UP, unit
from vla_voxposer.planning.transit import Route
from vla_voxposer.planning.value_maps import FREE_SPEED

SIDE = 24  # cells
GRASPS = 5
MARGIN = 0.12  # m round the path


def plan_message(stamp: Time, purpose: str, route: Route, grasps: Sequence[Array]) -> MotionPlan:
    """The level slice is at the height of the lower end, and the upright one passes through both."""
    maps = route.maps
    path = np.vstack([maps.start, route.poses[:, :3, 3]])
    middle, size = (path.min(axis=0) + path.max(axis=0)) / 2, np.linalg.norm(np.ptp(path, axis=0)) + 2 * MARGIN
    along = unit((path[-1] - path[0]) * (1, 1, 0) + (1e-6, 0, 0))
    level = np.append(middle[:2], min(path[0, 2], path[-1, 2])), (0, 1, 0), (1, 0, 0)
    upright = np.append((path[0] + path[-1])[:2] / 2, middle[2]), along, -UP
    corners = np.array([level, upright]) * np.array([1, size / SIDE, size / SIDE])[:, None]
    corners[:, 0] -= (SIDE - 1) / 2 * corners[:, 1:].sum(axis=1)
    cells = MotionPlanArrays.cells_of(corners, SIDE)
    values = {
        "path": path,
        "velocity": np.append(route.speeds[0], route.speeds),
        "grasps": grasps[:GRASPS],
        "corners": corners,
    }
    values |= {"affordance": maps.affordance(cells), "avoidance": maps.avoidance(cells)}
    floats = {name: array("f", np.asarray(value, np.float32).tobytes()) for name, value in values.items()}
    return MotionPlan(stamp=stamp, purpose=purpose, side=SIDE, **floats)


def markers(plan: MotionPlan) -> MarkerArray:
    motion, header = MotionPlanArrays.of(plan), Header(stamp=plan.stamp, frame_id=WORLD)
    cells, cell = motion.cells.reshape(-1, 3), float(np.linalg.norm(motion.corners[0, 1]))
    avoidance, nearness = np.minimum(motion.avoidance.ravel(), 1), np.exp(-motion.affordance.ravel() / 0.05)
    speeds, hands = motion.velocity / FREE_SPEED, motion.hands()
    chosen = (np.arange(len(hands)) < 1).repeat(hands.shape[1])

    def marker(name: str, kind: int, width: float, points: Array, colours: Array) -> Marker:
        shown = colours[:, 3] > 0.05
        made = Marker(header=header, ns=name, type=kind)
        made.scale.x = made.scale.y = made.scale.z = width
        made.points = [Point(x=x, y=y, z=z) for x, y, z in points[shown].tolist()]
        made.colors = [ColorRGBA(r=r, g=g, b=b, a=a) for r, g, b, a in colours[shown].tolist()]
        return made

    def colours(*channels: Array | float) -> Array:
        return np.column_stack(np.broadcast_arrays(*channels)).astype(float)

    return MarkerArray(
        markers=[
            marker("avoidance", Marker.CUBE_LIST, cell / 2, cells, colours(0.9, 0.2, 0.1, 0.6 * avoidance)),
            marker("affordance", Marker.CUBE_LIST, cell / 2, cells, colours(0.1, 0.7, 0.3, 0.8 * nearness)),
            marker("path", Marker.LINE_STRIP, 0.004, motion.path, colours(1 - speeds, 0.5, speeds, 1.0)),
            marker("grasps", Marker.LINE_LIST, 0.003, hands.reshape(-1, 3), colours(0.6, 0.2, 0.9, 0.3 + 0.7 * chosen)),
        ]
    )
