"""Replay storage: the snapshots of finished matches, a compressed file each, in a folder beside the board."""

import gzip
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, FiniteFloat

from vla_arena.board import MATCH_ID_PATTERN
from vla_arena_core.arm import JOINT_NAMES, ArenaArm
from vla_arena_core.rules import CUBE_COLOURS
from vla_arena_core.world import Snapshot

MAX_REPLAYS = 5000  # the oldest are deleted first
MAX_CACHED_REPLAYS = 8
STORED_DECIMALS = 5  # of metres and radians
POSE_LENGTH = 7
REPLAY_SUFFIX = ".json.gz"

CubePose = Annotated[list[FiniteFloat], Field(min_length=POSE_LENGTH, max_length=POSE_LENGTH)]


class ReplayUnavailable(Exception):
    """A match has no replay that can be read. The message says why."""


class ReplayFrame(BaseModel):
    """A snapshot as it is stored, in the contest's frame."""

    tick: int
    joints: list[FiniteFloat] = Field(min_length=len(JOINT_NAMES), max_length=len(JOINT_NAMES))
    grip: FiniteFloat
    cubes: list[CubePose] = Field(min_length=len(CUBE_COLOURS), max_length=len(CUBE_COLOURS))
    held: int | None

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        return cls(
            tick=snapshot.tick,
            joints=[round(angle, STORED_DECIMALS) for angle in snapshot.arm.joints],
            grip=round(snapshot.arm.grip, STORED_DECIMALS),
            cubes=[[round(value, STORED_DECIMALS) for value in pose] for pose in snapshot.cubes],
            held=snapshot.held,
        )

    def snapshot(self) -> Snapshot:
        return Snapshot(self.tick, ArenaArm(tuple(self.joints), self.grip), self.cubes, self.held)


class Replay(BaseModel):
    """A match's scored episode."""

    format: Literal[1] = 1
    ending: str  # the code of the result's `failure`, which also reports success
    layout: str
    frames: list[ReplayFrame] = Field(min_length=1)


@dataclass(frozen=True)
class ReplayStore:
    """A folder of at most `MAX_REPLAYS` replays. Any thread may call."""

    folder: Path

    @classmethod
    def beside(cls, board_path: Path) -> Self:
        return cls(board_path.with_name(f"{board_path.name}.replays"))

    def save(self, match_id: str, replay: Replay) -> None:
        self.folder.mkdir(exist_ok=True)
        path = self._path(match_id)
        partial = path.with_suffix(".partial")
        try:
            partial.write_bytes(gzip.compress(replay.model_dump_json().encode()))
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        self._delete_oldest()

    def has(self, match_id: str) -> bool:
        return bool(re.fullmatch(MATCH_ID_PATTERN, match_id)) and self._path(match_id).is_file()

    def load(self, match_id: str) -> Replay:
        if not self.has(match_id):
            raise ReplayUnavailable(
                "This match has no replay. It was played before replays were stored, "
                f"or on another harness, or is not among the latest {MAX_REPLAYS}."
            )
        try:
            return _read(self._path(match_id))
        except (OSError, EOFError, ValueError, zlib.error):
            raise ReplayUnavailable("This match's replay is damaged, or from a later release.") from None

    def _path(self, match_id: str) -> Path:
        return self.folder / f"{match_id}{REPLAY_SUFFIX}"

    def _delete_oldest(self) -> None:
        paths = list(self.folder.glob(f"*{REPLAY_SUFFIX}"))
        if len(paths) <= MAX_REPLAYS:
            return
        with suppress(FileNotFoundError):  # another thread is deleting them
            paths.sort(key=lambda path: path.stat().st_mtime_ns)
            for path in paths[:-MAX_REPLAYS]:
                path.unlink()


@lru_cache(MAX_CACHED_REPLAYS)
def _read(path: Path) -> Replay:
    """Cached, because a page asks for one frame at a time and a file never changes."""
    return Replay.model_validate_json(gzip.decompress(path.read_bytes()))
