"""Learned policies on the desk. A stand-in that imitates VoxPoser takes the place of a trained network."""

import json
import os
import pty
import select
import subprocess
import sys
from contextlib import closing, suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from graphs import NEVER, eventually, records
from PIL import Image

from sim_bridges.desk.robot import DeskRobot
from vla_core.arm import LocalArm
from vla_core.control.controller import Controller
from vla_core.episode import EpisodeTracker
from vla_core.status import Code, Ended
from vla_core.suite import load_suite
from vla_policy_node.backends.openpi import OpenpiModel
from vla_policy_node.executor import ChunkExecutor, Pacing
from vla_policy_node.local_robot_client import LocalRobotClient
from vla_policy_node.pipeline import Pipeline
from vla_policy_node.probe.mistakes import usual_mistakes
from vla_policy_node.probe.trials import TrialRunner, likeliest_mistakes
from vla_policy_node.profiles.profile import GripperProfile, Profile
from vla_policy_node.stages.canonical import to_canonical
from vla_policy_node.stages.inputs import to_model
from vla_policy_node.stand_in import serving
from vla_runs.actions import read_actions
from vla_runs.bag_reader import open_bag
from vla_voxposer.skill import perform

SUITE, CAN = replace(load_suite("desk_skills"), max_steps=150), "Put the can in the bin."
SETUPS = [SUITE.setup(1, episode, 0) for episode in range(4)]
PROFILE = Profile.parse(
    {
        "robots": "desk",
        "cameras": {name: {"key": name, "size": [32, 24], "filter": "box"} for name in ("main", "wrist")},
        "state": {"key": "state", "parts": "joints"},
        "actions": {"mode": "joint_position", "rate": 30, "replan": 45, "gripper": {"open": 0.1, "closed": 0}},
    },
    "test",
)


class Imitator:
    """It knows a scene by its first frames, and then goes on from the nearest pose that is not behind it."""

    def __init__(self, robot, wobble=0.0):
        self.shown, self.wobble, self.random = [], wobble, np.random.default_rng(0)
        for setup in SETUPS:
            controller, steps = Controller(robot, setup, lockstep=True), []
            images = {name: robot.frame(name).rgb for name in PROFILE.cameras}
            first, advance = (
                to_model(PROFILE, to_canonical(robot.spec, controller.state, images, CAN)),
                controller.advance,
            )

            def noted(controller=controller, advance=advance, steps=steps):
                joints = controller.state.joint_positions[:6]
                if (action := advance()) is not None:
                    steps.append([*joints, *action])

            controller.advance = noted
            perform(LocalArm(controller), CAN)
            self.shown.append((first, np.array(steps + steps[-1:] * 300)))

    def __call__(self, sent):
        if np.abs(sent["state"] - self.shown[0][0]["state"]).max() < 1e-3:
            alike = (
                steps for first, steps in self.shown if all((first[key] == sent[key]).all() for key in PROFILE.cameras)
            )
            self.steps, self.at = next(alike, None), -1
        if self.steps is None:
            return {"actions": np.tile([*sent["state"], 0.1], (150, 1))}
        self.at += 1 + np.abs(self.steps[self.at + 1 : self.at + 60, :6] - sent["state"]).sum(axis=1).argmin()
        return {"actions": self.steps[self.at : self.at + 45, 6:] + np.append(self.random.normal(0, self.wobble, 6), 0)}


@pytest.fixture(scope="module")
def desk():
    with closing(DeskRobot()) as robot:
        imitator = Imitator(robot)
        with serving(imitator) as address:
            yield robot, imitator, address


def episode(robot, address, profile=PROFILE, **pacing):
    controller, calls, actions = Controller(robot, SETUPS[0], lockstep=True), [], []
    EpisodeTracker(controller).begin(replace(SUITE, max_steps=300, ends_on_success=True))
    advance = controller.advance
    controller.advance = lambda: actions.append(advance())
    with pytest.raises(Ended) as ending:
        executor = ChunkExecutor(Pipeline.load(profile, OpenpiModel(address, 30), NEVER), Pacing(**pacing))
        executor.run(LocalRobotClient(controller), CAN, NEVER, calls.append)
    return np.array(actions), calls, ending.value.status


def test_with_latency_overlap_keeps_the_arm_going_and_blending_smooths_the_seams(desk, monkeypatch):
    robot, imitator, address = desk
    monkeypatch.setattr(imitator, "wobble", 0.004)
    steps, held, jumps = {}, {}, {}
    for chunking in ("wait", "switch", "blend"):
        imitator.random = np.random.default_rng(0)
        actions, calls, _ = episode(robot, address, chunking=chunking, replan=15, latency=0.3)
        assert robot.succeeded() and (actions[:9] == actions[0]).all() and actions[0, 1] > 0.8
        steps[chunking], held[chunking] = len(actions), {call.after.held for call in calls[1:-1]}
        seams = np.array([call.observation.step + 9 for call in calls[1:-1]])
        jumps[chunking] = np.linalg.norm(np.diff(actions[:, :6], 2, axis=0)[seams - 2], axis=1).mean()
    assert held == {"wait": {9}, "switch": {0}, "blend": {0}}
    assert steps["wait"] > 1.4 * steps["blend"] and jumps["blend"] < jumps["switch"] / 2


