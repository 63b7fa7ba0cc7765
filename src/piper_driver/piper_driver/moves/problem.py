"""The motion planning problem: where a move starts, where it may end, and which postures are collision-free."""

from copy import copy
from typing import Protocol

import numpy as np
from scipy.spatial.transform import Rotation

from piper_driver.safety_envelope import ENVELOPE_VIOLATIONS, SafetyEnvelope
from vla_core.geometry import Array, Pose
from vla_core.kinematics.chain import pose_error
from vla_core.scene import Scene
from vla_core.shapes.signed_distance import Solids
from vla_core.spec import RobotSpec
from vla_core.status import Refused

PLANNING_MARGINS_M = np.array([0.005, 0.01, 0.003, 0.025])  # beyond each rule of the envelope, and then from obstacles
START_MARGIN_TOLERANCE_M = 2e-4
COLLISION_CHECK_STEP_RAD = 0.02
IK_RESTARTS = 24
IK_ITERATIONS = 80
IK_POSITION_TOLERANCE_M = 5e-4
IK_ROTATION_TOLERANCE_RAD = 0.005
HAND_TILTS_RAD = np.radians(np.arange(0, 91, 15))  # from straight down, in the order of preference


class MotionPlanner(Protocol):
    """A joint-space path planner. It registers under `vla.motion_planners`, and is built with no arguments."""

    def plan(self, problem: "Problem", goal: Array) -> Array:
        """Corners (n, 6) from the start to the goal, with free straight lines between. Raises `Failed`."""


class Problem:
    """The start of one move, with collision checks against the safety envelope and the scene's objects."""

    def __init__(self, spec: RobotSpec, envelope: SafetyEnvelope, scene: Scene, start: Array, width: float) -> None:
        """The scene's furniture is left out, since the envelope covers the table."""
        self.chain = spec.chain
        self.width = width
        self._envelope = envelope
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
        # The least margins of a free posture. An arm that starts too near something may stay so.
        self.least = np.minimum(PLANNING_MARGINS_M, self.margins(self.start) - START_MARGIN_TOLERANCE_M)

    def is_free(self, joints: Array, share: float = 1.0) -> bool:
        """Whether the posture keeps that `share` of the planning margins."""
        return bool((self.margins(joints) >= np.minimum(self.least, share * self.least)).all())

    def is_free_between(self, start: Array, end: Array, share: float = 1.0) -> bool:
        count = int(np.abs(end - start).max() / COLLISION_CHECK_STEP_RAD) + 2
        return all(self.is_free(joints, share) for joints in np.linspace(start, end, count))

    def require_free(self, goal: Array) -> Array:
        goal = np.clip(goal, self.chain.lower, self.chain.upper)
        violated = self.margins(goal) < self.least
        if violated.any():
            violation = (*ENVELOPE_VIOLATIONS, "is too near an object")[violated.argmax()]
            raise Refused(f"That posture {violation}, or nearly so.")
        return goal

    def posture_at(self, position: Array, orientation: Pose | None) -> Array:
        """The free posture nearest the start. Without an orientation, the hand points as far down as it can."""
        random_seeds = np.random.default_rng(0).uniform(self.chain.lower, self.chain.upper, (IK_RESTARTS, 6))
        seeds = np.vstack([self.start, random_seeds])
        rotations = [orientation.rotation] if orientation else _downward_rotations(position)
        posture = None
        for rotation in rotations:
            for posture in self._solve_ik(Pose.of(position, rotation).matrix, seeds):
                if self.is_free(posture):
                    return np.asarray(posture)
        if posture is None:
            qualifier = " in that orientation" if orientation else ""
            raise Refused(f"The tool does not reach {position.round(3).tolist()}{qualifier}.")
        return self.require_free(posture)

    def _solve_ik(self, target: Array, seeds: Array) -> Array:
        """The solutions that converged, nearest the start first."""
        solved = self.chain.inverse(target, seeds, iterations=IK_ITERATIONS)
        position_errors, rotation_errors = pose_error(self.chain.forward(solved), target)
        converged = np.linalg.norm(position_errors, axis=1) < IK_POSITION_TOLERANCE_M
        converged &= np.linalg.norm(rotation_errors, axis=1) < IK_ROTATION_TOLERANCE_RAD
        solved = solved[converged]
        return solved[np.argsort(np.abs(solved - self.start).sum(axis=1))]

    def margins(self, joints: Array) -> Array:
        """In metres: for each rule of the envelope, and then from the obstacles."""
        points = np.vstack(self._envelope.surface_points(self.chain.link_frames(joints), self.width))
        return np.append(self._envelope.margins(np.append(joints, self.width)), self._solids.distance(points).min())


def _downward_rotations(position: Array) -> list[Array]:
    """The hand pointing down, and then tilted ever further away from the base."""
    azimuths = np.full_like(HAND_TILTS_RAD, np.arctan2(position[1], position[0]))
    return list(Rotation.from_euler("yz", np.column_stack([np.pi - HAND_TILTS_RAD, azimuths])).as_matrix())
