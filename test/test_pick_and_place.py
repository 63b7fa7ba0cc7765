"""VoxPoser on both arms, without a graph."""

import pytest

from sim_bridges.desk.robot import DeskRobot
from sim_bridges.libero.robot import LiberoRobot
from vla_core.arm import LocalArm
from vla_core.control import Controller
from vla_core.status import Failed, Refused
from vla_core.suite import EpisodeSetup
from vla_voxposer.pilot import Onlooker
from vla_voxposer.skill import perform

CLEANING = ["bottle in the box", "can in the bin", *["paper ball in the bin"] * 2, *["pen in the holder"] * 2]


def desk(seed=0):
    return Controller(DeskRobot(), EpisodeSetup("desk_cleanup", seed=seed), lockstep=True)


@pytest.mark.parametrize("seed", range(100, 104))
def test_the_piper_clears_the_desk(seed):
    controller = desk(seed)
    arm = LocalArm(controller)
    for words in CLEANING:
        perform(arm, f"put the {words}")
    assert controller.robot.succeeded()


def test_an_object_that_leaves_the_hand_is_picked_up_again():
    controller = desk()
    can, phases = controller.robot.data.joint("can"), []
    start = can.qpos.copy()

    def snatch_once(phase):
        phases.append(phase.split()[0])
        if len(phases) == 2:
            can.qpos = [0.3, 0.22, *start[2:]]
            controller.robot.apply(controller.robot.data.ctrl[:7] * [1, 1, 1, 1, 1, 1, 2])

    perform(LocalArm(controller), "put the can in the bin", Onlooker(snatch_once))
    scene = controller.robot.scene()
    assert phases[:4] == ["picking", "placing"] * 2 and scene["can"].is_at("in", scene["bin"])


@pytest.mark.parametrize(
    "instruction", ["dance", "put the cup in the bin", "put the box in the bin", "put the can in the can"]
)
def test_what_cannot_be_grounded_is_refused_before_any_motion(instruction):
    controller = desk()
    with pytest.raises(Refused):
        perform(LocalArm(controller), instruction)
    assert controller.step == 0


@pytest.mark.parametrize("words", CLEANING[::2])
def test_an_object_left_in_the_hand_is_put_away_and_never_dropped(words):
    def interrupt(phase):
        if phase.startswith("placing"):
            raise KeyboardInterrupt

    controller, phases = desk(), []
    arm = LocalArm(controller)
    with pytest.raises(KeyboardInterrupt):
        perform(arm, f"put the {words}", Onlooker(interrupt))
    steps = controller.step
    with pytest.raises(Failed, match="would drop it"):
        perform(arm, "put the can in the bin")
    assert controller.step == steps
    perform(arm, f"put the {words}", Onlooker(phases.append))
    assert [phase.split()[0] for phase in phases] == ["placing"]


def test_the_same_code_puts_one_thing_on_another_in_libero():
    controller = Controller(LiberoRobot(), EpisodeSetup("libero_goal", task=6, seed=7), lockstep=True)
    perform(LocalArm(controller), "put the cream cheese on the plate")
    scene = controller.robot.scene()
    assert scene["cream_cheese_1"].is_at("on", scene["plate_1"])
