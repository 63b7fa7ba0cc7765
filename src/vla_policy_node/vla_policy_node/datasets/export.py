"""Episodes as a LeRobot data set, with the profile that a model trained on it needs."""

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
from vla_policy_node.datasets.samples import ACTION, STATE
from vla_policy_node.profiles.profile import FILE_NAME, Profile
from vla_runs.output_folder import require_empty

PATIENCE = 1800.0  # s for one episode
BATCH = 64  # frames in one message


class Dataset:
    def __init__(self, spec: RobotSpec, profile: Profile, python: str, root: Path, name: str) -> None:
        self._spec, self._profile, self._python, self._root, self._name = spec, profile, python, root, name
        self._pool = ThreadPoolExecutor(1)
        self._worker: WorkerProcess | None = None
        self._writing: Future[None] | None = None
        self._instructions: dict[str, None] = {}

    def add(self, task: str, columns: dict[str, Any]) -> None:
        """It is written while the caller makes the next episode."""
        self._worker = self._worker or self._start(self._spec, columns)
        self._wait()
        self._writing, self._instructions[task] = self._pool.submit(self._write, task, columns), None

    def finish(self) -> None:
        if not self._worker:
            raise Refused("No episode could be exported.")
        self._wait()
        self._call("finish")
        (self._root / FILE_NAME).write_text(self._profile.but(instructions=tuple(self._instructions)).as_yaml())

    def close(self) -> None:
        self._pool.shutdown()
        if self._worker:
            self._worker.close()

    def _start(self, spec: RobotSpec, columns: dict[str, Any]) -> WorkerProcess:
        joints = [joint.name for joint in spec.chain.joints]
        tool = ["x", "y", "z", "rx", "ry", "rz"]
        in_joints = spec.action_space.mode == "joint_position"
        names = {
            STATE: [*joints, "gripper"] if in_joints else [*tool, *spec.finger_joints],
            ACTION: [*(joints if in_joints else tool), "gripper"],
        }
        features: dict[str, Any] = {}
        for key, column in columns.items():
            shape = column.shape[1:]
            kind = "float32" if key in names else "video"
            labels = names.get(key, ["height", "width", "channels"])[: shape[0]]
            features[key] = {"dtype": kind, "shape": shape, "names": labels}
        arguments: dict[str, Any] = {
            "root": str(self._root),
            "name": self._name,
            "robot": spec.name,
            "features": features,
        }
        arguments["fps"] = round(self._profile.actions.rate)
        return WorkerProcess(self._python, "vla_policy_node.datasets.lerobot_writer:Writer", arguments)

    def _write(self, task: str, columns: dict[str, Any]) -> None:
        for start in range(0, len(columns[ACTION]), BATCH):
            self._call("add", task=task, columns={key: rows[start : start + BATCH] for key, rows in columns.items()})
        self._call("save")

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _call(self, method: str, **arguments: Any) -> None:
        assert self._worker
        try:
            self._worker.call(method, arguments, PATIENCE, Cancellation())
        except Ended as ended:  # not the fault of an episode, which would only be left out
            raise BadSetup(f"LeRobot could not write the data set. {ended}") from None


@contextmanager
def dataset(spec: RobotSpec, profile: Profile, python: str, out: Path) -> Iterator[Dataset]:
    """It appears at `out` whole, or not at all."""
    out = out.resolve()
    require_empty(out)
    draft = out.with_name(f".{out.name}.{uuid4().hex[:8]}")
    try:
        with closing(Dataset(spec, profile, python, draft, out.name)) as written:
            yield written
            written.finish()
        draft.replace(out)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
