"""No command replaces stored results with less, or scores a bag of another run."""

import shutil
import threading

import pytest

from vla_core.status import Code, Refused
from vla_eval.scoring import read_run, write_results
from vla_eval.sweeps.sweep import Sweep
from vla_interfaces import msg
from vla_ros import topics
from vla_runs.bag_writer import write_bag, write_error_bag
from vla_runs.run_folder import Manifest, RunFolder

FIRST, SECOND = "suite-t00-e000", "suite-t00-e001"


def finished_run(path, **settings):
    run = RunFolder(path)
    run.start_or_resume(Manifest(settings={"policy": "openpi://127.0.0.1:1", "max_steps": 20, **settings}))
    for name in (FIRST, SECOND):
        start = msg.EpisodeStart(id=name, suite="suite", lockstep=True)
        end = msg.EpisodeEnd(id=name, steps=4, scored=True, success=True)
        write_bag(run.bag(name), {topics.EPISODE_START: start, topics.EPISODE_END: end})
    write_results(run, read_run(run))
    return run


def results(run):
    return [(run.path / name).read_bytes() for name in ("episodes.jsonl", "summary.json", "report.html")]


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.unlink(),
        lambda file: file.write_bytes(b""),
        lambda file: file.write_bytes(file.read_bytes()[:-200]),
    ],
    ids=["deleted", "emptied", "truncated"],
)
@pytest.mark.parametrize(
    "command",
    [lambda run: write_results(run, read_run(run)), lambda run: Sweep(run, threading.Event())],
    ids=["score", "resume"],
)
def test_a_damaged_bag_does_not_replace_its_result(tmp_path, damage, command):
    run = finished_run(tmp_path)
    before = results(run)
    damage(next(run.bag(SECOND).glob("*.mcap")))
    with pytest.raises(Refused, match=SECOND):
        command(run)
    assert results(run) == before


def test_deleting_its_line_goes_on_without_a_damaged_bags_result(tmp_path):
    run = finished_run(tmp_path)
    next(run.bag(SECOND).glob("*.mcap")).unlink()
    run.write_records([run.records()[FIRST]])
    assert [record.outcome for record in read_run(run)] == ["success", "error"]


def test_publishing_a_part_of_a_run_is_refused(tmp_path):
    run = finished_run(tmp_path)
    with pytest.raises(Refused, match=SECOND):
        write_results(run, read_run(run)[:1])


def test_an_error_does_not_vanish_with_its_bag(tmp_path):
    run = finished_run(tmp_path)
    write_error_bag(run.bag("suite-t00-e002"), {"id": "suite-t00-e002", "suite": "suite"}, Code.ERROR, "It hung.")
    write_results(run, read_run(run))
    before = results(run)
    shutil.rmtree(run.bag("suite-t00-e002"))
    write_results(run, read_run(run))
    assert results(run) == before


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"policy": "openpi://127.0.0.1:2", "max_steps": 600}, "max_steps was 600, now 20"), ({}, "another run")],
)
def test_a_bag_from_another_run_is_refused(tmp_path, settings, cause):
    run, other = finished_run(tmp_path / "ours"), finished_run(tmp_path / "theirs", **settings)
    shutil.copytree(other.bag(SECOND), run.bag(SECOND), dirs_exist_ok=True)
    with pytest.raises(Refused, match=cause):
        read_run(run)


def test_a_copy_of_an_episode_is_not_counted_twice(tmp_path):
    run = finished_run(tmp_path)
    shutil.copytree(run.bag(FIRST), run.bag("suite-t00-e007"))
    with pytest.raises(Refused, match=f"copy of the episode {FIRST}"):
        read_run(run)


def test_a_bag_that_names_no_run_is_refused(tmp_path):
    run = finished_run(tmp_path / "ours")
    write_error_bag(tmp_path / "loose" / "bag", {"id": "suite-t00-e002"}, Code.FAILED, "")
    shutil.move(tmp_path / "loose" / "bag", run.bag("suite-t00-e002"))
    with pytest.raises(Refused, match="names no run"):
        read_run(run)


def test_a_run_still_scores_after_it_has_been_moved(tmp_path):
    before = results(finished_run(tmp_path / "here"))
    moved = RunFolder((tmp_path / "here").rename(tmp_path / "there"))
    write_results(moved, read_run(moved))
    assert results(moved) == before
