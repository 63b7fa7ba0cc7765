"""Views of finished and nearly finished steps, from real episodes. The simulator's own check labels them."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from itertools import count, cycle

import mujoco
import numpy as np

from sim_bridges.desk.robot import DeskRobot
from sim_bridges.desk.score import DESTINATIONS, misplaced
from vla_core.arm import Arm, LocalArm
from vla_core.control.controller import Controller
from vla_core.control.servoing import CLOSED
from vla_core.geometry import Array
from vla_core.mission import LabelledCase, Mode, PlanStep, View
from vla_core.status import Failed
from vla_core.suite import EpisodeSetup
from vla_description import desk

INSTRUCTIONS = {
    "bottle": "Put the bottle in the box.",
    "can": "Put the can in the bin.",
    "ball": "Put the paper ball in the bin.",
    "pen": "Put the pen in the pen holder.",
}
NEAR_MISSES = ("beside", "held_above", "wrong_container", "not_released", "untouched")
PAUSE_STEPS, FALL_STEPS, ABOVE_STEPS = 15, 30, 25
Moment = tuple[Array, Array]  # the positions, and the action that holds them


class _Stage(DeskRobot):
    """Remembers the last moments of each carry."""

    def __init__(self) -> None:
        super().__init__()
        self.carry: deque[Moment] = deque(maxlen=ABOVE_STEPS)

    def apply(self, action: Array) -> None:
        super().apply(action)
        self.action = action
        if action[-1] < CLOSED:
            self.carry.append(self.moment())

    def moment(self) -> Moment:
        return self.data.qpos.copy(), self.action

    def restore(self, moment: Moment) -> None:
        self.data.qpos[:], self.action, self.data.qvel[:] = *moment, 0
        mujoco.mj_forward(self.model, self.data)

    def wait(self, steps: int) -> None:
        for _ in range(steps):
            super().apply(self.action)

    def view(self) -> View:
        return View(
            {camera.name: self.frame(camera.name).rgb for camera in self.spec.cameras}, self.state(), self.scene()
        )

    def left(self, kind: str) -> set[str]:
        wrong = misplaced(self.model, self.data)
        return {item.name for item in desk.ITEMS if item.label.endswith(kind) and item.name in wrong}


def labelled_cases(perform: Callable[[Arm, str], object], seed: int) -> Generator[LabelledCase, None, None]:
    """Endless. `perform` is a skill that moves one object; half of the cases are done."""
    near_misses = cycle(NEAR_MISSES)
    with closing(_Stage()) as stage:
        for episode in count():
            arm = LocalArm(Controller(stage, EpisodeSetup("desk_cleanup", 0, episode, seed), lockstep=True))
            try:
                for kind in INSTRUCTIONS:
                    yield from _clear(stage, kind, partial(perform, arm), near_misses)
            except Failed:
                continue


def _clear(
    stage: _Stage, kind: str, perform: Callable[[str], object], near_misses: Iterator[str]
) -> Iterator[LabelledCase]:
    def case(name: str, mode: Mode, baseline: View) -> LabelledCase:
        now = stage.view()
        stage.wait(PAUSE_STEPS)
        done = len(stage.left(kind)) < len(left) if mode == "single" else not stage.left(kind)
        return LabelledCase(name, PlanStep(INSTRUCTIONS[kind], mode), done, baseline, now, stage.view())

    first, several = stage.view(), len(stage.left(kind)) > 1
    for _ in stage.left(kind):
        left, start, before = stage.left(kind), stage.moment(), stage.view()
        perform(INSTRUCTIONS[kind])
        stage.wait(PAUSE_STEPS)
        moved, end = left - stage.left(kind), stage.moment()
        yield case("placed", "single", before)
        if several:
            yield case("one_left" if stage.left(kind) else "all_placed", "until_clear", first)
        for item in moved:
            _stage_miss(stage, near_miss := next(near_misses), item, kind, start)
            yield case(near_miss, "single", before)
        stage.restore(end)


def _stage_miss(stage: _Stage, near_miss: str, item: str, kind: str, start: Moment) -> None:
    if near_miss in ("held_above", "not_released"):
        stage.restore(stage.carry[0 if near_miss == "held_above" else -1])
        return
    joint, right = stage.data.joint(item), DESTINATIONS[kind]
    joint.qpos = start[0][stage.model.joint(item).qposadr[0] :][:7]
    if near_miss == "beside":
        joint.qpos[:2] = right.pose.position[:2] + np.array([right.half_widths[0] + 0.045, 0.03])
        joint.qpos[2] = 0.02
    elif near_miss == "wrong_container":
        wrong = desk.BIN if right is desk.BOX else desk.BOX
        joint.qpos[:3] = wrong.pose.position + np.array([0, 0, wrong.height + 0.1])
    stage.restore(stage.moment())
    stage.wait(FALL_STEPS)
