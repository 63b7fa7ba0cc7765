"""No state is a dead end: after a stop, a cancellation or a refused hand-over, the next goal works."""

import math

import pytest
from interruptions import KILLS, desk

from vla_core.status import Code
from vla_description.desk import BIN
from vla_interfaces.msg import PlanStep


def over_the_bin(observation):
    """Low, so that the can has dipped inside the rim."""
    tool = observation.tool_pose.position
    return math.dist((tool.x, tool.y), BIN.pose.xyz[:2]) < 0.06 and tool.z < BIN.height


@pytest.fixture(scope="module")
def live_desk(tmp_path_factory):
    with desk(tmp_path_factory.mktemp("run")) as running:
        yield running


@pytest.mark.parametrize("seed", range(2))
def test_the_desk_is_cleaned_after_seeded_interruptions(live_desk, seed):
    trial = live_desk.trial(seed)
    assert trial.claimed and trial.clean, trial


@pytest.mark.slow
@pytest.mark.parametrize(("ways", "seeds"), [(("stop", "cancel"), range(1000, 1100)), (KILLS, range(2000, 2020))])
def test_95_in_100_interrupted_desks_are_cleaned_and_none_is_claimed_falsely(live_desk, ways, seeds):
    trials = [live_desk.trial(seed, ways) for seed in seeds]
    unfinished = [trial for trial in trials if not (trial.claimed and trial.clean)]
    print(f"{len(trials) - len(unfinished)} of {len(trials)} finished", *unfinished, sep="\n")
    assert not [trial for trial in trials if trial.claimed and not trial.clean]
    assert len(unfinished) <= 0.05 * len(trials)


def test_a_can_that_is_held_inside_the_bin_is_not_already_there(live_desk):
    live_desk.lay_out(0)
    assert live_desk.interrupt("put the can in the bin", over_the_bin, "stop")
    again = live_desk.send("put the can in the bin")
    assert (again.outcome, again.steps_completed) == ("completed", 1)
    assert live_desk.send("clean the desk").status.code == Code.OK and live_desk.is_clean()


def test_what_was_not_taken_is_put_down_first(live_desk):
    live_desk.lay_out(1)
    assert live_desk.send("hand me the screwdriver").outcome == "stopped"
    done = live_desk.send("put the can in the bin")
    assert (done.outcome, done.steps_completed) == ("completed", 2)

    assert live_desk.send("hand me the pen").outcome == "stopped"
    wave = [PlanStep(instruction="Wave hello.", completion_mode="single")]
    refused = live_desk.send("", plan=wave).status
    assert refused.code == Code.REFUSED and "Send 'Put it down.'" in refused.message
    assert (
        live_desk.send("", plan=[PlanStep(instruction="Put it down.", completion_mode="single")]).outcome == "completed"
    )
    assert live_desk.send("", plan=wave).outcome == "completed"
    assert live_desk.send("clean the desk").status.code == Code.OK and live_desk.is_clean()
