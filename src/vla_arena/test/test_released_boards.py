"""`released/` holds a board as each release wrote it, and what that release read from it."""

import json
import shutil
from pathlib import Path

import pytest

from vla_arena.board import Board, MatchResult

LEADERS_RATING_AFTER_A_WIN = {"0.1.0": 1239}


@pytest.mark.parametrize("stored", sorted(Path(__file__).with_name("released").iterdir()), ids=lambda path: path.name)
def test_a_released_board_opens_whole_and_its_ratings_go_on(stored, tmp_path):
    board = Board.open(Path(shutil.copy(stored / "board.sqlite", tmp_path)))
    expected = json.loads((stored / "board.json").read_text())
    assert {"standings": board.standings(), "matches": board.matches()} == expected

    best = expected["standings"][0]
    scores = {"task_completion_score": 1.0, "spatial_accuracy": 1.0}
    board.record(MatchResult(match_id="new", agent=best["agent"], status="completed", scores=scores))
    assert board.standings()[0]["rating"] == LEADERS_RATING_AFTER_A_WIN[stored.name]
