"""Where the arm may be: inside its workspace, over the table, and clear of itself."""

import numpy as np

from piper_driver.cell import CellLimits
from vla_core.control.guard import WORKSPACE_SLACK
from vla_core.geometry import Array, Bounds, Pose
from vla_core.scene import SceneObject, Shape
from vla_core.shapes.signed_distance import Solids
from vla_description import piper

RULES = ("leaves the workspace", "goes into the table", "makes the arm hit itself")
PRESSING = 0.003  # m into the table: fingertips that take a pen must come nearer to it than any calibration is true
SELF = 0.008  # m between the hand or the wrist and the base or the upper arm
SPACING = 0.02  # m between points on a link
TRUNK, WRIST = 3, 4  # how many links from the base can be hit, and the first that can hit them


class SafetyEnvelope:
    def __init__(self, limits: CellLimits) -> None:
        self._table, self._workspace = limits.table, Bounds(*limits.workspace)
        shapes = [tuple(part.shape for part in link.parts if part.solid) for link in piper.LINKS]
        self._trunk = [Solids([SceneObject("", "", False, Pose(), link)]) for link in shapes[:TRUNK]]
        # In the frames of joints 2 to 6. The gripper's base is fixed to the last.
        self._links = [_surface(link) for link in (*shapes[2:6], shapes[6] + shapes[7])]
        self._fingers = [
            link.origin.apply(_surface(own)) for link, own in zip(piper.LINKS[8:], shapes[8:], strict=True)
        ]

    def points(self, frames: Array, width: float) -> list[Array]:
        """On the surface of each link from the upper arm on, and of the fingers, for the chain's frames."""
        fingers = [
            finger + np.array([0, side * width / 2, 0]) for finger, side in zip(self._fingers, (-1, 1), strict=True)
        ]
        local = [*self._links[:-1], np.vstack([self._links[-1], *fingers])]
        return [points @ frame[:3, :3].T + frame[:3, 3] for points, frame in zip(local, frames[1:], strict=False)]

    def margins(self, target: Array) -> Array:
        """In metres for each of RULES, negative where it is broken. `target` is six angles and a width."""
        frames = piper.CHAIN.link_frames(target[:6])
        links = self.points(frames, float(target[6]))
        inside = (self._workspace.size / 2 - np.abs(frames[-1, :3, 3] - self._workspace.centre)).min()
        lowest = min(points[:, 2].min() for points in links)
        hand = np.vstack(links[WRIST - 2 :])
        distances = [
            solids.distance((hand - frame[:3, 3]) @ frame[:3, :3])
            for solids, frame in zip(self._trunk, (np.eye(4), *frames), strict=False)
        ]
        apart = _margin(np.min(distances, axis=0) - SELF)
        return np.array([inside + 2 * WORKSPACE_SLACK, lowest - self._table + PRESSING, apart])


def _margin(clearances: Array) -> float:
    """The least of the points' clearances; or, where some are negative, minus the norm of those.

    The deepest point alone gives no way out: as one point leaves a link, the next goes in.
    """
    if clearances.min() >= 0:
        return float(clearances.min())
    return -float(np.linalg.norm(np.minimum(clearances, 0)))


def _surface(shapes: tuple[Shape, ...]) -> Array:
    """Each shape's outline, repeated along its longest side."""
    points = []
    for shape in shapes:
        outline, axis = shape.pose.local(shape.outline()), int(np.argmax(shape.half_size))
        for share in np.linspace(1, 0, int(shape.half_size[axis] / SPACING) + 1):
            points.append(shape.pose.apply(outline * np.where(np.arange(3) == axis, share, 1)))
    every = np.vstack(points)
    return every[np.unique((every / 0.006).round(), axis=0, return_index=True)[1]]