def test_a_history_is_of_neighbouring_rows_and_not_of_calls(desk):
    def sweep(sent):
        return {"actions": np.append(sent["state"][-1], 0.1) + np.outer(np.arange(1, 11), [0.002, *[0] * 6])}

    with serving(sweep) as address:
        slow = PROFILE.with_fields(cameras={}, history=2).with_actions(rate=10, replan=8)
        _, calls, _ = episode(desk[0], address, slow)
    assert {later.observation.step - call.observation.step for call, later in pairwise(calls)} == {24}
    np.testing.assert_allclose(np.diff(calls[2].inputs["state"][:, 0]), 0.002, atol=3e-4)


def test_a_policy_that_leaps_fails_and_moves_nothing(desk):
    with serving(lambda _: {"actions": np.tile([1.5, 0.85, -0.95, 0, 1, 0, 0.1], (45, 1))}) as address:
        actions, _, ending = episode(desk[0], address)
    assert not len(actions) and ending.code is Code.FAILED and "top speed" in ending.message


@pytest.mark.parametrize(
    ("planted", "named"),
    [
        (
            PROFILE.with_fields(cameras=dict(zip(PROFILE.cameras, list(PROFILE.cameras.values())[::-1], strict=True))),
            "Swapped cameras",
        ),
        (PROFILE.with_actions(gripper=GripperProfile(open=0, closed=0.1)), "Inverted gripper"),
    ],
)
def test_trials_name_a_planted_mistake(desk, planted, named):
    robot, _, address = desk
    pipeline = Pipeline.load(planted, OpenpiModel(address, 30), NEVER)
    bench = TrialRunner(robot, SUITE, [(setup, CAN) for setup in SETUPS], pipeline, Pacing(), NEVER)
    (found,) = likeliest_mistakes(bench, 0, list(usual_mistakes(pipeline.profile))[:2], print)
    assert found.name.startswith(named)


@pytest.mark.slow
def test_probe_names_a_flipped_image_and_wrong_statistics(vla, tmp_path, desk):
    (tmp_path / "stats.json").write_text(
        json.dumps({"state": {"min": [-0.5, 1.2, -2, -1, 0, -1], "max": [1, 2, 0, 1, 2, 1]}})
    )
    planted = PROFILE.with_cameras(["wrist"], orientation="upside_down").with_fields(
        statistics="stats.json", checkpoint=desk[2]
    )
    (tmp_path / "mine.yaml").write_text(planted.as_yaml())
    sweep = ("eval", "desk_skills", "--tasks", 1, "--episodes", 1, "--max-steps", 150)
    assert "0 of 1 succeeded" in vla(*sweep, "--policy", "mine.yaml", "--out", "run")
    said = vla("probe", "run", "--episodes", 4)
    assert "\nFlipped image: the model gets wrist flipped upside down. Mended" in said
    assert "Wrong statistics" in said and "value 1 is 0.85" in said
    assert Image.open(tmp_path / "run" / "probe" / "seen.png").width == 768
    assert Profile.read(tmp_path / "run" / "probe" / "profile.yaml").cameras == PROFILE.cameras


@pytest.mark.skipif("VLA_LEROBOT_PYTHON" not in os.environ, reason="LeRobot is not set up: `vla setup test`")
def test_a_typed_demonstration_replays_and_becomes_a_data_set_that_lerobot_loads(vla, tmp_path):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "vla_bringup.cli", "record", "Lower the hand.", "--out", "shown"]
    said = bytearray()

    def heard(text):
        with suppress(OSError):
            said.extend(os.read(ours, 4096) if select.select([ours], [], [], 0)[0] else b"")
        assert process.poll() is None, said
        return text in said

    with subprocess.Popen(command, cwd=tmp_path, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        try:
            eventually(lambda: heard(b"Starting"))
            os.write(ours, b"aaaa")  # too early, so it moves nothing
            eventually(lambda: heard(b"Recording."))
            os.write(ours, b"fff \nrrr")  # keys before Enter are carried out, and those after it are not
            assert process.wait(60) == 0, said
        finally:
            process.kill()
    (record,) = records(tmp_path / "shown")
    with open_bag(tmp_path / "shown" / record["bag"]) as bag:
        shown, (first, *_, last) = read_actions(bag), bag.messages("/observation")
    moved = [getattr(last.tool_pose.position, axis) - getattr(first.tool_pose.position, axis) for axis in "xyz"]
    np.testing.assert_allclose([*moved, last.gripper_width], (0, 0, -0.03, 0), atol=0.005)

    vla("eval", "desk_cleanup", "--episodes", 1, "--policy", "replay://missing", status=2)
    vla("eval", "desk_skills", "--tasks", 0, "--episodes", 1, "--policy", "replay://shown", "--out", "again")
    with open_bag(next((tmp_path / "again" / "bags").iterdir())) as bag:
        np.testing.assert_array_equal(read_actions(bag)[: len(shown)], shown)

    vla("export", "shown", "--to", "lerobot", "--fps", 10, "--size", "64x48", "--out", "data")
    reading = """from lerobot.datasets.lerobot_dataset import LeRobotDataset as Data
data = Data("local/data", "data"); last = data[len(data) - 1]
print(len(data), last["task"], tuple(last["observation.images.wrist"].shape), float(last["action"][-1]))"""
    read = vla(command=(os.environ["VLA_LEROBOT_PYTHON"], "-I", "-c", reading))
    assert f"{-(-len(shown) // 3)} Lower the hand. (3, 48, 64) 0.0" in read
    assert Profile.read(tmp_path / "data" / "profile.yaml").actions.rate == 10
