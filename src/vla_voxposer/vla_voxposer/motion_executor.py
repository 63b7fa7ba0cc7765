"""Motion execution: observes the scene and moves the arm for the primitives.

Each motion is planned on a fresh observation, and followed in closed loop.
"""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np

from vla_core.arm import Arm
from vla_core.control.guard import WAYPOINT_SPEED_RANGE_M_S
from vla_core.control.waypoint_follower import Waypoint
from vla_core.geometry import Array, Pose
from vla_core.scene import Scene, SceneObject
from vla_core.shapes.grasp_state import in_hand, is_gripped
from vla_core.status import Code, Ended, Failed
from vla_voxposer.grasping.grasp_ranking import opening_for
from vla_voxposer.planning.body_points import hand_cloud, load_cloud
from vla_voxposer.planning.collision_model import PlanningScene
from vla_voxposer.planning.poses import UP, translated
from vla_voxposer.planning.retreat import RETREAT_LIMITS, plan_retreat
from vla_voxposer.planning.transit import TRANSIT_LIMITS, Route, plan_transit
from vla_voxposer.planning.value_maps import FREE_SPEED_M_S, MotionConstraints

APPROACH_SPEED_M_S = 0.16
WITHDRAWAL_SPEED_M_S = 0.6 * FREE_SPEED_M_S
SHORT_RETREAT_M = 0.03
TILTING_RISE_WEIGHT_M_PER_RAD = 0.005  # in inverse kinematics, so that position counts far more than orientation
RELEASE_FINGER_GAP_M = 0.008  # on each side of an object that is let go
HAND_CLOUDS_PER_M = 200  # a measured opening is rounded to 5 mm, so that the hand's cloud comes from the cache
SETTLE_INTERVAL_S = 0.1  # between observations of a released object
MAX_SETTLE_OBSERVATIONS = 20
SETTLED_SHIFT_M = 0.002  # in one interval, at most
REPLAN_SHIFT_M = 0.005  # that an object may move before a plan for it is made again
# How far the hand is commanded into a surface that it bears on, by action mode. A stiff arm must only touch.
PRESS_DEPTH_M = {"tool_delta": 0.008, "joint_position": 0.0}


class ExecutionFailed(Failed):
    """Something is not as it was planned; another attempt may work."""


class NoMotionFound(Failed):
    """Planning found no motion, so none was made."""


@dataclass(frozen=True)
class MotionCallbacks:
    """Progress callbacks: `phase` as each phase begins, and `motion` before each transit.

    `motion` is given the phase, the route, and the grasp poses that were considered, the chosen one first.
    """

    phase: Callable[[str], None] | None = None
    motion: Callable[[str, Route, Sequence[Array]], None] | None = None


