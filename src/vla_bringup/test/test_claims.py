"""A headline figure keeps its conditions with it."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]


def paragraph_with(page, figure):
    blocks = (" ".join(block.split()) for block in re.split(r"\n(?=- )|\n\n", (ROOT / page).read_text()))
    return next((block for block in blocks if figure in block), "")


@pytest.mark.parametrize(
    ("page", "figure", "conditions"),
    [
        ("README.md", "1,995", ["true object poses", "grammar", "developed on those tasks", "88.5%"]),
        ("README.md", "325 of 400", ["developed on", "46 of 50", "set aside"]),
        ("README.md", "17 to 27", ["--replan 10", "--replan 5", "10 to 19"]),
        ("README.md", "40 questions", ["our own houses", "default", "77.5%"]),
        ("docs/voxposer.md", "needs no training", ["LIBERO's wordings", "LIBERO's thresholds"]),
    ],
)
def test_a_figure_stands_with_its_conditions(page, figure, conditions):
    paragraph = paragraph_with(page, figure)
    assert [condition for condition in conditions if condition not in paragraph] == []
