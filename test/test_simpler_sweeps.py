"""SimplerEnv through the graph. All but the first test need the user's own installation."""

import os
import zlib
from contextlib import closing, suppress

import numpy as np
import psutil
import pytest
from graphs import NEVER, eventually, node_of, records, summary

from sim_bridges.simpler.robot import SimplerRobot
from sim_bridges.simpler.tasks import suite_tasks
from vla_core.control.controller import Controller
from vla_core.ipc.workers import WorkerProcess
from vla_core.suite import load_suite
from vla_policy_node.backends.openpi import OpenpiModel
from vla_policy_node.executor import ChunkExecutor, Pacing
from vla_policy_node.local_robot_client import LocalRobotClient
from vla_policy_node.pipeline import Pipeline
from vla_policy_node.profiles.profile import Profile
from vla_policy_node.stand_in import serving
from vla_runs.actions import read_actions
from vla_runs.bag_reader import open_bag

PYTHON = os.environ.get("VLA_SIMPLER_PYTHON")
installed = pytest.mark.skipif(not PYTHON, reason="SimplerEnv is on no registry: set VLA_SIMPLER_PYTHON")
PROFILE = """
robots: [widowx, google_robot]
cameras: {{main: {{key: image}}}}
state: {{key: joints, parts: [joints, fingers]}}
actions: {{mode: robot, rate: {rate}, replan: 4, gripper: {gripper}}}
"""
ROBOTS = {
    "widowx_stack_cube": {"rate": 5, "gripper": "{open: 1, closed: -1}"},
    "google_robot_pick_standing_coke_can": {"rate": 3, "gripper": "{open: -1, closed: 1, relative: true}"},
}


def test_without_an_installation_eval_and_doctor_say_how_to_point_to_one(vla, tmp_path):
    for command in (("eval", "widowx_stack_cube", "--policy", "voxposer"), ("doctor", "simpler")):
        assert "set VLA_SIMPLER_PYTHON to" in vla(*command, status=2, VLA_SIMPLER_PYTHON="")
    assert not any(tmp_path.iterdir())
    assert "does not name a Python that has" in vla("doctor", "simpler", status=2, VLA_SIMPLER_PYTHON="/bin/nothing")


@installed
@pytest.mark.parametrize("suite", ROBOTS)
def test_a_list_of_actions_gives_what_simplerenvs_own_loop_gives(vla, tmp_path, suite):
    """The list is VoxPoser's, so that it grasps. The second episode runs in a worker that has been used."""
    sweep = ("eval", suite, "--episodes", 2, "--workers", 1, "--stand-in")
    vla(*sweep, "--policy", "voxposer", "--out", "script")
    scripts = []
    for record in records(tmp_path / "script"):
        with open_bag(tmp_path / "script" / record["bag"]) as bag:
            actions = read_actions(bag)
        scripts.append(np.vstack([actions, np.tile(actions[-1] * (np.arange(7) == 6), (48, 1))])[:48])
    heard, chunks = [], iter(np.reshape(scripts, (-1, 4, 7)))

    def scripted(sent):
        heard.append([zlib.crc32(sent["image"].data), sent["joints"].tolist(), sent["prompt"]])
        return {"actions": next(chunks)}

    (tmp_path / "script.yaml").write_text(PROFILE.format(**ROBOTS[suite]))
    with serving(scripted) as address:
        vla(*sweep, "--policy", "script.yaml", "--checkpoint", address, "--max-steps", 48, "--out", "run")
    with closing(WorkerProcess(PYTHON, "sim_bridges.simpler.hosts.stock:Stock", {})) as stock:
        for number, (episode, actions) in enumerate(zip(suite_tasks(suite)[0].episodes, scripts, strict=False)):
            arguments = {"build": episode.build, "base": episode.base, "objects": episode.objects, "actions": actions}
            theirs = stock.call("episode", arguments, 300, NEVER)
            expected = [[image, joints[: len(heard[0][1])], words] for image, joints, words in theirs["shown"][:-1:4]]
            assert heard[12 * number : 12 * number + 12] == expected
            assert records(tmp_path / "run")[number]["outcome"] == ("success" if theirs["success"] else "failure")
    assert summary(tmp_path / "run")["successes"]


@installed
def test_sixty_episodes_over_three_tasks_outlast_a_killed_worker(vla, tmp_path):
    run = tmp_path / "run"
    sweep = vla.start(
        "eval", "widowx", "--tasks", "0-2", "--episodes", 20, "--policy", "voxposer", "--stand-in", "--out", run
    )

    def finished():
        with suppress(FileNotFoundError):
            return (run / "episodes.jsonl").read_text().count("\n")

    for done in (5, 30):
        eventually(lambda done=done: (finished() or 0) >= done)
        with suppress(psutil.NoSuchProcess):
            eventually(node_of(sweep, "vla_ros.robot.node").children)[0].kill()
    said = sweep.communicate(timeout=600)[0]
    assert (summary(run)["episodes"], summary(run)["errors"]) == (60, 0) and summary(run)["success_rate"] >= 0.7
    assert "NOT COMPARABLE with papers" in said and "NOT COMPARABLE" in (run / "report.html").read_text()


@installed
def test_a_policy_that_concludes_is_given_the_next_instruction_and_then_ends():
    suite, prompts = load_suite("google_robot_place_apple_in_closed_top_drawer"), []
    actions = {"mode": "tool_delta", "rate": 3, "gripper": {"open": 1, "closed": 0}, "concludes": True}
    profile = Profile.parse({"robots": "google_robot", "cameras": {}, "actions": actions}, "test")

    def hasty(sent):
        prompts.append(sent["prompt"])
        return {"actions": np.array([[0, 0, 0, 0, 0, 0, 1, len(prompts) % 2 == 0]])}

    with closing(SimplerRobot()) as robot, serving(hasty) as address:
        controller = Controller(robot, suite.setup(0, 0, 0), lockstep=True)
        assert sum(item.label == "drawer" for item in robot.scene().objects) == 3
        executor = ChunkExecutor(Pipeline.load(profile, OpenpiModel(address, 30), NEVER), Pacing())
        executor.run(LocalRobotClient(controller), robot.instruction(), NEVER, lambda _: None)
    assert prompts == ["open top drawer"] * 2 + ["place apple into top drawer"] * 2
