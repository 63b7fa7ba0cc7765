"""Test cases for verifiers: views of finished steps and of near misses, labelled by the simulator's own check."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from itertools import count, cycle
from typing import NamedTuple

import mujoco
import numpy as np

from sim_bridges.desk.robot import DeskRobot
from sim_bridges.desk.score import DESTINATIONS, misplaced_items
from sim_bridges.desk.suite import SKILL_INSTRUCTIONS
from vla_core.arm import Arm, LocalArm
from vla_core.control.controller import Controller
from vla_core.control.servoing import GRIPPER_CLOSED_M
from vla_core.geometry import Array
from vla_core.mission import LabelledCase, Mode, PlanStep, View
from vla_core.status import Failed
from vla_core.suite import EpisodeSetup
from vla_description import desk

NEAR_MISSES = ("beside", "held_above", "wrong_container", "not_released", "untouched")
CASE_PAUSE_STEPS = 15  # between a case's two views
FALL_STEPS = 30  # for a moved item to come to rest
CARRY_HISTORY_STEPS = 25  # this long before the release, the item is held above its container
BESIDE_GAP_M = 0.045  # along x, from the container's wall
BESIDE_OFFSET_M = 0.03  # along y
BESIDE_HEIGHT_M = 0.02
DROP_HEIGHT_M = 0.1  # over the wrong container's rim


class _Snapshot(NamedTuple):
    """The state of the desk at one step."""

    qpos: Array
    action: Array  # which holds the arm there


class _RewindableDesk(DeskRobot):
    """A desk that can go back to a snapshot, and keeps those of the last steps of each carry."""

    def __init__(self) -> None:
        super().__init__()
        self.carry_history: deque[_Snapshot] = deque(maxlen=CARRY_HISTORY_STEPS)

    def apply(self, action: Array) -> None:
        super().apply(action)
        self._action = action
        if action[-1] < GRIPPER_CLOSED_M:
            self.carry_history.append(self.save_state())

    def save_state(self) -> _Snapshot:
        return _Snapshot(self.data.qpos.copy(), self._action)

    def restore(self, snapshot: _Snapshot) -> None:
        self.data.qpos[:] = snapshot.qpos
        self.data.qvel[:] = 0
        self._action = snapshot.action
        mujoco.mj_forward(self.model, self.data)

    def wait(self, steps: int) -> None:
        for _ in range(steps):
            super().apply(self._action)

    def view(self) -> View:
        images = {camera.name: self.frame(camera.name).rgb for camera in self.spec.cameras}
        return View(images, self.state(), self.scene())

    def remaining(self, kind: str) -> set[str]:
        """The items of that kind that are not yet in their container."""
        misplaced = misplaced_items(self.model, self.data)
        return {item.name for item in desk.ITEMS if item.label.endswith(kind) and item.name in misplaced}


def labelled_cases(perform: Callable[[Arm, str], object], seed: int) -> Generator[LabelledCase, None, None]:
    """An endless series, of which half are finished steps. `perform` is a skill that moves one object."""
    near_misses = cycle(NEAR_MISSES)
    with closing(_RewindableDesk()) as robot:
        for episode in count():
            arm = LocalArm(Controller(robot, EpisodeSetup("desk_cleanup", 0, episode, seed), lockstep=True))
            try:
                for kind in SKILL_INSTRUCTIONS:
                    yield from _cases_for_kind(robot, kind, partial(perform, arm), near_misses)
            except Failed:
                continue


def _cases_for_kind(
    robot: _RewindableDesk, kind: str, perform: Callable[[str], object], near_misses: Iterator[str]
) -> Iterator[LabelledCase]:
    """Put away each item of one kind. Each placement gives a finished case, and a near miss that is made from it."""

    def case(name: str, mode: Mode, baseline: View) -> LabelledCase:
        now = robot.view()
        robot.wait(CASE_PAUSE_STEPS)
        remaining = robot.remaining(kind)
        done = len(remaining) < len(remaining_before) if mode == "single" else not remaining
        return LabelledCase(name, PlanStep(SKILL_INSTRUCTIONS[kind], mode), done, baseline, now, robot.view())

    first_view = robot.view()
    item_count = len(robot.remaining(kind))
    for _ in range(item_count):
        remaining_before = robot.remaining(kind)
        start = robot.save_state()
        view_before = robot.view()
        perform(SKILL_INSTRUCTIONS[kind])
        robot.wait(CASE_PAUSE_STEPS)
        moved = remaining_before - robot.remaining(kind)
        end = robot.save_state()
        yield case("placed", "single", view_before)
        if item_count > 1:
            yield case("one_left" if robot.remaining(kind) else "all_placed", "until_clear", first_view)
        for item in moved:
            near_miss = next(near_misses)
            _arrange_near_miss(robot, near_miss, item, kind, start)
            yield case(near_miss, "single", view_before)
        robot.restore(end)


def _arrange_near_miss(robot: _RewindableDesk, near_miss: str, item: str, kind: str, start: _Snapshot) -> None:
    if near_miss in ("held_above", "not_released"):
        robot.restore(robot.carry_history[0 if near_miss == "held_above" else -1])
        return
    destination = DESTINATIONS[kind]
    joint = robot.data.joint(item)
    address = robot.model.joint(item).qposadr[0]
    joint.qpos = start.qpos[address : address + 7]
    if near_miss == "beside":
        offset = np.array([destination.half_widths[0] + BESIDE_GAP_M, BESIDE_OFFSET_M])
        joint.qpos[:2] = destination.pose.position[:2] + offset
        joint.qpos[2] = BESIDE_HEIGHT_M
    elif near_miss == "wrong_container":
        wrong = desk.BIN if destination is desk.BOX else desk.BOX
        joint.qpos[:3] = wrong.pose.position + np.array([0, 0, wrong.height + DROP_HEIGHT_M])
    robot.restore(robot.save_state())
    robot.wait(FALL_STEPS)
