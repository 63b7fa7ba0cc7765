"""`vla perceive` refuses what it cannot use before it loads a model or starts a robot."""

import shlex

import pytest

from vla_bringup.cli.arguments import parser
from vla_bringup.cli.commands.perceive import parse_phrases, perceive
from vla_core.status import Refused


def test_phrases_stay_as_they_were_typed():
    assert parse_phrases([" Red Mug, bowl,,", "red mug,the Can"]) == ["Red Mug", "bowl", "the Can"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "Give the files COLOR and DEPTH, or choose live cameras"),
        ("c.png", "needs its depth image"),
        ("c.png d.png", "needs its camera's --intrinsics"),
        ("c.png d.png --intrinsics 1,1,1,1", "Cannot read c.png"),
        ("c.png d.png --intrinsics 1,1,1,1 --robot desk", "--robot does not apply to a saved frame"),
        ("--robot desk --intrinsics 1,1,1,1", "--intrinsics does not apply to live cameras"),
        ("--robot desk --objects photos", "photos is not a folder"),
        ("--robot desk --find ???", "cannot look for"),
        ("--robot desk --out cell.yaml", "--out names a folder"),
    ],
)
def test_a_command_line_that_cannot_work_is_refused_with_its_cause(tmp_path, monkeypatch, line, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cell.yaml").touch()
    with pytest.raises(Refused, match=cause):
        perceive(parser().parse_args(["perceive", *shlex.split(line)]))
