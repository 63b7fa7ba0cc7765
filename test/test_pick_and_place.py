"""VoxPoser on both arms, without a graph."""

import numpy as np
import pytest

from sim_bridges.desk.robot import DeskRobot
from sim_bridges.libero.robot import LiberoRobot
from vla_core.arm import LocalArm
from vla_core.control.controller import Controller
from vla_core.episode import EpisodeTracker
from vla_core.language.spatial_relations import Destination, is_at
from vla_core.status import Code, Ended, Failed, Refused
from vla_core.suite import EpisodeSetup, load_suite
from vla_voxposer.motion_executor import MotionCallbacks
from vla_voxposer.skill import NothingToDo, perform

CLEANING = ["bottle in the box", "can in the bin", *["paper ball in the bin"] * 2, *["pen in the holder"] * 2]


def desk(seed=0):
    return Controller(DeskRobot(), EpisodeSetup("desk_cleanup", seed=seed), lockstep=True)


@pytest.mark.parametrize("seed", range(100, 102))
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

    perform(LocalArm(controller), "put the can in the bin", MotionCallbacks(snatch_once))
    scene = controller.robot.scene()
    assert phases[:4] == ["picking", "placing"] * 2 and scene["can"].is_at("in", scene["bin"])


@pytest.mark.parametrize(
    "instruction", ["dance", "put the cup in the bin", "put the box in the bin", "put the can in the can"]
)
def test_what_cannot_be_grounded_is_refused_before_any_motion(instruction):
    controller = desk()
    with pytest.raises(Refused):
        perform(LocalArm(controller), instruction)
    assert controller.clock.step == 0


@pytest.mark.parametrize("words", CLEANING[::2])
def test_an_object_left_in_the_hand_is_put_away_and_never_dropped(words):
    def interrupt(phase):
        if phase.startswith("placing"):
            raise KeyboardInterrupt

    controller, phases = desk(), []
    arm = LocalArm(controller)
    with pytest.raises(KeyboardInterrupt):
        perform(arm, f"put the {words}", MotionCallbacks(interrupt))
    steps = controller.clock.step
    with pytest.raises(Failed, match="would drop it"):
        perform(arm, "put the can in the bin")
    assert controller.clock.step == steps
    perform(arm, f"put the {words}", MotionCallbacks(phases.append))
    assert [phase.split()[0] for phase in phases] == ["placing"]


def test_the_piper_lifts_moves_round_a_zone_and_sets_things_beside_others():
    controller, path = desk(), []
    arm, scene = LocalArm(controller), controller.robot.scene
    perform(arm, "pick up the can")
    assert scene()["can"].foot[2] > 0.02
    perform(
        arm,
        "move 10 cm above the box, avoiding the bottle",
        MotionCallbacks(motion=lambda _, route, __: path.append(route)),
    )
    assert np.linalg.norm(controller.state.tool_pose.position[:2] - scene()["box"].foot[:2]) < 0.01
    assert np.linalg.norm(path[0].poses[:, :3, 3] - scene()["bottle"].centroid, axis=1).min() > 0.09
    perform(arm, "set the can down next to the box")
    assert is_at(scene()["can"], Destination("beside", "box"), scene())


@pytest.fixture(scope="module")
def panda():
    return LiberoRobot(allow_drift=True)


@pytest.mark.parametrize(
    ("suite", "task", "words"),
    [
        ("libero_spatial", 4, "Grab the bowl from the open drawer, and set it down on the plate"),
        ("libero_goal", 3, "put the bowl in the upper drawer"),
        ("libero_goal", 5, "Please slide the plate in front of the stove."),
        ("libero_goal", 9, "lay the wine on the rack"),
        ("libero_10", 8, "put the two moka pots onto the stove"),
        ("libero_10", 2, "switch the stove on, then move the pot onto it"),
        ("libero_10", 9, "shut the microwave after putting the yellow mug in the microwave"),
        ("libero_90", 86, "put the middle book on the shelf"),
    ],
)
def test_the_same_code_does_reworded_tasks_in_libero(panda, suite, task, words):
    controller = Controller(panda, EpisodeSetup(suite, task, 30, 7), lockstep=True)
    EpisodeTracker(controller).begin(load_suite(suite))
    with pytest.raises(Ended) as over:
        perform(LocalArm(controller), words)
    assert over.value.status.code is Code.EPISODE_OVER and panda.succeeded()


def test_another_try_at_a_step_for_one_pen_takes_no_second_pen():
    controller, carried = desk(), set()
    arm = LocalArm(controller)
    perform(arm, "put the pen in the holder", carried=carried)
    with pytest.raises(NothingToDo):
        perform(arm, "put the pen in the holder", carried=carried)
    scene = controller.robot.scene()
    assert sum(scene[pen].is_at("in", scene["pen_holder"]) for pen in ("pen_1", "pen_2")) == 1
