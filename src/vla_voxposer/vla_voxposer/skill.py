"""Placing, handing over and waving, for any arm: each motion is planned on a fresh look at the scene."""

from collections.abc import Callable, Iterable
from itertools import islice

import numpy as np

from vla_core.arm import Arm
from vla_core.distance import Solids
from vla_core.follower import Waypoint, separation
from vla_core.geometry import Array, Pose
from vla_core.language import Handover, Placement, require_instruction
from vla_core.robot import RobotState
from vla_core.scene import Scene, SceneObject
from vla_core.status import Failed, Refused
from vla_voxposer.clouds import hand_cloud, load_cloud
from vla_voxposer.grasps import Grasp, grasps, opening_for
from vla_voxposer.offering import plan_offer, plan_wave
from vla_voxposer.placing import Release, plan_release
from vla_voxposer.transit import plan_transit

FREE_SPEED, CLOSE_SPEED = 0.4, 0.15  # m/s
ATTEMPTS = 3
GRASPS_TRIED = 25
SETTLING, SETTLING_LOOKS = 0.15, 20  # s between looks at a released object, and the most looks
HELD = 0.015  # m between the tool and an object that is in the hand
PINCHED = 0.005  # m between each pad and an object that they hold
TAKING = 1.0  # s that the open hand stays still for a person
SLIPPED = 0.006  # m that the load may shift in the hand before its release is planned again


class Missed(Failed):
    """The object is not where it should be; another attempt may work."""


class NothingToDo(Exception):
    """Everything that the instruction names is already in place."""


def perform(
    arm: Arm, instruction: str, report: Callable[[str], None] = lambda phase: None, attempts: int = ATTEMPTS
) -> str:
    """Move one object as instructed, or wave, and say what was done.

    Raises `Refused` or `NothingToDo` before anything moves, or `Failed`.
    """
    wanted = require_instruction(instruction)
    state, scene = arm.look()
    if isinstance(wanted, Placement):
        target, waiting = scene.target_of(wanted), scene.waiting(wanted)
        place, where = (wanted.relation, target.name), f"{wanted.relation} the {target.label}"
    else:
        waiting = scene.find(wanted.thing) if isinstance(wanted, Handover) else []
        place, where = None, "in the person's hand"
    held = _in_hand(state, scene)
    if held and isinstance(wanted, Placement) and held in scene.find(wanted.thing):
        waiting = [held]  # it may be inside its container already, and still has to be let go
    if isinstance(wanted, Placement) and not waiting:
        raise NothingToDo(f"Every {wanted.thing} is already {where}.")
    if held and held not in waiting:
        raise Failed(f"The hand holds the {held.label}, and would drop it. Ask for that to be put somewhere first.")
    if not waiting:
        report("waving")
        return _wave(arm, state, scene)
    item = held or min(waiting, key=lambda item: float(np.linalg.norm(item.bounds.centre - state.tool_pose.position)))
    if not item.movable:
        raise Refused(f"The {item.label} is fixed in place.")
    move = _Move(arm, item.name, place)
    for attempt in range(1, attempts + 1):
        try:
            if held and attempt == 1:
                opening = opening_for(arm.spec, state.gripper_width)
            else:
                report(f"picking up {item.name}")
                opening = move.pick().opening
            report(f"placing it {where}")
            (move.place if place else move.hand_over)(opening)
            break
        except Missed:
            if attempt == attempts:
                raise
    return f"Put {item.name} {where}."


def _wave(arm: Arm, state: RobotState, scene: Scene) -> str:
    spec, width = arm.spec, arm.spec.gripper.max_width
    joints = state.joint_positions[: len(spec.chain.joints)]
    way, swings = plan_wave(spec, Solids(scene.objects), hand_cloud(spec.gripper, width), joints)
    back = [*way[-2::-1], state.tool_pose.matrix]
    arm.follow([point for poses in (way, swings, back) for point in _through(poses, width, FREE_SPEED, stop=True)])
    return "Waved."


def _in_hand(state: RobotState, scene: Scene) -> SceneObject | None:
    """What both pads touch, as after a skill that was canceled part of the way."""
    pads = state.tool_pose.apply(np.outer([-0.5, 0.5], [0, state.gripper_width, 0]))
    return next(
        (item for item in scene.objects if item.movable and Solids([item]).distance(pads).max() < PINCHED), None
    )


