"""A bag's actions, as if a model gave them."""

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

SCHEME = "replay://"
HORIZON = 60  # rows
NEAR = 0.1  # rad from where the recording began


class ReplayModel:
    def __init__(self, address: str) -> None:
        path = Path(address.removeprefix(SCHEME)).expanduser().resolve()
        if (path / "bags").is_dir():
            run = RunFolder(path)
            first, *others = run.bag_ids()
            if others:
                raise Refused(f"{path} holds {len(others) + 1} episodes. Name one: {SCHEME}{run.bag(first)}")
            path = run.bag(first)
        try:
            with open_bag(path) as bag:
                actions, self._start = read_actions(bag), bag.first("/episode_start")
                self._first_joints = bag.first("/observation").joint_positions
        except Fault as fault:
            raise Refused(f"{path} cannot be replayed. {fault}") from None
        if not len(actions):
            raise Refused(f"{path} holds no actions.")
        self.address = f"{SCHEME}{path}"
        self._rows = np.column_stack([actions, np.arange(len(actions)) == len(actions) - 1])

    def profile(self) -> Profile:
        space, suite = spec_from(self._start.robot_spec).action_space, load_suite(self._start.suite)
        gripper = {"open": space.gripper_open, "closed": space.gripper_closed}
        values = {
            "robots": [suite.robot, *suite.other_robots],
            "checkpoint": self.address,
            "cameras": {},
            "state": {"key": "joints", "parts": "joints"},
            "actions": {"mode": "robot", "rate": space.rate_hz, "gripper": gripper, "concludes": True},
        }
        return Profile.parse(values, "The replay's profile")

    def facts(self, canceled: Cancellation) -> ModelInfo:
        return ModelInfo(action_size=self._rows.shape[1], replan=HORIZON // 2)

    @contextmanager
    def session(self, seed: int, canceled: Cancellation) -> Iterator[Predict]:
        at = 0

        def predict(inputs: Inputs, overlap: Overlap) -> Array:
            nonlocal at
            at = min(at + overlap.consumed, len(self._rows) - 1)
            joints = inputs["joints"]
            if not at and (away := np.abs(joints - self._first_joints[: len(joints)]).max()) > NEAR:
                raise Refused(f"The arm is {np.degrees(away):.0f} degrees from where the recording began.")
            return self._rows[at : at + HORIZON]

        yield predict

    def close(self) -> None:
        pass
