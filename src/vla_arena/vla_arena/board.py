"""The leaderboard: agents, their keys, their matches and their Elo ratings, in SQLite."""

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

BOARD_FORMAT_VERSION = 1
BASE_RATING = 1200  # an agent starts with it, and every match is played against it
MAX_AGENT_NAME_LENGTH = 64
MATCH_ID_PATTERN = r"^[\w-]{1,64}$"
DATABASE_TIMEOUT_S = 10

SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS agents (name TEXT PRIMARY KEY, rating INTEGER NOT NULL DEFAULT {BASE_RATING}, key_hash TEXT);
CREATE INDEX IF NOT EXISTS by_key ON agents (key_hash);
CREATE TABLE IF NOT EXISTS matches (
    match_id TEXT PRIMARY KEY, agent TEXT NOT NULL REFERENCES agents, stored_at TEXT NOT NULL, mode TEXT NOT NULL,
    status TEXT NOT NULL, task_completion_score REAL NOT NULL, spatial_accuracy REAL NOT NULL, elo_delta INTEGER
);
CREATE INDEX IF NOT EXISTS by_agent ON matches (agent, elo_delta);
PRAGMA user_version = {BOARD_FORMAT_VERSION};
COMMIT;
"""


def validated_agent_name(name: str) -> str:
    name = name.strip()
    if not (0 < len(name) <= MAX_AGENT_NAME_LENGTH and name.isprintable()):
        raise ValueError(f"an agent's name is 1 to {MAX_AGENT_NAME_LENGTH} printable characters")
    return name


class MatchScores(BaseModel):
    """The two scores of a match that the board stores."""

    task_completion_score: float = Field(ge=0, le=1, strict=True)
    spatial_accuracy: float = Field(ge=0, le=1, strict=True)


class MatchResult(BaseModel):
    """A `result` message, with the agent's name."""

    match_id: str = Field(pattern=MATCH_ID_PATTERN)
    agent: Annotated[str, AfterValidator(validated_agent_name)]
    status: Literal["completed", "failed"]
    scores: MatchScores
    mode: Literal["vla", "state"] = Field(
        "vla", validation_alias=AliasChoices(AliasPath("provenance", "observation_mode"), "observation_mode", "mode")
    )
    domain: str = Field("policy", validation_alias=AliasPath("failure", "domain"))

    @property
    def rated(self) -> bool:
        """Only the `vla` track is rated, and a protocol error says nothing about the policy."""
        return self.mode == "vla" and self.domain == "policy"


def elo_delta(rating: int, played: int, won: bool) -> int:
    """The change of rating, with halves rounded upwards as in the contest."""
    expected = 1 / (1 + 10 ** ((BASE_RATING - rating) / 400))
    return floor(_k_factor(played) * (float(won) - expected) + 0.5)


def _k_factor(played: int) -> int:
    if played < 8:
        return 40
    return 24 if played < 24 else 16


def _key_hash(key: str) -> str:
    """Keys are long and random, so a fast hash is enough."""
    return sha256(key.encode(errors="replace")).hexdigest()