class MotionExecutor:
    """An arm with its latest observation (`scene`, `tool`, `joints`, `gripper_width`), which each motion renews."""

    def __init__(self, arm: Arm, callbacks: MotionCallbacks | None = None, carried: set[str] | None = None) -> None:
        self.arm = arm
        self.spec = arm.spec
        self.constraints = MotionConstraints()  # of the present sub-task
        self.carried = set() if carried is None else carried  # the names of the objects that have been lifted
        self._callbacks = callbacks or MotionCallbacks()
        self._phase = ""
        self.observe()

    def observe(self) -> None:
        state, self.scene = self.arm.look()
        self._state = state
        self.tool = state.tool_pose
        self.gripper_width = min(state.gripper_width, self.spec.gripper.max_width)  # a load may force it wider
        self.joints = state.joint_positions[: len(self.spec.chain.joints)]

    def supposing(self, scene: Scene) -> "MotionExecutor":
        """A copy that takes the scene to be another. It is for planning only."""
        supposed = copy(self)
        supposed.scene = scene
        return supposed

    def begin_phase(self, phase: str) -> None:
        self._phase = phase
        if self._callbacks.phase:
            self._callbacks.phase(phase)

    @property
    def press_depth(self) -> float:
        """In metres."""
        return PRESS_DEPTH_M[self.spec.action_space.mode]

    def planning_scene(self, *without: str) -> PlanningScene:
        return PlanningScene(self.spec, self.scene.without(*without).objects)

    def hand_cloud(self, opening: float | None = None) -> Array:
        """In the tool frame; by default, as wide as it is now."""
        if opening is None:
            opening = round(HAND_CLOUDS_PER_M * self.gripper_width) / HAND_CLOUDS_PER_M
        return hand_cloud(self.spec.gripper, opening)

    def hand_clearance(self) -> float:
        """Metres from the hand to the nearest object."""
        return float(self.planning_scene().solids.clearance(self.hand_cloud(), self.tool.matrix))

    def load_cloud(self, item: SceneObject) -> Array:
        """An object as the hand holds it now, in the tool frame."""
        return load_cloud(item, self.tool)

    def release_opening(self) -> float:
        """An opening that frees whatever is between the fingers."""
        return float(opening_for(self.spec, self.gripper_width, RELEASE_FINGER_GAP_M))

    def holds(self, item: SceneObject) -> bool:
        return is_gripped(item, self.tool, self.gripper_width)

    def held_object(self) -> SceneObject | None:
        """What both pads touch, as after a skill that was canceled part of the way."""
        return next((item for item in self.scene.objects if item.movable and self.holds(item)), None)

    def names_in_hand(self) -> list[str]:
        """The held object, and what is between the open fingers."""
        return [item.name for item in in_hand(self.scene, self._state)]

    def plan_to_approach(self, scene: PlanningScene, body: Array, retreat: Array, joints: Array) -> Route | None:
        """A transit to the outer end of a retreat. `joints` attain the pose that the retreat starts from."""
        middle_and_end = retreat[[len(retreat) // 2, -1]]
        solved, _ = scene.solve_path(middle_and_end, joints)
        return plan_transit(scene, body, self.joints, retreat[-1], solved[-1], self.constraints)

    def follow_route(self, route: Route, opening: float, grasps: Sequence[Array] = ()) -> None:
        """With the fingers at `opening`, except in a program's gripper zones. `grasps` are only shown."""
        if self._callbacks.motion:
            self._callbacks.motion(self._phase, route, grasps)
        max_width = self.spec.gripper.max_width
        widths = max_width * self.constraints.opening_share(route.poses[:, :3, 3], opening / max_width)
        self.follow(
            Waypoint(
                Pose.from_matrix(pose),
                min(width, max_width),
                max(speed, WAYPOINT_SPEED_RANGE_M_S[0]),
                grip_on_the_way=width == widths[0],
            )
            for pose, speed, width in zip(route.poses, route.speeds.tolist(), widths.tolist(), strict=True)
        )

    def waypoints(self, poses: Iterable[Array], opening: float, speed: float = APPROACH_SPEED_M_S) -> list[Waypoint]:
        """At that speed, or less in a program's velocity zones."""
        waypoints = []
        for pose in poses:
            allowed = speed * float(self.constraints.speed_share(pose[:3, 3]))
            waypoints.append(Waypoint(Pose.from_matrix(pose), opening, max(WAYPOINT_SPEED_RANGE_M_S[0], allowed)))
        return waypoints

    def move_through(self, poses: Iterable[Array], opening: float, speed: float = APPROACH_SPEED_M_S) -> None:
        """In straight lines from pose to pose, with no planning."""
        self.follow(self.waypoints(poses, opening, speed))

    def follow(self, waypoints: Iterable[Waypoint]) -> None:
        """Raises `ExecutionFailed` if the way is blocked. Either way the observation is renewed."""
        try:
            self.arm.follow(list(waypoints))
        except Ended as ended:
            if ended.status.code is not Code.FAILED:
                raise
            self.observe()
            raise ExecutionFailed(ended.status.message) from None
        self.observe()

    def withdraw(self, opening: float, preferred: Array | None = None, min_length: float = SHORT_RETREAT_M) -> None:
        """Open the hand, and back out of whatever it is close to; by default along its own axis."""
        scene = self.planning_scene()
        pose = self.tool.matrix
        hand = self.hand_cloud(opening)
        direction = -pose[:3, 2] if preferred is None else preferred
        retreat = plan_retreat(scene, hand, pose, self.joints, direction, min_length)
        if retreat is None and min_length > SHORT_RETREAT_M:
            retreat = plan_retreat(scene, hand, pose, self.joints, direction, SHORT_RETREAT_M)
        if retreat is None:  # the hand may brush past what is loose
            fixtures = PlanningScene(self.spec, (item for item in self.scene.objects if not item.movable))
            retreat = plan_retreat(fixtures, hand, pose, self.joints, direction)
        self.move_through([pose if retreat is None else retreat[-1]], opening, WITHDRAWAL_SPEED_M_S)

    def rise_clear_of(self, item: SceneObject, opening: float) -> None:
        """Lift the fingers out from round an object. The hand may tilt, as it must near the end of the arm's reach."""
        if not item.bounds.contains(self.tool.position):
            return
        hand = self.hand_cloud(opening)
        scene = self.planning_scene()
        rise = item.bounds.high[2] - self.tool.position[2] + RETREAT_LIMITS.open_clearance_m
        rises = np.linspace(0, rise, int(rise / RETREAT_LIMITS.step_m) + 2)
        targets = translated(self.tool.matrix, np.outer(rises, UP))
        joints = self.spec.chain.inverse(targets, self.joints, turn_weight=TILTING_RISE_WEIGHT_M_PER_RAD)
        poses = self.spec.chain.forward(joints)
        clearances = scene.solids.clearance(hand, poses, -RETREAT_LIMITS.max_start_penetration_m)
        min_clearance = min(RETREAT_LIMITS.min_clearance_m, clearances[0] - RETREAT_LIMITS.start_slack_m)
        is_smooth = np.abs(np.diff(joints, axis=0)).max() < TRANSIT_LIMITS.joint_step_rad
        if is_smooth and clearances.min() > min_clearance and scene.can_pass_through(joints, poses).all():
            self.move_through(poses[1:], opening)

    def withdraw_if_cramped(self) -> None:
        """Before a transit with an empty hand."""
        if self.hand_clearance() < RETREAT_LIMITS.open_clearance_m / 4:
            self.withdraw(self.release_opening())

    def wait_until_settled(self, name: str, opening: float) -> None:
        """Hold the arm still until the object has come to rest."""
        for _ in range(MAX_SETTLE_OBSERVATIONS):
            before = self.scene[name]
            self.follow([Waypoint(self.tool, opening, dwell=SETTLE_INTERVAL_S)])
            if not has_moved(before, self.scene[name], SETTLED_SHIFT_M):
                return


def has_moved(before: SceneObject, after: SceneObject, tolerance: float = REPLAN_SHIFT_M) -> bool:
    """Two far corners are compared, so that a rotation counts too."""
    shifts = before.outline[[0, -1]] - after.outline[[0, -1]]
    return bool(np.linalg.norm(shifts, axis=1).max() > tolerance)
