import re

import pytest
from sensor_msgs.msg import Image

from vla_eval.reports.videos import is_filmed
from vla_eval.scoring import write_results
from vla_interfaces import msg
from vla_ros import convert, topics
from vla_runs.bag_reader import open_bag
from vla_runs.bag_writer import write_bag
from vla_runs.manifest import Manifest
from vla_runs.run_folder import EpisodeRecord, RunFolder


def episode(index, outcome, **fields):
    return EpisodeRecord(
        id=f"s-t00-e{index:03d}", suite="s", instruction="go", outcome=outcome, reason="Over.", bag="", **fields
    )


def groups(page):
    """The ids under each line that opens, by that line's text."""
    found = re.findall(r'<details class="group"><summary>(.*?)</summary>(.*?)</details>', page, re.DOTALL)
    return {" ".join(re.sub("<.*?>", " ", title).split()): re.findall(r"s-t00-e\d+", body) for title, body in found}


def test_every_episode_is_listed_under_its_task_and_each_failure_under_its_mode(tmp_path):
    run = RunFolder(tmp_path)
    run.write_manifest(Manifest(settings={"suite": "s", "policy": "mine"}))
    records = [episode(0, "success"), episode(1, "failure", failure="dropped"), episode(2, "failure")]
    write_results(run, [*records, episode(3, "failure", failure="dropped", conditions={"on cup plate": False})])
    page = (tmp_path / "report.html").read_text()
    (dropped, dropped_ids), (other, other_ids), (task, task_ids) = groups(page).items()
    assert dropped.startswith("2 failures . Dropped") and dropped_ids == ["s-t00-e001", "s-t00-e003"]
    assert (other, other_ids) == ("1 failure . Over.", ["s-t00-e002"])
    assert "95% interval 4.6% to 69.9%" in task and len(task_ids) == 4
    assert "Policy: mine" in page and "Not met</span>: on cup plate" in page


def test_flags_stand_beside_the_standard_score(tmp_path):
    records = [episode(0, "success", in_hand=["cup"]), episode(1, "success")]
    summary = write_results(RunFolder(tmp_path), [*records, episode(2, "failure", start_problems=["cup is afloat"])])
    assert (summary["success_rate"], summary["sound_starts"]["success_rate"]) == (2 / 3, 1)
    page = (tmp_path / "report.html").read_text()
    assert "still in the hand: 1 of 2" in page and "Without them, 2 of 2 succeeded" in page and "afloat" in page


@pytest.mark.parametrize(("duration_s", "filmed"), [(0.2, True), (6.0, False)])
def test_a_snapshot_is_not_taken_for_a_film(tmp_path, duration_s, filmed):
    end = msg.EpisodeEnd(stamp=convert.stamp(duration_s))
    write_bag(tmp_path / "bag", {topics.image("main"): Image(), topics.EPISODE_END: end})
    with open_bag(tmp_path / "bag") as bag:
        assert is_filmed(bag) == filmed
