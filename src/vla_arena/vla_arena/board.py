"""Agents, their keys, their matches and their ratings, in SQLite."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from math import floor
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AliasChoices, AliasPath, BaseModel, Field

from vla_core.status import Refused

FORMAT_VERSION = 1
HOUSE = 1200  # the rating that an agent starts with, and that every match is played against
MAX_NAME = 64
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS agents (name TEXT PRIMARY KEY, rating INTEGER NOT NULL DEFAULT {HOUSE}, key_hash TEXT);
CREATE INDEX IF NOT EXISTS by_key ON agents (key_hash);
CREATE TABLE IF NOT EXISTS matches (
    match_id TEXT PRIMARY KEY, agent TEXT NOT NULL REFERENCES agents, stored_at TEXT NOT NULL, mode TEXT NOT NULL,
    status TEXT NOT NULL, task_completion_score REAL NOT NULL, spatial_accuracy REAL NOT NULL, elo_delta INTEGER
);
CREATE INDEX IF NOT EXISTS by_agent ON matches (agent, elo_delta);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


def checked_name(name: str) -> str:
    if not (0 < len(name := name.strip()) <= MAX_NAME and name.isprintable()):
        raise ValueError(f"an agent's name is 1 to {MAX_NAME} printable characters")
    return name


class Scores(BaseModel):
    task_completion_score: float = Field(ge=0, le=1, strict=True)
    spatial_accuracy: float = Field(ge=0, le=1, strict=True)


class Result(BaseModel):
    """A `result` message, with the agent's name."""

    match_id: str = Field(pattern=r"^[\w-]{1,64}$")
    agent: Annotated[str, AfterValidator(checked_name)]
    status: Literal["completed", "failed"]
    scores: Scores
    mode: Literal["vla", "state"] = Field(
        "vla", validation_alias=AliasChoices(AliasPath("provenance", "observation_mode"), "observation_mode", "mode")
    )
    domain: str = Field("policy", validation_alias=AliasPath("failure", "domain"))

    @property
    def rated(self) -> bool:
        """A broken protocol says nothing about the policy."""
        return self.mode == "vla" and self.domain == "policy"


def elo_delta(rating: int, played: int, won: bool) -> int:
    expected = 1 / (1 + 10 ** ((HOUSE - rating) / 400))
    return floor((40 if played < 8 else 24 if played < 24 else 16) * (won - expected) + 0.5)


def _hashed(key: str) -> str:
    """Keys are long and random, so a fast hash is enough."""
    return sha256(key.encode(errors="replace")).hexdigest()


@dataclass(frozen=True)
class Board:
    path: Path

    @classmethod
    def open(cls, path: Path) -> "Board":
        path.parent.mkdir(parents=True, exist_ok=True)
        with (board := cls(path))._connection() as db:
            version = db.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise Refused(f"{path} has format {version}; this release reads {FORMAT_VERSION}. Upgrade.")
            if not version:
                if db.execute("SELECT 1 FROM sqlite_master").fetchone():
                    raise Refused(f"{path} is another program's database. Choose another --db.")
                db.executescript(SCHEMA)
        return board

    def issue_key(self, agent: str) -> str:
        """It takes the place of the agent's last one."""
        key = f"vsa_{secrets.token_urlsafe(32)}"
        with self._connection() as db:
            upsert = "INSERT INTO agents (name, key_hash) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET key_hash = ?2"
            db.execute(upsert, (checked_name(agent), _hashed(key)))
        return key

    def revoke(self, agent: str) -> None:
        """The board stays closed, even if that was its last key."""
        with self._connection() as db:
            if not db.execute("UPDATE agents SET key_hash = '' WHERE name = ? AND key_hash != ''", (agent,)).rowcount:
                raise Refused(f"The agent {agent!r} has no key.")

    def has_keys(self) -> bool:
        return bool(self._rows("SELECT 1 FROM agents WHERE key_hash IS NOT NULL LIMIT 1"))

    def owner(self, key: str) -> str | None:
        return next(
            (row["name"] for row in self._rows("SELECT name FROM agents WHERE key_hash = ?", _hashed(key))), None
        )

    def knows(self, agent: str) -> bool:
        return bool(self._rows("SELECT 1 FROM agents WHERE name = ?", agent))

    def record(self, result: Result) -> dict[str, Any]:
        """Returns the stored match. One that is sent again counts once."""
        agent, scores = result.agent, result.scores
        with self._connection() as db:
            db.execute("BEGIN IMMEDIATE")
            stored = "SELECT * FROM matches WHERE match_id = ?", (result.match_id,)
            if not db.execute(*stored).fetchone():
                db.execute("INSERT OR IGNORE INTO agents (name) VALUES (?)", (agent,))
                (rating,) = db.execute("SELECT rating FROM agents WHERE name = ?", (agent,)).fetchone()
                (played,) = db.execute("SELECT count(elo_delta) FROM matches WHERE agent = ?", (agent,)).fetchone()
                won = result.status == "completed" and scores.task_completion_score >= 1
                delta = elo_delta(rating, played, won) if result.rated else None
                db.execute("UPDATE agents SET rating = ? WHERE name = ?", (rating + (delta or 0), agent))
                when = datetime.now(UTC).isoformat(timespec="seconds")
                row = result.match_id, agent, when, result.mode, result.status, *scores.model_dump().values(), delta
                db.execute("INSERT INTO matches VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
            match = dict(db.execute(*stored).fetchone())
        return match | {"rated": match["elo_delta"] is not None, "elo_delta": match["elo_delta"] or 0}

    def standings(self, most: int = 200) -> list[dict[str, Any]]:
        return self._rows(
            """SELECT name AS agent, rating, count(match_id) AS matches,
                count(CASE WHEN status = 'completed' AND task_completion_score >= 1 THEN 1 END) AS towers,
                avg(spatial_accuracy) AS spatial_accuracy
            FROM agents LEFT JOIN matches ON agent = name AND elo_delta IS NOT NULL
            GROUP BY name ORDER BY rating DESC, name LIMIT ?""",
            most,
        )

    def matches(self, most: int = 50) -> list[dict[str, Any]]:
        """The latest first. `elo_delta` is null for one that was not rated."""
        return self._rows("SELECT * FROM matches ORDER BY rowid DESC LIMIT ?", most)

    def _rows(self, query: str, *values: object) -> list[dict[str, Any]]:
        with self._connection() as db:
            return [dict(row) for row in db.execute(query, values)]

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=10)) as db, db:
                db.row_factory = sqlite3.Row
                yield db
        except sqlite3.Error as error:
            raise Refused(f"The board {self.path} cannot be used: {error}.") from None
