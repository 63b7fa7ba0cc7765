import pytest

from vla_core.status import Refused
from vla_runs import run_folder
from vla_runs.run_folder import EpisodeRecord, Manifest, RunFolder


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "summary.json").write_text("mine")
    with pytest.raises(Refused, match="not empty"):
        RunFolder(tmp_path).start_or_resume(Manifest(settings={}))


def test_a_later_format_is_refused(tmp_path):
    RunFolder(tmp_path).start_or_resume(Manifest(settings={}, format_version=99))
    with pytest.raises(Refused, match="format 99"):
        RunFolder(tmp_path).manifest()


def test_two_commands_cannot_write_one_run(tmp_path):
    with RunFolder(tmp_path).locked(), pytest.raises(Refused, match="Another command"), RunFolder(tmp_path).locked():
        pass


def test_too_little_space_is_refused_before_anything_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(run_folder, "MIN_FREE_BYTES", 2**60)
    with pytest.raises(Refused, match="MiB are free"):
        RunFolder(tmp_path / "new" / "run").require_space()
    assert not any(tmp_path.iterdir())


def test_a_torn_last_line_costs_no_other(tmp_path):
    run = RunFolder(tmp_path)
    run.append(EpisodeRecord(id="a", outcome="success", reason="", bag="bags/a"))
    with (tmp_path / "episodes.jsonl").open("a") as file:
        file.write('{"id": "b", "outc')
    assert list(run.records()) == ["a"]