def _insert_match(db: sqlite3.Connection, result: MatchResult) -> None:
    agent = result.agent
    db.execute("INSERT OR IGNORE INTO agents (name) VALUES (?)", (agent,))
    (rating,) = db.execute("SELECT rating FROM agents WHERE name = ?", (agent,)).fetchone()
    (played,) = db.execute("SELECT count(elo_delta) FROM matches WHERE agent = ?", (agent,)).fetchone()
    won = result.status == "completed" and result.scores.task_completion_score >= 1
    delta = elo_delta(rating, played, won) if result.rated else None
    db.execute("UPDATE agents SET rating = ? WHERE name = ?", (rating + (delta or 0), agent))
    stored_at = datetime.now(UTC).isoformat(timespec="seconds")
    scores = (result.scores.task_completion_score, result.scores.spatial_accuracy)
    row = (result.match_id, agent, stored_at, result.mode, result.status, *scores, delta)
    db.execute("INSERT INTO matches VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)


@dataclass(frozen=True)
class Board:
    """A leaderboard file. Each call opens its own connection, so any thread may call."""

    path: Path

    @classmethod
    def open(cls, path: Path) -> "Board":
        path.parent.mkdir(parents=True, exist_ok=True)
        board = cls(path)
        with board._connection() as db:
            version = db.execute("PRAGMA user_version").fetchone()[0]
            if version > BOARD_FORMAT_VERSION:
                raise Refused(f"{path} has format {version}; this release reads {BOARD_FORMAT_VERSION}. Upgrade.")
            if not version:
                if db.execute("SELECT 1 FROM sqlite_master").fetchone():
                    raise Refused(f"{path} is another program's database. Choose another --db.")
                db.executescript(SCHEMA)
        return board

    def issue_key(self, agent: str) -> str:
        """Return a new key, which replaces the agent's previous one."""
        key = f"vsa_{secrets.token_urlsafe(32)}"
        with self._connection() as db:
            upsert = "INSERT INTO agents (name, key_hash) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET key_hash = ?2"
            db.execute(upsert, (validated_agent_name(agent), _key_hash(key)))
        return key

    def revoke(self, agent: str) -> None:
        """Revoke the agent's key. The board goes on requiring keys, even if that was the last one."""
        with self._connection() as db:
            cursor = db.execute("UPDATE agents SET key_hash = '' WHERE name = ? AND key_hash != ''", (agent,))
            if not cursor.rowcount:
                raise Refused(f"The agent {agent!r} has no key.")

    def has_keys(self) -> bool:
        return bool(self._rows("SELECT 1 FROM agents WHERE key_hash IS NOT NULL LIMIT 1"))

    def owner(self, key: str) -> str | None:
        rows = self._rows("SELECT name FROM agents WHERE key_hash = ?", _key_hash(key))
        return rows[0]["name"] if rows else None

    def has_agent(self, agent: str) -> bool:
        return bool(self._rows("SELECT 1 FROM agents WHERE name = ?", agent))

    def record(self, result: MatchResult) -> dict[str, Any]:
        """Store and rate a match, and return its row. A result that is sent again counts once."""
        select = "SELECT * FROM matches WHERE match_id = ?"
        with self._connection() as db:
            db.execute("BEGIN IMMEDIATE")
            if not db.execute(select, (result.match_id,)).fetchone():
                _insert_match(db, result)
            match = dict(db.execute(select, (result.match_id,)).fetchone())
        return match | {"rated": match["elo_delta"] is not None, "elo_delta": match["elo_delta"] or 0}

    def standings(self, limit: int = 200) -> list[dict[str, Any]]:
        """By rating, over rated matches. Agents that have played none come last."""
        return self._rows(
            """SELECT name AS agent, rating, count(match_id) AS matches,
                count(CASE WHEN status = 'completed' AND task_completion_score >= 1 THEN 1 END) AS towers,
                avg(spatial_accuracy) AS spatial_accuracy
            FROM agents LEFT JOIN matches ON agent = name AND elo_delta IS NOT NULL
            GROUP BY name ORDER BY count(match_id) = 0, rating DESC, name LIMIT ?""",
            limit,
        )

    def matches(self, limit: int = 50, before: str | None = None) -> list[dict[str, Any]]:
        """The latest first, or those before the match with that id. `elo_delta` is null for one that was not rated."""
        if before is None:
            return self._rows("SELECT * FROM matches ORDER BY rowid DESC LIMIT ?", limit)
        return self._rows(
            """SELECT * FROM matches WHERE rowid < (SELECT rowid FROM matches WHERE match_id = ?)
            ORDER BY rowid DESC LIMIT ?""",
            before,
            limit,
        )

    def match(self, match_id: str) -> dict[str, Any] | None:
        rows = self._rows("SELECT * FROM matches WHERE match_id = ?", match_id)
        return rows[0] if rows else None

    def _rows(self, query: str, *values: object) -> list[dict[str, Any]]:
        with self._connection() as db:
            return [dict(row) for row in db.execute(query, values)]

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=DATABASE_TIMEOUT_S)) as db, db:
                db.row_factory = sqlite3.Row
                yield db
        except sqlite3.Error as error:
            raise Refused(f"The board {self.path} cannot be used: {error}.") from None
