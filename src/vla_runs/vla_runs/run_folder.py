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
from uuid import uuid4

from pydantic import BaseModel, ValidationError

from vla_core.config.files import write_whole
from vla_core.redaction import redact, redact_values
from vla_core.status import Refused
from vla_runs.output_folder import nearest_existing, require_writable

FORMAT_VERSION = 1
MIN_FREE_BYTES = 200 * 2**20  # to open a bag; the largest built-in episode takes a fraction of this
SERVER_FILE = "server.msgpack"
RESUMED_UNCHECKED = (
    "it was begun by a release that noted no file contents and no server's identity, so resuming could not check them."
)
RESUMED_WITH_OTHER_SOURCE = "it was resumed after the stack's own source code had changed."


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    run_id: str = ""  # given when the run begins; empty in the first release's runs
    settings: dict[str, Any]  # that results depend on
    contents: dict[str, str] = {}  # digests of the files, and identities of the models, that results depend on
    versions: dict[str, str] = {}
    source: str = ""  # a digest of the stack's own code
    unmarked_bags: list[str] = []  # recorded before the run had its id
    track: str = "unknown"
    authors: dict[str, str] = {}  # who wrote the plans and the programs
    departures: list[str] = []  # from the benchmark's standard protocol
    planned_episodes: int | None = None
    profile: dict[str, Any] = {}  # of a learned policy
    published: tuple[float, str] | None = None  # the policy's success rate on this suite, and its source

    def differences(self, other: "Manifest") -> list[str]:
        """A version that was not noted then, as an outside package's once was not, cannot be said to differ."""
        noted = {name: version for name, version in other.versions.items() if name in self.versions}
        old = self.settings | self.contents | self.versions
        new = other.settings | other.contents | noted
        return _changes(old, new)


def _changes(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """As they are stored, which is without secrets."""
    old = redact_values(old)
    new = redact_values(new)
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


def json_line(record: BaseModel) -> str:
    values = redact_values(record.model_dump(mode="json"))
    return json.dumps(values, ensure_ascii=False, separators=(",", ":")) + "\n"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def holding(cls, bag: Path) -> "RunFolder":
        return cls(bag.parent.parent)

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
        present = self.manifest()
        if present is None:
            self.write_manifest(manifest.model_copy(update={"run_id": uuid4().hex}))
        elif not present.run_id:
            present.run_id = uuid4().hex
            present.contents = manifest.contents
            present.source = manifest.source
            present.unmarked_bags = sorted(bag.name for bag in self.path.glob("bags/*"))
            present.departures.append(RESUMED_UNCHECKED)
            self.write_manifest(present)
        elif present.source != manifest.source:
            self.note_departure(RESUMED_WITH_OTHER_SOURCE)

    def note_departure(self, departure: str) -> None:
        manifest = self.manifest()
        if manifest and departure not in manifest.departures:
            manifest.departures.append(departure)
            self.write_manifest(manifest)

    def require_compatible(self, manifest: Manifest) -> None:
        require_writable(self.path)
        present = self.manifest()
        if present is None:
            if self.path.exists() and any(not entry.name.startswith(".") for entry in self.path.iterdir()):
                raise Refused(f"{self.path} is not empty and is not a run. Choose another --out.")
            return
        if present.run_id:
            changes = present.differences(manifest)
        else:  # it noted no contents, but its authors name the models' endpoints
            changes = present.differences(manifest.model_copy(update={"contents": {}}))
            changes = changes or _changes(present.authors, manifest.authors)
        if changes:
            raise Refused(f"{self.path} holds a run with other settings ({'; '.join(changes)}). Choose another --out.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        require_writable(self.path)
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
        require_writable(self.path)
        free = shutil.disk_usage(nearest_existing(self.path)).free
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
            file.write(json_line(record))

    def write_records(self, records: Iterable[EpisodeRecord]) -> None:
        write_whole(self.path / "episodes.jsonl", "".join(map(json_line, records)).encode())

    def write_manifest(self, manifest: Manifest) -> None:
        self.write_json("run.json", manifest.model_dump(mode="json"))

    def write_json(self, name: str, value: Any) -> None:
        text = json.dumps(redact_values(value), indent=2, ensure_ascii=False)
        write_whole(self.path / name, f"{text}\n".encode())

    def write(self, name: str, text: str) -> None:
        write_whole(self.path / name, redact(text).encode())

    def set_aside(self, episode_id: str) -> Path | None:
        """Make way for another attempt, keeping the last one's bag. Returns where that is, if there was one."""
        if not self.bag(episode_id).exists():
            return None
        attempts = self.path / "attempts"
        attempts.mkdir(exist_ok=True)
        places = (attempts / f"{episode_id}.{number}" for number in count(1))
        self.video(episode_id).unlink(missing_ok=True)
        return self.bag(episode_id).rename(next(place for place in places if not place.exists()))
