"""The run folder: a run's manifest, episode records, bags and videos on disk. docs/runs.md describes the files."""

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

from pydantic import BaseModel, Field, ValidationError

from vla_core.config.files import write_atomically
from vla_core.redaction import redact, redact_values
from vla_core.status import Refused
from vla_runs.growth import can_grow
from vla_runs.manifest import FORMAT_VERSION
from vla_runs.manifest import Manifest as Manifest
from vla_runs.output_folder import nearest_existing, require_writable
from vla_runs.resuming import changes_that_prevent_resuming, resumed_manifest

MIN_FREE_BYTES = 200 * 2**20  # to open a bag; the largest built-in episode takes a fraction of this
SERVER_FILE = "server.msgpack"
NOT_RUN_FILE = "not_run.json"


class MissionFacts(BaseModel):
    """What an episode's record holds about its mission."""

    outcome: str  # as the mission itself reported it
    claimed: bool  # whether the mission reported its goal as met
    retries: int
    replans: int
    faults: list[str]
    model_calls: int
    tokens: int
    model_seconds: float


class QuestionFacts(BaseModel):
    """What an episode's record holds about its question and the answer."""

    id: str
    category: str
    scene: str
    reference: str
    answer: str
    cited: list[str]  # the names of the frames given as evidence
    model_calls: int
    tokens: int
    without_logprobs: bool = False  # choices or ratings came from the words of the model's replies
    basis: str = ""  # seen or guessed; empty in the runs of releases that did not say


class TrialFacts(BaseModel):
    """What an episode's record holds about a trial that a person judges."""

    number: int  # from 1, in the order in which the trials ran
    policy: str  # empty while the run is blinded, like all below but the note
    ending: str
    note: str
    verifier_verdict: str  # success, failure, or empty for none
    verifier_reason: str


class EpisodeRecord(BaseModel):
    """One line of episodes.jsonl: an episode's identity and outcome."""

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
    judge: Literal["simulator", "verifier", "key", "model", "person"] | None = None
    reader: str | None = None  # who read the instruction's words: the built-in rules, or a model
    first_success: int | None = None  # the step of the first success, in suites that score the final step
    scores: dict[str, float] = {}  # the benchmark's additional scores
    dropped_messages: int = 0
    mission: MissionFacts | None = None
    question: QuestionFacts | None = None
    trial: TrialFacts | None = None
    category: str = ""  # of the task, in suites that are scored by category
    conditions: dict[str, bool] = Field(default_factory=dict)  # each part of the goal, and whether it was met
    failure: str = ""  # the failure mode, where the simulator gives what it is found from
    failure_detail: str = ""
    in_hand: list[str] = Field(default_factory=list)  # the goal's objects that were still gripped at a success
    start_problems: list[str] = Field(default_factory=list)  # how the first state differed from the task's description

    @property
    def shown_outcome(self) -> str:
        """A mission that was stopped or rejected counts as an error, and is not called one."""
        is_stopped = self.outcome == "error" and self.mission and self.mission.outcome == "stopped"
        return "stopped" if is_stopped else self.outcome


# Left out of a line when they are empty, so that the line of an earlier release stays as it was.
OPTIONAL_FIELDS = (
    "trial",
    "reader",
    "category",
    "conditions",
    "failure",
    "failure_detail",
    "in_hand",
    "start_problems",
)


def json_line(record: BaseModel) -> str:
    left_out = {name for name in OPTIONAL_FIELDS if not getattr(record, name, None)}
    values = redact_values(record.model_dump(mode="json", exclude=left_out))
    return json.dumps(values, ensure_ascii=False, separators=(",", ":")) + "\n"


@dataclass(frozen=True)
class RunFolder:
    """Access to the files of one run."""

    path: Path

    @classmethod
    def containing(cls, bag: Path) -> "RunFolder":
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

    def require_manifest(self) -> Manifest:
        manifest = self.manifest()
        if manifest is None:
            raise Refused(f"{self.path} has no run.json. Give the folder that `vla eval` wrote.")
        return manifest

    def start_or_resume(self, manifest: Manifest) -> None:
        """Start a run in this folder, or resume the one that it holds."""
        self.require_compatible(manifest)
        stored = self.manifest()
        if stored is None:
            self.write_manifest(manifest.model_copy(update={"run_id": uuid4().hex}))
            return
        resumed = resumed_manifest(stored, manifest, sorted(bag.name for bag in self.path.glob("bags/*")))
        if resumed != stored:
            self.write_manifest(resumed)

    def note_departure(self, departure: str) -> None:
        """Add a departure from the standard protocol to the manifest, once."""
        manifest = self.manifest()
        if manifest and departure not in manifest.departures:
            manifest.departures.append(departure)
            self.write_manifest(manifest)

    def require_compatible(self, manifest: Manifest) -> None:
        """Raise `Refused` unless the folder is empty, or holds a run that `manifest` may resume."""
        require_writable(self.path)
        stored = self.manifest()
        if stored is None:
            if self.path.exists() and any(not entry.name.startswith(".") for entry in self.path.iterdir()):
                raise Refused(f"{self.path} is not empty and is not a run. Choose another --out.")
        elif changes := changes_that_prevent_resuming(stored, manifest):
            growth = " A sweep can gain suites, seeds, tasks and episodes, but lose none." if can_grow(stored) else ""
            raise Refused(
                f"{self.path} holds a run with other settings ({'; '.join(changes)}). Choose another --out.{growth}"
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        require_writable(self.path)
        self.path.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Refused(f"Another command is writing to {self.path}. Wait for it to end.") from None
            yield
        finally:
            os.close(descriptor)

    def require_space(self) -> None:
        require_writable(self.path)
        free_bytes = shutil.disk_usage(nearest_existing(self.path)).free
        if free_bytes < MIN_FREE_BYTES:
            raise Refused(
                f"Only {free_bytes >> 20} MiB are free for {self.path}; recording needs {MIN_FREE_BYTES >> 20} MiB. "
                "Free some space and run the same command again."
            )

    def records(self) -> dict[str, EpisodeRecord]:
        """The records in episodes.jsonl, by id. A line truncated by a crash is skipped: its bag has the result."""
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
        write_atomically(self.path / "episodes.jsonl", "".join(map(json_line, records)).encode())

    def write_manifest(self, manifest: Manifest) -> None:
        self.write_json("run.json", manifest.model_dump(mode="json"))

    def write_json(self, name: str, value: Any) -> None:
        text = json.dumps(redact_values(value), indent=2, ensure_ascii=False)
        write_atomically(self.path / name, f"{text}\n".encode())

    def write(self, name: str, text: str) -> None:
        write_atomically(self.path / name, redact(text).encode())

    def archive_attempt(self, episode_id: str) -> Path | None:
        """Move the episode's bag, if it has one, to attempts/, and return its new path."""
        if not self.bag(episode_id).exists():
            return None
        attempts = self.path / "attempts"
        attempts.mkdir(exist_ok=True)
        candidates = (attempts / f"{episode_id}.{number}" for number in count(1))
        self.video(episode_id).unlink(missing_ok=True)
        free_path = next(candidate for candidate in candidates if not candidate.exists())
        return self.bag(episode_id).rename(free_path)
