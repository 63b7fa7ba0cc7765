"""Data set export: episodes in LeRobot's format, with the profile that a model trained on them needs."""

import shutil
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from vla_core.cancellation import Cancellation
from vla_core.ipc.workers import WorkerProcess
from vla_core.spec import RobotSpec
from vla_core.status import BadSetup, Ended, Refused
from vla_policy_node.datasets.samples import ACTION_COLUMN, STATE_COLUMN
from vla_policy_node.profiles.profile import PROFILE_FILE, Profile
from vla_runs.output_folder import require_empty

WRITE_TIMEOUT_S = 1800.0  # for one episode
FRAMES_PER_MESSAGE = 64


class DatasetExporter:
    """Sends episodes to a `LerobotWriter` in a worker process."""

    def __init__(self, spec: RobotSpec, profile: Profile, python: str, root: Path, name: str) -> None:
        self._spec = spec
        self._profile = profile
        self._python = python
        self._root = root
        self._name = name
        self._pool = ThreadPoolExecutor(1)
        self._worker: WorkerProcess | None = None
        self._writing: Future[None] | None = None
        self._instructions: list[str] = []

    def add(self, task: str, columns: dict[str, Any]) -> None:
        """The episode is written in the background, while the caller makes the next one."""
        self._worker = self._worker or self._start_worker(columns)
        self._wait_for_write()
        self._writing = self._pool.submit(self._write_episode, task, columns)
        self._instructions.append(task)

    def finish(self) -> None:
        if not self._worker:
            raise Refused("No episode could be exported.")
        self._wait_for_write()
        self._call("finish")
        profile = self._profile.with_fields(instructions=tuple(dict.fromkeys(self._instructions)))
        (self._root / PROFILE_FILE).write_text(profile.as_yaml())

    def close(self) -> None:
        self._pool.shutdown()
        if self._worker:
            self._worker.close()

    def _start_worker(self, first_episode: dict[str, Any]) -> WorkerProcess:
        arguments = {
            "root": str(self._root),
            "name": self._name,
            "robot": self._spec.name,
            "features": _features(self._spec, first_episode),
            "fps": round(self._profile.actions.rate),
        }
        return WorkerProcess(self._python, "vla_policy_node.datasets.lerobot_writer:LerobotWriter", arguments)

    def _write_episode(self, task: str, columns: dict[str, Any]) -> None:
        for start in range(0, len(columns[ACTION_COLUMN]), FRAMES_PER_MESSAGE):
            batch = {key: rows[start : start + FRAMES_PER_MESSAGE] for key, rows in columns.items()}
            self._call("add", task=task, columns=batch)
        self._call("save")

    def _wait_for_write(self) -> None:
        if self._writing:
            self._writing.result()

    def _call(self, method: str, **arguments: Any) -> None:
        assert self._worker
        try:
            self._worker.call(method, arguments, WRITE_TIMEOUT_S, Cancellation())
        except Ended as ended:  # not the fault of an episode, which would only be left out
            raise BadSetup(f"LeRobot could not write the data set. {ended}") from None


def _features(spec: RobotSpec, columns: dict[str, Any]) -> dict[str, Any]:
    """LeRobot's description of each column."""
    if spec.action_space.mode == "joint_position":
        joints = [joint.name for joint in spec.chain.joints]
        value_names = {STATE_COLUMN: [*joints, "gripper"], ACTION_COLUMN: [*joints, "gripper"]}
    else:
        tool = ["x", "y", "z", "rx", "ry", "rz"]
        value_names = {STATE_COLUMN: [*tool, *spec.finger_joints], ACTION_COLUMN: [*tool, "gripper"]}
    features = {}
    for key, column in columns.items():
        shape = column.shape[1:]
        dtype = "float32" if key in value_names else "video"
        names = value_names.get(key, ["height", "width", "channels"])[: shape[0]]
        features[key] = {"dtype": dtype, "shape": shape, "names": names}
    return features


@contextmanager
def exporting_dataset(spec: RobotSpec, profile: Profile, python: str, out: Path) -> Iterator[DatasetExporter]:
    """The data set appears at `out` whole, or not at all."""
    out = out.resolve()
    require_empty(out)
    draft = out.with_name(f".{out.name}.{uuid4().hex[:8]}")
    try:
        with closing(DatasetExporter(spec, profile, python, draft, out.name)) as exporter:
            yield exporter
            exporter.finish()
        draft.replace(out)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
