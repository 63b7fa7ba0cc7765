"""One move to be planned: where it starts, where it may end, and which postures are free."""

from copy import copy
from typing import Protocol

import numpy as np
from scipy.spatial.transform import Rotation

from piper_driver.safety_envelope import RULES, SafetyEnvelope
from vla_core.geometry import Array, Pose
from vla_core.kinematics.chain import pose_error
from vla_core.scene import Scene
from vla_core.shapes.signed_distance import Solids
from vla_core.spec import RobotSpec
from vla_core.status import Refused

ROOM = np.array([0.005, 0.01, 0.003, 0.025])  # m more than each of the guard's rules asks, and from obstacles
STEP = 0.02  # rad between checks
RESTARTS = 24
TILTS = np.radians(np.arange(0, 91, 15))


class MotionPlanner(Protocol):
    """Registers under `vla.motion_planners`, and is built with no arguments."""

    def plan(self, problem: "Problem", goal: Array) -> Array:
        """Corners (n, 6) from the start to the goal, with free straight lines between. Raises `Failed`."""


class Problem:
    def __init__(self, spec: RobotSpec, envelope: SafetyEnvelope, scene: Scene, start: Array, width: float) -> None:
        """The guard's envelope knows the table."""
        self.chain, self._envelope, self.width = spec.chain, envelope, width
        self.table = spec.table or 0.0
        self.obstacles = [item for item in scene.objects if not item.is_furniture]
        self._solids = Solids(self.obstacles)
        self._start_at(start)

    def starting_at(self, start: Array) -> "Problem":
        moved = copy(self)
        moved._start_at(start)
        return moved

    def _start_at(self, start: Array) -> None:
        self.start = np.clip(start, self.chain.lower, self.chain.upper)
        self.least = np.minimum(ROOM, self.margins(self.start) - 2e-4)  # what starts too near may stay so

    def is_free(self, joints: Array, share: float = 1.0) -> bool:
        """With a share of the room that plans leave."""
        return bool((self.margins(joints) >= np.minimum(self.least, share * self.least)).all())

    def is_free_between(self, start: Array, end: Array, share: float = 1.0) -> bool:
        count = int(np.abs(end - start).max() / STEP) + 2
        return all(self.is_free(joints, share) for joints in np.linspace(start, end, count))

    def require_free(self, goal: Array) -> Array:
        goal = np.clip(goal, self.chain.lower, self.chain.upper)
        if (broken := self.margins(goal) < self.least).any():
            raise Refused(f"That posture {(*RULES, 'is too near an object')[broken.argmax()]}, or nearly so.")
        return goal

    def posture_at(self, position: Array, orientation: Pose | None) -> Array:
        """The free one nearest the start. Without an orientation, the hand points as far down as it can."""
        chain, facing = self.chain, np.arctan2(position[1], position[0])
        turns = Rotation.from_euler("yz", np.column_stack([np.pi - TILTS, facing + 0 * TILTS])).as_matrix()
        seeds = np.vstack([self.start, np.random.default_rng(0).uniform(chain.lower, chain.upper, (RESTARTS, 6))])
        reached = None
        for rotation in [orientation.rotation] if orientation else turns:
            target = Pose.of(position, rotation).matrix
            solved = chain.inverse(target, seeds, iterations=80)
            offsets, errors = pose_error(chain.forward(solved), target)
            solved = solved[(np.linalg.norm(offsets, axis=1) < 5e-4) & (np.linalg.norm(errors, axis=1) < 0.005)]
            for reached in solved[np.argsort(np.abs(solved - self.start).sum(axis=1))]:
                if self.is_free(reached):
                    return np.asarray(reached)
        if reached is None:
            raise Refused(
                f"The tool does not reach {position.round(3).tolist()}{' in that orientation' * bool(orientation)}."
            )
        return self.require_free(reached)

    def margins(self, joints: Array) -> Array:
        """In metres: for each of the guard's rules, and then from the obstacles."""
        points = np.vstack(self._envelope.points(self.chain.link_frames(joints), self.width))
        return np.append(self._envelope.margins(np.append(joints, self.width)), self._solids.distance(points).min())
