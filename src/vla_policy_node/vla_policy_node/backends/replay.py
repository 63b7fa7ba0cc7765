"""The replay back end: a bag's actions, served as if a model gave them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from vla_core.cancellation import Cancellation
from vla_core.geometry import Array
from vla_core.status import Fault, Refused
from vla_core.suite import load_suite
from vla_policy_node.backends.model import Inputs, ModelInfo, Overlap, Predict
from vla_policy_node.profiles.profile import Profile
from vla_ros.spec_json import spec_from
from vla_runs.actions import read_actions
from vla_runs.bag_reader import open_bag
from vla_runs.run_folder import RunFolder

REPLAY_SCHEME = "replay://"
REPLAY_CHUNK_ROWS = 60
START_TOLERANCE_RAD = 0.1  # from where the recording began


class ReplayModel:
    """A `Model` that repeats one recorded episode, and says that it is done at the last action."""

    def __init__(self, address: str) -> None:
        path = Path(address.removeprefix(REPLAY_SCHEME)).expanduser().resolve()
        if (path / "bags").is_dir():
            run = RunFolder(path)
            first, *others = run.bag_ids()
            if others:
                raise Refused(f"{path} holds {len(others) + 1} episodes. Name one: {REPLAY_SCHEME}{run.bag(first)}")
            path = run.bag(first)
        try:
            with open_bag(path) as bag:
                actions = read_actions(bag)
                self._episode_start = bag.first("/episode_start")
                self._first_joints = bag.first("/observation").joint_positions
        except Fault as fault:
            raise Refused(f"{path} cannot be replayed. {fault}") from None
        if not len(actions):
            raise Refused(f"{path} holds no actions.")
        self.address = f"{REPLAY_SCHEME}{path}"
        is_last = np.arange(len(actions)) == len(actions) - 1
        self._rows = np.column_stack([actions, is_last])

    def profile(self) -> Profile:
        space = spec_from(self._episode_start.robot_spec).action_space
        suite = load_suite(self._episode_start.suite)
        gripper = {"open": space.gripper_open, "closed": space.gripper_closed}
        values = {
            "robots": [suite.robot, *suite.other_robots],
            "checkpoint": self.address,
            "cameras": {},
            "state": {"key": "joints", "parts": "joints"},
            "actions": {"mode": "robot", "rate": space.rate_hz, "gripper": gripper, "concludes": True},
        }
        profile = Profile.parse(values, "The replay's profile")
        return profile.with_actions(mode="tool_pose", axes="controller") if space.mode == "tool_pose" else profile

    def facts(self, canceled: Cancellation) -> ModelInfo:
        return ModelInfo(action_size=self._rows.shape[1], replan=REPLAY_CHUNK_ROWS // 2)

    @contextmanager
    def session(self, seed: int, canceled: Cancellation) -> Iterator[Predict]:
        next_row = 0

        def predict(inputs: Inputs, overlap: Overlap) -> Array:
            nonlocal next_row
            next_row = min(next_row + overlap.consumed, len(self._rows) - 1)
            if next_row == 0:
                self._require_recorded_start(inputs["joints"])
            return self._rows[next_row : next_row + REPLAY_CHUNK_ROWS]

        yield predict

    def close(self) -> None:
        pass

    def _require_recorded_start(self, joints: Array) -> None:
        error_rad = np.abs(joints - self._first_joints[: len(joints)]).max()
        if error_rad > START_TOLERANCE_RAD:
            raise Refused(f"The arm is {np.degrees(error_rad):.0f} degrees from where the recording began.")
