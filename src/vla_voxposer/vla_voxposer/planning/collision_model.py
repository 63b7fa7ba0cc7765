"""The collision model: an arm among obstacles, with collision-aware inverse kinematics and a cost for postures.

The arm behind the hand is a set of spheres. The hand and its load are point clouds, from `body_points`.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array
from vla_core.kinematics.chain import pose_error
from vla_core.scene import SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_core.spec import RobotSpec
from vla_voxposer.planning.poses import azimuth, translated, unit

WRIST_ROLL_JOINTS = [-3, -1]
SHOULDER_LINK = 1
NEARBY_IK_ITERATIONS = 12  # enough from a seed that is close to the solution


@dataclass(frozen=True)
class CollisionModelLimits:
    """Thresholds of the collision and reachability checks."""

    min_thickness_m: float = 0.006  # boards are thickened to this, or they could slip between two points of a cloud
    max_arm_clearance_m: float = 0.04  # more is reported as this
    max_arm_penetration_m: float = 0.005  # along a path; the spheres are larger than the arm
    position_tolerance_m: float = 1e-3  # for a pose to count as attained
    rotation_tolerance_rad: float = 0.015
    max_joint_step_rad: float = 0.9  # between neighbouring poses of a path; more is a change of IK branch


@dataclass(frozen=True)
class PostureCosts:
    """Weights of `PlanningScene.posture_cost`. Costs have no unit, and add to those of grasps and placements."""

    travel_per_rad: float = 0.08  # of the joint that moves furthest, other than the base's
    at_joint_limit: float = 0.8  # for each joint, falling quadratically to 0 over the margin
    joint_limit_margin_rad: float = 0.25
    overreach_per_m: float = 25.0  # by which the tool fails to reach further out by the probe's length
    reach_probe_m: float = 0.03
    touching: float = 0.3  # with the arm on an obstacle, falling linearly to 0 over the margin
    obstacle_margin_m: float = 0.025


COLLISION_LIMITS = CollisionModelLimits()
POSTURE_COSTS = PostureCosts()


class PlanningScene:
    """A robot and the objects that it must not hit. Joint angles are (..., joints), and poses are of the tool."""

    def __init__(self, spec: RobotSpec, objects: Iterable[SceneObject]) -> None:
        self.spec = spec
        self.objects = tuple(objects)
        self.solids = Solids(self.objects, COLLISION_LIMITS.min_thickness_m)
        self.sphere_radii = np.array([sphere.radius for sphere in spec.balls])
        self._sphere_links = [sphere.link for sphere in spec.balls]
        self._sphere_offsets = np.array([(*sphere.centre, 1) for sphere in spec.balls]).reshape(-1, 4)

    def sphere_centres(self, joints: Array) -> Array:
        """Of the arm's collision spheres, in the world frame: (..., spheres, 3)."""
        frames = self.spec.chain.link_frames(joints)[..., self._sphere_links, :3, :]
        return np.asarray(np.einsum("...bij,bj->...bi", frames, self._sphere_offsets))

    def arm_clearance(self, joints: Array) -> Array:
        """Metres from the arm to the nearest obstacle; negative in a collision."""
        clearances = self.solids.distance(self.sphere_centres(joints)) - self.sphere_radii
        return np.asarray(clearances.min(axis=-1, initial=COLLISION_LIMITS.max_arm_clearance_m))

    def attains(self, joints: Array, poses: Array) -> np.ndarray:
        """Whether the joint angles bring the tool to the poses, and those are in the workspace."""
        offset, rotation = pose_error(self.spec.chain.forward(joints), poses)
        in_position = np.linalg.norm(offset, axis=-1) < COLLISION_LIMITS.position_tolerance_m
        aligned = np.linalg.norm(rotation, axis=-1) < COLLISION_LIMITS.rotation_tolerance_rad
        return np.asarray(in_position & aligned & self.spec.workspace.contains(poses[..., :3, 3]))

    def can_pass_through(self, joints: Array, poses: Array) -> np.ndarray:
        """Whether the joint angles attain the poses, with the arm's spheres at most grazing an obstacle."""
        clear = self.arm_clearance(joints) > -COLLISION_LIMITS.max_arm_penetration_m
        return np.asarray(self.attains(joints, poses) & clear)

    def solve_ik(self, poses: Array, joints: Array) -> tuple[Array, np.ndarray]:
        """Joint angles for poses (n, 4, 4), and whether they attain them with the arm clear.

        The search starts from `joints` swung towards each pose, with the wrist's rolls centred: that is the
        arm's natural posture, and the one furthest from its limits.
        """
        chain = self.spec.chain
        natural = joints.copy()
        natural[WRIST_ROLL_JOINTS] = ((chain.lower + chain.upper) / 2)[WRIST_ROLL_JOINTS]
        seeds = np.tile(natural, (len(poses), 1))
        swing = azimuth(self.spec, poses[:, :3, 3]) - azimuth(self.spec, chain.forward(natural)[:3, 3])
        seeds[:, 0] += (swing + np.pi) % (2 * np.pi) - np.pi
        solved = chain.inverse(poses, seeds)
        attained = self.attains(solved, poses)
        if not attained.all():
            solved[~attained] = chain.inverse(poses[~attained], joints)
            attained = self.attains(solved, poses)
        return solved, attained & (self.arm_clearance(solved) > 0)

    def solve_pose(self, pose: Array, joints: Array) -> Array | None:
        """`solve_ik` for one pose: its joint angles, or None if there are none that will do."""
        (solved,), (feasible,) = self.solve_ik(pose[None], joints)
        return solved if feasible else None

    def solve_path(self, poses: Array, joints: Array) -> tuple[Array, int]:
        """The joint angles along a path that starts near `joints`, and for how many poses the arm can keep to it."""
        solved = np.empty((len(poses), len(joints)))
        seed = joints
        for index, pose in enumerate(poses):
            solved[index] = self.spec.chain.inverse(pose, seed, iterations=NEARBY_IK_ITERATIONS)
            seed = solved[index]
        joint_steps = np.abs(np.diff(solved, axis=0, prepend=joints[None])).max(axis=1)
        feasible = self.can_pass_through(solved, poses) & (joint_steps < COLLISION_LIMITS.max_joint_step_rad)
        return solved, leading_count(feasible)

    def posture_cost(self, start: Array, joints: Array) -> float:
        """For the travel from `start`, and for being near a joint limit, full stretch or an obstacle."""
        weights = POSTURE_COSTS
        travel = np.abs(joints - start)[1:].max()
        limit_nearness = np.maximum(0, 1 - self.joint_limit_margins(joints) / weights.joint_limit_margin_rad) ** 2
        obstacle_nearness = max(0.0, 1 - float(self.arm_clearance(joints)) / weights.obstacle_margin_m)
        return float(
            weights.travel_per_rad * travel
            + weights.at_joint_limit * limit_nearness.sum()
            + weights.overreach_per_m * self._reach_shortfall(joints)
            + weights.touching * obstacle_nearness
        )

    def joint_limit_margins(self, joints: Array) -> Array:
        """Radians from each joint to its nearer limit."""
        return np.minimum(joints - self.spec.chain.lower, self.spec.chain.upper - joints)

    def _reach_shortfall(self, joints: Array) -> float:
        """Metres by which the tool misses a pose a little further from the shoulder; 0 unless the arm is stretched."""
        chain = self.spec.chain
        pose = chain.forward(joints)
        shoulder = chain.link_frames(joints)[SHOULDER_LINK, :3, 3]
        further = translated(pose, POSTURE_COSTS.reach_probe_m * unit(pose[:3, 3] - shoulder))
        stretched = chain.inverse(further, joints, iterations=6, turn_weight=0.5)
        return float(np.linalg.norm(chain.forward(stretched)[:3, 3] - further[:3, 3]))


def leading_count(passed: np.ndarray) -> int:
    """How many poses of a path pass a check before the first that fails it."""
    return len(passed) if passed.all() else int(passed.argmin())
