"""Data set export: episodes in LeRobot's format, with the profile that a model trained on them needs."""

import shutil
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from vla_core.spec import RobotSpec
from vla_core.status import BadSetup, Refused
from vla_policy_node.datasets.lerobot_writer import LerobotWriter
from vla_policy_node.datasets.samples import ACTION_COLUMN, STATE_COLUMN
from vla_policy_node.profiles.profile import PROFILE_FILE, Profile
from vla_runs.output_folder import require_empty


class DatasetExporter:
    """Writes each episode in the background, while the caller makes the next one."""

    def __init__(self, spec: RobotSpec, profile: Profile, root: Path) -> None:
        self._profile = profile
        self._root = root
        self._writer = LerobotWriter(root, round(profile.actions.rate), spec.name, _value_names(spec))
        self._pool = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def add(self, task: str, columns: dict[str, Any]) -> None:
        if self._writing:
            self._writing.result()
        self._writing = self._pool.submit(self._writer.add, task, columns)

    def finish(self) -> None:
        if not self._writing:
            raise Refused("No episode could be exported.")
        self._writing.result()
        self._writer.finish()
        profile = self._profile.with_fields(instructions=tuple(self._writer.tasks))
        (self._root / PROFILE_FILE).write_text(profile.as_yaml())

    def close(self) -> None:
        self._pool.shutdown()
        self._writer.close()


def _value_names(spec: RobotSpec) -> dict[str, list[str]]:
    if spec.action_space.mode == "joint_position":
        joints = [joint.name for joint in spec.chain.joints]
        return {STATE_COLUMN: [*joints, "gripper"], ACTION_COLUMN: [*joints, "gripper"]}
    tool = ["x", "y", "z", "rx", "ry", "rz"]
    return {STATE_COLUMN: [*tool, *spec.finger_joints], ACTION_COLUMN: [*tool, "gripper"]}


@contextmanager
def exporting_dataset(spec: RobotSpec, profile: Profile, out: Path) -> Iterator[DatasetExporter]:
    """The data set appears at `out` whole, or not at all."""
    out = out.resolve()
    require_empty(out)
    draft = out.with_name(f".{out.name}.{uuid4().hex[:8]}")
    try:
        with closing(DatasetExporter(spec, profile, draft)) as exporter:
            yield exporter
            exporter.finish()
        draft.replace(out)
    except OSError as error:
        raise BadSetup(f"The data set cannot be written to {out}: {error.strerror}.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
