"""The run manifest, run.json: the settings, versions and digests that a run's results depend on."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from textwrap import shorten
from typing import Any

from pydantic import BaseModel

from vla_core.redaction import redact_values

PLAIN_FORMAT_VERSION = 1  # one suite and one seed, which every release reads
FORMAT_VERSION = 2  # adds several suites and seeds, shards, and runs that have grown
MAX_SHOWN_LIST_CHARACTERS = 80


class Shard(BaseModel):
    """Which part of a sweep a run holds."""

    index: int  # from 0
    count: int
    episodes: int  # of the sweep's `planned_episodes`

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"


class Manifest(BaseModel):
    """A run's identity. A run of several suites has a manifest for each in `suites`, and here what they share."""

    format_version: int = PLAIN_FORMAT_VERSION
    run_id: str = ""  # given when the run begins; empty in the first release's runs
    label: str = ""  # the run's name in tables and reports; no part of its identity
    settings: dict[str, Any]  # those that results depend on
    contents: dict[str, str] = {}  # digests of the files, and identities of the models, that results depend on
    versions: dict[str, str] = {}
    source: str = ""  # a digest of the stack's own code
    unmarked_bags: list[str] = []  # recorded before the run had its id
    track: str = "unknown"
    authors: dict[str, str] = {}  # who wrote the plans and the programs
    departures: list[str] = []  # from the benchmark's standard protocol
    notes: list[str] = []  # for the reader; they are no departures
    planned_episodes: int | None = None
    not_run: dict[str, int] = {}  # tasks that the machine could not run, by category
    profile: dict[str, Any] = {}  # of a learned policy
    published: tuple[float, str] | None = None  # the policy's success rate on this suite, and its source
    shard: Shard | None = None
    merged_from: list[str] = []  # the `run_id` of each shard
    suites: list["Manifest"] = []

    @property
    def by_suite(self) -> dict[str, "Manifest"]:
        return {part.settings.get("suite", ""): part for part in self.suites or [self]}

    def of_suite(self, suite: str) -> "Manifest":
        return self.by_suite.get(suite, self)

    @property
    def seeds(self) -> list[int]:
        """The first is the seed of the episodes whose ids name none."""
        seed = self.settings.get("seed")
        return [] if seed is None else as_list(seed)

    @property
    def expected_episodes(self) -> int:
        """In this folder, once the run has finished. 0 if it has no plan."""
        return self.shard.episodes if self.shard else self.planned_episodes or 0

    def differences(self, other: "Manifest") -> list[str]:
        """The settings, contents and versions that differ. A version that this manifest lacks is not compared."""
        comparable_versions = {name: version for name, version in other.versions.items() if name in self.versions}
        old = self.settings | self.contents | self.versions
        new = other.settings | other.contents | comparable_versions
        return changed_values(old, new)

    def author_differences(self, other: "Manifest") -> list[str]:
        return changed_values(self.authors, other.authors)


def as_list(setting: Any) -> list[Any]:
    """A setting that holds one value or several."""
    return setting if isinstance(setting, list) else [setting]


def changed_values(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """A phrase for each value that differs. Values are compared as they are stored, with secrets redacted."""
    phrases = []
    for key in old | new:
        if old.get(key) != new.get(key):
            before, now = redact_values([old.get(key), new.get(key)])
            if before != now:
                phrases.append(f"{key} was {shown(before)}, now {shown(now)}")
    return phrases


def shown(setting: Any) -> str:
    """A long list, such as of ten thousand tasks, is cut short."""
    return shorten(str(setting), MAX_SHOWN_LIST_CHARACTERS) if isinstance(setting, list) else str(setting)


def combine_suites(parts: Sequence[Manifest]) -> Manifest:
    """The manifest of a run of these suites."""
    first, *others = parts
    if not others:
        return first
    shared = {key: value for key, value in first.settings.items() if all(p.settings.get(key) == value for p in others)}
    roles = dict.fromkeys(role for part in parts for role in part.authors)
    return Manifest(
        format_version=FORMAT_VERSION,
        settings={"suite": ",".join(part.settings["suite"] for part in parts), **shared},
        versions={name: version for part in parts for name, version in part.versions.items()},
        source=first.source,
        track=_joined([part.track for part in parts]),
        authors={role: _joined([part.authors.get(role, "") for part in parts]) for role in roles},
        departures=_each_once({part.settings["suite"]: part.departures for part in parts}),
        notes=_each_once({part.settings["suite"]: part.notes for part in parts}),
        planned_episodes=sum(part.planned_episodes or 0 for part in parts),
        suites=list(parts),
    )


def _joined(values: list[str]) -> str:
    return " and ".join(value for value in dict.fromkeys(values) if value)


def naming_suites(sentence: str, suites: Iterable[str]) -> str:
    return f"{sentence.removesuffix('.')} (in {', '.join(suites)})."


def _each_once(sentences_by_suite: dict[str, list[str]]) -> list[str]:
    """Each sentence once, followed by its suites unless it is true of all."""
    suites_by_sentence = defaultdict(list)
    for suite, sentences in sentences_by_suite.items():
        for sentence in sentences:
            suites_by_sentence[sentence].append(suite)
    return [
        sentence if len(suites) == len(sentences_by_suite) else naming_suites(sentence, suites)
        for sentence, suites in suites_by_sentence.items()
    ]
