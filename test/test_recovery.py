"""Faults in the middle of a skill, and missions that need a person."""

import av
import numpy as np
import pytest
from graphs import events, records, summary

SWEEP = ("eval", "desk_cleanup", "--policy", "voxposer", "--faults", "--episodes", 4)


def test_each_kind_of_fault_is_logged_and_recovered_from_and_the_films_replay_it(vla, tmp_path):
    vla(*SWEEP, "--videos", 1, "--out", "run")
    missions = summary(tmp_path / "run")["missions"]
    recovered = {kind: row["successes"] for kind, row in missions["per_fault"].items()}
    assert recovered == {"slip": 1, "stall": 1, "moved": 1, "put_back": 1} and missions["false_claims"] == 0
    for record in records(tmp_path / "run"):
        kinds = [event["type"] for event in events(tmp_path / "run" / record["bag"])]
        assert kinds.index("step_start") < kinds.index("fault") < kinds.index("plan_completed")
    assert list((tmp_path / "run" / "videos").glob("*.mp4"))


@pytest.mark.slow
def test_without_recovery_a_fault_ends_the_mission_and_no_success_is_claimed(vla, tmp_path):
    assert "recovery was off" in vla(*SWEEP, "--episodes", 2, "--workers", 1, "--no-recovery", "--out", "run")
    found = summary(tmp_path / "run")
    assert found["missions"]["per_fault"]["stall"]["failures"] == 1 and found["errors"] == 0
    assert [found["missions"][name] for name in ("false_claims", "retries", "replans")] == [0, 0, 0]
    stalled = next(record for record in records(tmp_path / "run") if record["mission"]["faults"] == ["stall"])
    with av.open(tmp_path / "run" / "videos" / f"{stalled['id']}.mp4") as video:
        times = [frame.time for frame in video.decode(video=0)]
    assert np.diff(times).max() < 0.2 and times[-1] == pytest.approx(stalled["steps"] / 30, abs=0.1)
    assert ", fault: The skill" in (tmp_path / "run" / "report.html").read_text()


def test_an_approved_mission_waves_and_lets_go_only_when_told(vla, tmp_path):
    said = vla(
        "mission",
        "wave hello, then hand me the pen and hand me the screwdriver",
        "--ask",
        "--out",
        "run",
        typed="y\ny\nn\n",
        status=1,
    )
    assert "1 of 2 handed over" in said and "keeps hold" in said
    log = events(next((tmp_path / "run" / "bags").iterdir()))
    assert [event["status"] for event in log if event["type"] == "step_complete"] == ["completed"] * 2


@pytest.mark.parametrize(
    ("goal", "status", "outcome"),
    [("put the can and the red pen away", 1, "partial"), ("put the screwdriver away", 2, None)],
)
def test_what_cannot_be_done_is_never_called_completed(vla, tmp_path, goal, status, outcome):
    assert ("partly possible" if outcome else "impossible") in vla("mission", goal, "--out", "run", status=status)
    if outcome:
        assert records(tmp_path / "run")[0]["mission"]["outcome"] == outcome
