"""`released/` holds short runs as each release wrote them. They are never written again."""

import json
import shutil
from pathlib import Path

import pytest

from vla_core.status import Refused
from vla_eval.scoring import read_run, write_results
from vla_runs.bag_reader import open_bag
from vla_runs.run_folder import RunFolder

RELEASED = Path(__file__).with_name("released")


def without_ranges(fields):
    """The first release gave no range for errors."""
    return {name: value for name, value in fields.items() if not name.endswith("_range")}


@pytest.mark.parametrize("stored", sorted(RELEASED.iterdir()), ids=lambda path: path.name)
def test_a_released_run_opens_whole_and_scores_as_it_did(stored, tmp_path):
    run = RunFolder(shutil.copytree(stored, tmp_path / "run"))
    (run.path / "episodes.jsonl").unlink()
    write_results(run, records := read_run(run))
    assert records == list(RunFolder(stored).records().values())
    summary = json.loads((run.path / "summary.json").read_text(), object_hook=without_ranges)
    assert summary == json.loads((stored / "summary.json").read_text())
    assert run.manifest().format_version == 1 and (run.path / "report.html").is_file()
    for record in records:
        with open_bag(run.bag(record.id)) as bag:
            assert {topic: len(list(bag.messages(topic))) for topic in bag.counts} == bag.counts


def test_a_released_run_resumes_if_all_that_it_noted_is_the_same_and_is_checked_in_full_from_then_on(tmp_path):
    run = RunFolder(shutil.copytree(RELEASED / "0.1.0-questions", tmp_path / "run"))
    now = run.manifest().model_copy(update={"contents": {"frames": "first"}})
    with pytest.raises(Refused, match="answers was blind, with m at http"):
        run.start_or_resume(now.model_copy(update={"authors": now.authors | {"answers": "blind, with m at OpenAI"}}))
    run.start_or_resume(now)
    assert "resuming could not check" in run.manifest().departures[-1] and len(read_run(run)) == 4
    with pytest.raises(Refused, match="frames was first, now other"):
        run.start_or_resume(now.model_copy(update={"contents": {"frames": "other"}}))
