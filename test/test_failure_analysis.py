"""Failures planted on the desk by telling the skill something else than its task, or by cutting it short."""

import pytest
from graphs import records

CAN_TASK = ("eval", "desk_skills", "--policy", "voxposer", "--tasks", 1, "--episodes", 1, "--out", "run")
slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("options", "mode", "named"),
    [
        (("--instruction", "put the pen in the pen holder"), "wrong_object", "pen"),
        pytest.param(("--instruction", "put the can in the box"), "misplaced", "can", marks=slow),
        pytest.param(("--max-steps", 3), "never_reached", "can", marks=slow),
    ],
)
def test_a_planted_failure_is_named_in_the_record_and_the_report(vla, tmp_path, options, mode, named):
    assert f"Failures: 1 {mode.replace('_', ' ')}." in vla(*CAN_TASK, *options)
    (record,) = records(tmp_path / "run")
    assert (record["failure"], record["conditions"]) == (mode, {"in can bin": False})
    assert named in record["failure_detail"]
    assert record["failure_detail"] in (tmp_path / "run" / "report.html").read_text()