class _Move:
    def __init__(self, arm: Arm, item: str, place: tuple[str, str] | None) -> None:
        """`place` is a relation and a target; None for a hand-over."""
        self._arm, self._spec, self._item = arm, arm.spec, item
        self._relation, self._target = place or ("", "")

    def pick(self) -> Grasp:
        """Take the best grasp from which the object can also be put down."""
        spec = self._spec
        _, joints, scene = self._look()
        item, solids, others = scene[self._item], Solids(scene.objects), scene.without(self._item)
        obstacle = f"The hand has no grasp of the {item.label} that fits and that the arm reaches."
        for grasp in islice(grasps(spec, item, scene, joints), GRASPS_TRIED):
            hand, load = hand_cloud(spec.gripper, grasp.opening), load_cloud(item, Pose.from_matrix(grasp.pose))
            if self._target and not plan_release(
                spec, hand, load, grasp.joints, self._relation, scene[self._target], others
            ):
                obstacle = (
                    f"No grasp lets the arm put the {item.label} {self._relation} the {scene[self._target].label}."
                )
                continue
            ready = spec.chain.inverse(grasp.approach, grasp.joints)
            transit = plan_transit(spec, solids, hand, joints, grasp.approach, ready)
            if transit is None:
                obstacle = f"There is no free path to the {item.label}."
                continue
            self._arm.follow(
                [
                    *_through(transit, grasp.opening, FREE_SPEED, stop=True),
                    *_through([grasp.pose], grasp.opening, CLOSE_SPEED),
                    *_through([grasp.lifted], 0.0, CLOSE_SPEED),
                ]
            )
            return grasp
        raise Failed(obstacle)

    def place(self, opening: float) -> None:
        release = self._carry(hand_cloud(self._spec.gripper, opening), ATTEMPTS)
        self._arm.follow([*_through([release.pose], 0.0, CLOSE_SPEED), *_through([release.above], opening, FREE_SPEED)])
        scene = self._let_settle(Waypoint(Pose.from_matrix(release.above), opening, dwell=SETTLING))
        item, target = scene[self._item], scene[self._target]
        if not item.is_at(self._relation, target):
            raise Missed(f"The {item.label} did not stay {self._relation} the {target.label}.")

    def hand_over(self, opening: float) -> None:
        tool, joints, scene = self._look_at_load()
        body = np.vstack([load_cloud(scene[self._item], tool), hand_cloud(self._spec.gripper, opening)])
        way = plan_offer(self._spec, Solids(scene.without(self._item).objects), body, joints)
        self._arm.follow(_through(way, 0.0, CLOSE_SPEED * 1.5))
        self._look_at_load()
        self._arm.await_confirmation()
        tool, *_ = self._look()
        if separation(tool.matrix, way[-1]) > HELD:
            raise Failed("The arm was moved while it waited, so it keeps hold.")
        self._arm.follow([Waypoint(tool, opening, dwell=TAKING)])

    def _carry(self, hand: Array, attempts: int) -> Release:
        """Bring the load over its release; again, if it shifted in the hand on the way."""
        tool, joints, scene = self._look_at_load()
        item, target, others = scene[self._item], scene[self._target], scene.without(self._item)
        load, in_hand = load_cloud(item, tool), tool.inverse() @ item.pose
        release = plan_release(self._spec, hand, load, joints, self._relation, target, others)
        if release is None:
            raise Failed(f"There is no room for the {item.label} {self._relation} the {target.label}.")
        body = np.vstack([load, hand])
        transit = plan_transit(self._spec, Solids(others.objects), body, joints, release.above, release.joints)
        if transit is None:
            raise Failed(f"There is no free path that carries the {item.label} to the {target.label}.")
        self._arm.follow(_through(transit, 0.0, FREE_SPEED))
        tool, _, scene = self._look_at_load()
        shift = separation(in_hand.matrix, (tool.inverse() @ scene[self._item].pose).matrix)
        return self._carry(hand, attempts - 1) if shift > SLIPPED and attempts > 1 else release

    def _let_settle(self, wait: Waypoint) -> Scene:
        *_, scene = self._look()
        for _ in range(SETTLING_LOOKS):
            before = scene
            self._arm.follow([wait])
            *_, scene = self._look()
            if all(np.allclose(item.pose.xyz, before[item.name].pose.xyz, atol=0.002) for item in scene.objects):
                break
        return scene

    def _look(self) -> tuple[Pose, Array, Scene]:
        state, scene = self._arm.look()
        return state.tool_pose, state.joint_positions[: len(self._spec.chain.joints)], scene

    def _look_at_load(self) -> tuple[Pose, Array, Scene]:
        tool, joints, scene = self._look()
        if Solids([scene[self._item]]).distance(tool.position) > HELD:
            raise Missed(f"The {scene[self._item].label} slipped from the hand.")
        return tool, joints, scene


def _through(poses: Iterable[Array], width: float, speed: float, stop: bool = False) -> list[Waypoint]:
    *passed, last = (Pose.from_matrix(pose) for pose in poses)
    return [*(Waypoint(pose, width, speed) for pose in passed), Waypoint(last, width, speed, stop)]
