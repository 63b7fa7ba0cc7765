"""`released/` holds a short run as each release wrote it. They are never written again."""

import json
import shutil
from pathlib import Path

import pytest

from vla_eval.scoring import publish, read_run
from vla_runs.folder import RunFolder
from vla_runs.reading import open_bag


@pytest.mark.parametrize("stored", sorted(Path(__file__).with_name("released").iterdir()), ids=lambda path: path.name)
def test_a_released_run_opens_whole_and_scores_as_it_did(stored, tmp_path):
    run = RunFolder(shutil.copytree(stored, tmp_path / "run"))
    publish(run, records := read_run(run))
    assert records == list(RunFolder(stored).records().values()) and records[0].mission
    assert json.loads((run.path / "summary.json").read_text()) == json.loads((stored / "summary.json").read_text())
    assert run.manifest().format_version == 1 and (run.path / "report.html").is_file()
    with open_bag(run.bag(records[0].id)) as bag:
        assert {topic: len(list(bag.messages(topic))) for topic in bag.counts} == bag.counts
