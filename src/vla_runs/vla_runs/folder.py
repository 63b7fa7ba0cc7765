"""A run on disk. docs/runs.md describes the files."""

import fcntl
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from vla_core.files import write_whole
from vla_core.status import Refused

FORMAT_VERSION = 1
MIN_FREE_BYTES = 200 * 2**20  # to open a bag; the largest built-in episode takes a fraction of this


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    settings: dict[str, Any]  # all that results depend on
    versions: dict[str, str] = {}
    track: str = "unknown"
    authors: dict[str, str] = {}  # who wrote the plans and the programs
    departures: list[str] = []  # from the benchmark's standard protocol
    planned_episodes: int | None = None
    profile: dict[str, Any] = {}  # of a learned policy
    published: tuple[float, str] | None = None  # the policy's success rate on this suite, and its source

    def differences(self, other: "Manifest") -> list[str]:
        """A version that was not noted then, as an outside package's once was not, cannot be said to differ."""
        old = self.settings | self.versions
        new = other.settings | {name: version for name, version in other.versions.items() if name in self.versions}
        return [f"{key} was {old.get(key)}, now {new.get(key)}" for key in old | new if old.get(key) != new.get(key)]


class MissionFacts(BaseModel):
    outcome: str  # as the mission itself reported it
    claimed: bool  # that the goal is met
    retries: int
    replans: int
    faults: list[str]
    model_calls: int
    tokens: int
    model_seconds: float


class QuestionFacts(BaseModel):
    id: str
    category: str
    scene: str
    reference: str
    answer: str
    cited: list[str]  # frames
    model_calls: int
    tokens: int


class EpisodeRecord(BaseModel):
    id: str
    suite: str = ""
    task: int = 0
    episode: int = 0
    seed: int = 0
    instruction: str = ""
    outcome: Literal["success", "failure", "error"]
    steps: int = 0
    reason: str
    bag: str
    judge: Literal["simulator", "verifier", "key", "model"] | None = None
    first_success: int | None = None  # the step, in suites that judge the last one and note this beside it
    scores: dict[str, float] = {}  # the benchmark's further ones
    dropped_messages: int = 0
    mission: MissionFacts | None = None
    question: QuestionFacts | None = None


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def bag(self, episode_id: str) -> Path:
        return self.path / "bags" / episode_id

    def is_closed(self, episode_id: str) -> bool:
        return (self.bag(episode_id) / "metadata.yaml").exists()

    def video(self, episode_id: str) -> Path:
        return self.path / "videos" / f"{episode_id}.mp4"

    def bag_ids(self) -> list[str]:
        ids = sorted(bag.name for bag in self.path.glob("bags/*") if bag.is_dir())
        if not ids:
            raise Refused(f"{self.path} holds no bags. Give the folder that `vla eval` or `vla mission` wrote.")
        return ids

    def manifest(self) -> Manifest | None:
        file = self.path / "run.json"
        if not file.exists():
            return None
        try:
            manifest = Manifest.model_validate_json(file.read_text("utf-8-sig"))
        except (ValidationError, UnicodeError):
            raise Refused(f"{file} is damaged, or is not a run's.") from None
        if manifest.format_version > FORMAT_VERSION:
            raise Refused(f"{file} has format {manifest.format_version}; this release reads {FORMAT_VERSION}. Upgrade.")
        return manifest

    def adopt(self, manifest: Manifest) -> None:
        """Start a run here, or go on with the same one."""
        self.require_compatible(manifest)
        if self.manifest() is None:
            self.write("run.json", manifest.model_dump_json(indent=2) + "\n")

    def require_compatible(self, manifest: Manifest) -> None:
        present = self.manifest()
        if present is None:
            if self.path.exists() and any(not entry.name.startswith(".") for entry in self.path.iterdir()):
                raise Refused(f"{self.path} is not empty and is not a run. Choose another --out.")
            return
        if changes := present.differences(manifest):
            raise Refused(f"{self.path} holds a run with other settings ({'; '.join(changes)}). Choose another --out.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        folder = os.open(self.path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Refused(f"Another command is writing to {self.path}. Wait for it to end.") from None
            yield
        finally:
            os.close(folder)

    def require_space(self) -> None:
        path = self.path.absolute()
        free = shutil.disk_usage(next(folder for folder in (path, *path.parents) if folder.exists())).free
        if free < MIN_FREE_BYTES:
            raise Refused(
                f"Only {free >> 20} MiB are free for {self.path}; recording needs {MIN_FREE_BYTES >> 20} MiB. "
                "Free some space and run the same command again."
            )

    def records(self) -> dict[str, EpisodeRecord]:
        """A line cut short by a crash is passed over: its bag still says what happened."""
        records = {}
        with suppress(FileNotFoundError):
            for line in (self.path / "episodes.jsonl").read_bytes().splitlines():
                with suppress(ValidationError):
                    record = EpisodeRecord.model_validate_json(line)
                    records[record.id] = record
        return records

    def append(self, record: EpisodeRecord) -> None:
        with (self.path / "episodes.jsonl").open("a", encoding="utf-8") as file:
            file.write(record.model_dump_json() + "\n")

    def write_records(self, records: Iterable[EpisodeRecord]) -> None:
        self.write("episodes.jsonl", "".join(record.model_dump_json() + "\n" for record in records))

    def write_json(self, name: str, value: Any) -> None:
        self.write(name, json.dumps(value, indent=2, ensure_ascii=False) + "\n")

    def write(self, name: str, text: str) -> None:
        write_whole(self.path / name, text.encode())

    def set_aside(self, episode_id: str) -> None:
        """Make way for another attempt, keeping the last one's bag."""
        if self.bag(episode_id).exists():
            aside = self.path / "attempts"
            aside.mkdir(exist_ok=True)
            self.bag(episode_id).rename(next(p for n in count(1) if not (p := aside / f"{episode_id}.{n}").exists()))
            self.video(episode_id).unlink(missing_ok=True)
