"""Looks and moves for a skill. Each motion is planned on a fresh look, and followed in closed loop."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from vla_core.arm import Arm
from vla_core.control.guard import SPEEDS
from vla_core.control.waypoint_follower import Waypoint
from vla_core.geometry import Array, Pose
from vla_core.scene import SceneObject
from vla_core.shapes.grasp_state import in_hand, is_gripped
from vla_core.status import Code, Ended, Failed
from vla_voxposer.grasping.grasp_ranking import opening_for
from vla_voxposer.planning.body_points import hand_cloud
from vla_voxposer.planning.collision_model import OPEN, PlanningScene
from vla_voxposer.planning.transit import Route, plan_transit
from vla_voxposer.planning.value_maps import FREE_SPEED, MotionConstraints

CLOSE_SPEED = 0.16  # m/s
SETTLING, SETTLING_LOOKS = 0.1, 20  # s between looks at a released object, and the most looks
PRESS = {"tool_delta": 0.008, "joint_position": 0.0}  # m into what the hand bears on; a stiff arm must only touch
SHORT = 0.03  # m that the hand backs out, at least
SHIFTED = 0.005  # m that an object may move before a plan for it is made again


class ExecutionFailed(Failed):
    """Something is not as it was planned; another attempt may work."""


@dataclass(frozen=True)
class MotionCallbacks:
    phase: Callable[[str], None] = lambda phase: None
    motion: Callable[[str, Route, Sequence[Array]], None] = lambda purpose, route, grasps: None


@dataclass
class MotionExecutor:
    arm: Arm
    onlooker: MotionCallbacks = field(default_factory=MotionCallbacks)
    manner: MotionConstraints = field(default_factory=MotionConstraints)
    carried: set[str] = field(default_factory=set)  # the objects that it has lifted

    def __post_init__(self) -> None:
        self.spec, self._phase = self.arm.spec, ""
        self.look()

    def look(self) -> None:
        state, self.scene = self.arm.look()
        self._state = state
        self.tool, self.width = state.tool_pose, state.gripper_width
        self.joints = state.joint_positions[: len(self.spec.chain.joints)]

    def say(self, phase: str) -> None:
        self._phase = phase
        self.onlooker.phase(phase)

    def space(self, *without: str) -> PlanningScene:
        return PlanningScene(self.spec, self.scene.without(*without).objects)

    def hand(self, opening: float | None = None) -> Array:
        """By default, as wide as it is now."""
        return hand_cloud(self.spec.gripper, round(200 * self.width) / 200 if opening is None else opening)

    def wider(self) -> float:
        """An opening that frees whatever is between the fingers."""
        return float(opening_for(self.spec, self.width, 0.008))

    def holds(self, item: SceneObject) -> bool:
        return is_gripped(item, self.tool, self.width)

    def load(self) -> SceneObject | None:
        """What both pads touch, as after a skill that was canceled part of the way."""
        return next((item for item in self.scene.objects if item.movable and self.holds(item)), None)

    def in_hand(self) -> list[str]:
        """The load, and what is between the open fingers."""
        return [item.name for item in in_hand(self.scene, self._state)]

    def route(self, space: PlanningScene, body: Array, way_in: Array, joints: Array) -> Route | None:
        """To the outer end of a way out, from the pose at which the arm has the angles `joints`."""
        solved, _ = space.trace(way_in[[len(way_in) // 2, -1]], joints)
        return plan_transit(space, body, self.joints, way_in[-1], solved[-1], self.manner)

    def travel(self, route: Route, width: float, grasps: Sequence[Array] = ()) -> None:
        self.onlooker.motion(self._phase, route, grasps)
        widest = self.spec.gripper.max_width
        widths = widest * self.manner.opening(route.poses[:, :3, 3], width / widest)
        self.follow(
            Waypoint(
                Pose.from_matrix(pose),
                min(opening, widest),
                max(speed, SPEEDS[0]),
                grip_on_the_way=opening == widths[0],
            )
            for pose, speed, opening in zip(route.poses, route.speeds.tolist(), widths.tolist(), strict=True)
        )

    def through(self, poses: Iterable[Array], width: float, speed: float = CLOSE_SPEED) -> list[Waypoint]:
        return [
            Waypoint(Pose.from_matrix(pose), width, max(SPEEDS[0], speed * float(self.manner.speed(pose[:3, 3]))))
            for pose in poses
        ]

    def follow(self, waypoints: Iterable[Waypoint]) -> None:
        """Raises `ExecutionFailed` if the way is blocked. Either way it looks again."""
        try:
            self.arm.follow(list(waypoints))
        except Ended as ended:
            if ended.status.code is not Code.FAILED:
                raise
            self.look()
            raise ExecutionFailed(ended.status.message) from None
        self.look()

    def withdraw(self, opening: float, preferred: Array | None = None, length: float = SHORT) -> None:
        """Open the hand, and back out of whatever it is close to."""
        space, pose, hand = self.space(), self.tool.matrix, self.hand(opening)
        away = -pose[:3, 2] if preferred is None else preferred
        way = space.way_out(hand, pose, self.joints, away, length)
        if way is None and length > SHORT:
            way = space.way_out(hand, pose, self.joints, away, SHORT)
        if way is None:  # it may brush past what is loose
            fixed = PlanningScene(self.spec, (item for item in self.scene.objects if not item.movable))
            way = fixed.way_out(hand, pose, self.joints, away)
        self.follow(self.through([pose if way is None else way[-1]], opening, 0.6 * FREE_SPEED))

    def get_clear(self) -> None:
        """Before a free move with an empty hand."""
        if self.space().solids.clearance(self.hand(), self.tool.matrix) < OPEN / 4:
            self.withdraw(self.wider())

    def let_settle(self, name: str, width: float) -> None:
        for _ in range(SETTLING_LOOKS):
            before = self.scene[name]
            self.follow([Waypoint(self.tool, width, dwell=SETTLING)])
            if not has_moved(before, self.scene[name], 0.002):
                return


def has_moved(before: SceneObject, now: SceneObject, by: float = SHIFTED) -> bool:
    corners = before.outline[[0, -1]], now.outline[[0, -1]]
    return bool(np.linalg.norm(corners[0] - corners[1], axis=1).max() > by)
