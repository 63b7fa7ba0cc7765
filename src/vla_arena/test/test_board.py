import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from vla_arena.board import Board, MatchResult, elo_delta
from vla_core.status import Refused


@pytest.fixture
def board(tmp_path):
    return Board.open(tmp_path / "board.sqlite")


def result(number, completion=1.0, agent="a", **more):
    scores = {"task_completion_score": completion, "spatial_accuracy": 0.5}
    return MatchResult.model_validate(
        {"match_id": f"m{number}", "agent": agent, "status": "completed", "scores": scores} | more
    )


def test_ratings_follow_the_contests_rule(board):
    assert [board.record(result(*each))["elo_delta"] for each in ((1, 1.0), (2, 1.0), (3, 0.99))] == [20, 19, -22]
    assert [elo_delta(1200, played, True) for played in (7, 8, 23, 24)] == [20, 12, 12, 8]
    assert Board.open(board.path).standings() == [
        {"agent": "a", "rating": 1217, "matches": 3, "towers": 2, "spatial_accuracy": 0.5}
    ]


def test_the_state_track_and_a_broken_protocol_are_stored_and_not_rated(board):
    board.record(result(1, provenance={"observation_mode": "state"}))
    board.record(result(2, status="failed", failure={"domain": "protocol"}))
    assert [match["elo_delta"] for match in board.matches()] == [None, None]
    assert board.standings()[0]["rating"] == 1200
    assert board.record(result(3, status="failed", failure={"domain": "policy"}))["elo_delta"] == -20


def test_an_agent_with_no_rated_match_ranks_below_one_that_lost(board):
    board.issue_key("absent")
    board.record(result(1, completion=0.0, agent="loser"))
    assert [row["agent"] for row in board.standings()] == ["loser", "absent"]


def test_results_that_come_together_or_twice_count_once_each(board):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(board.record, [result(number % 10) for number in range(30)]))
    assert len(board.matches()) == 10
    assert board.standings()[0]["rating"] == 1200 + sum(match["elo_delta"] for match in board.matches())


def test_only_a_keys_hash_is_stored_and_the_board_stays_closed_without_it(board):
    name = "x'); DROP TABLE agents; --"
    old, new = board.issue_key(name), board.issue_key(name)
    assert (board.owner(old), board.owner(new)) == (None, name) and new.encode() not in board.path.read_bytes()
    board.revoke(name)
    assert board.has_keys() and not board.owner(new) and not board.owner("")


@pytest.mark.parametrize(("sql", "why"), [("PRAGMA user_version = 2", "Upgrade"), ("CREATE TABLE t (x)", "another")])
def test_another_database_is_left_alone(tmp_path, sql, why):
    with closing(sqlite3.connect(tmp_path / "other")) as db:
        db.execute(sql)
    with pytest.raises(Refused, match=why):
        Board.open(tmp_path / "other")
