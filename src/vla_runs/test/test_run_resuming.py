import pytest

from vla_core.status import Refused
from vla_runs.resuming import needs_attempt
from vla_runs.run_folder import EpisodeRecord, Manifest, RunFolder


def test_a_run_resumes_only_with_the_same_settings(tmp_path):
    run = RunFolder(tmp_path / "run")
    for _ in range(2):
        run.start_or_resume(Manifest(settings={"seed": 1, "tasks": [0, 3]}))
    with pytest.raises(Refused, match="seed was 1, now 2"):
        run.start_or_resume(Manifest(settings={"seed": 2, "tasks": [0, 3]}))


def test_only_a_version_that_the_run_noted_can_prevent_resuming(tmp_path):
    run = RunFolder(tmp_path)
    run.start_or_resume(Manifest(settings={}, versions={"mujoco": "3.1"}))
    run.start_or_resume(Manifest(settings={}, versions={"mujoco": "3.1", "toybox": "1.0"}))
    with pytest.raises(Refused, match=r"mujoco was 3\.1, now 3\.2"):
        run.start_or_resume(Manifest(settings={}, versions={"mujoco": "3.2"}))


def test_resuming_with_other_source_code_is_noted_once_and_keeps_the_runs_id(tmp_path):
    run = RunFolder(tmp_path)
    run.start_or_resume(Manifest(settings={}, source="first"))
    run_id = run.manifest().run_id
    for source in ("second", "third"):
        run.start_or_resume(Manifest(settings={}, source=source))
    (departure,) = run.manifest().departures
    assert "source code had changed" in departure
    assert (run.manifest().run_id, run.manifest().source) == (run_id, "first")


@pytest.mark.parametrize(("outcome", "runs_again"), [("success", False), ("failure", False), ("error", True)])
def test_only_an_error_runs_again(outcome, runs_again):
    assert needs_attempt(EpisodeRecord(id="a", outcome=outcome, reason="", bag="bags/a")) == runs_again
