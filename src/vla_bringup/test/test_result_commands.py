"""`score`, `compare`, `export` and the console's scoring, on runs of questions, which need no graph."""

import json
import shutil
from types import SimpleNamespace

import pytest

from vla_bringup.cli.arguments import parser
from vla_bringup.cli.commands import compare, console, export, score
from vla_core.questions import Question
from vla_core.status import Code, Refused, Status
from vla_core.suite import EpisodeSetup
from vla_interfaces.msg import Answer
from vla_runs.question_bags import AnswerScore, write_answer
from vla_runs.run_folder import Manifest, RunFolder

RIGHT = AnswerScore(True, {"llm_match": 100, "mark": 5})
WRONG = AnswerScore(False, {"llm_match": 0, "mark": 1})
BROKEN = AnswerScore(status=Status(Code.ERROR, "The judge hung."))


def answered(path, verdicts, **settings):
    run = RunFolder(path)
    run.start_or_resume(Manifest(settings={"suite": "openeqa", **settings}, departures=["it was short."]))
    for number, verdict in enumerate(verdicts):
        question = Question(f"q{number}", "What is it?", reference="a mug")
        setup = EpisodeSetup("openeqa", 0, number)
        write_answer(run.bag(f"openeqa-t00-e{number:03d}"), setup, question, Answer(text="A cup."), verdict)
    return run


def command(function, *words):
    return function(parser().parse_args([function.__name__, *map(str, words)]))


@pytest.mark.parametrize("form", ["actions", "mp4", "openeqa"])
def test_an_export_onto_another_is_refused(tmp_path, form):
    run = answered(tmp_path / "run", [RIGHT])
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "answers.json").write_text("earlier")
    with pytest.raises(Refused, match="not empty"):
        command(export.export, run.path, "--to", form, "--out", tmp_path / "out")
    assert (tmp_path / "out" / "answers.json").read_text() == "earlier"


def test_an_export_leaves_errors_out_and_says_so(tmp_path, capsys):
    run = answered(tmp_path / "run", [RIGHT, BROKEN])
    command(export.export, run.path, "--to", "openeqa", "--out", tmp_path / "out")
    assert [each["question_id"] for each in json.loads((tmp_path / "out" / "answers.json").read_text())] == ["q0"]
    assert "openeqa-t00-e001, which ended in error. The judge hung." in capsys.readouterr().out


def test_errors_do_not_make_a_run_the_better_one(tmp_path, capsys):
    a = answered(tmp_path / "a", [WRONG] * 6 + [RIGHT] * 6)
    b = answered(tmp_path / "b", [RIGHT] * 6 + [BROKEN] * 6)
    command(compare.compare, a.path, b.path)
    output = capsys.readouterr().out
    assert "B is better" not in output and "B - A is between +0.0% and +50.0%" in output


def test_a_run_is_better_if_it_is_so_however_the_errors_end(tmp_path, capsys):
    a = answered(tmp_path / "a", [WRONG] * 7)
    b = answered(tmp_path / "b", [RIGHT] * 6 + [BROKEN])
    command(compare.compare, a.path, b.path)
    assert "B is better" in capsys.readouterr().out


def test_a_comparison_names_a_setting_that_only_one_run_has(tmp_path, capsys):
    a = answered(tmp_path / "a", [RIGHT], max_frames=8)
    b = answered(tmp_path / "b", [RIGHT])
    command(compare.compare, a.path, b.path)
    assert "max_frames: 8 against (not set)" in capsys.readouterr().out


def test_score_brings_a_lost_manifest_back_from_the_bags(tmp_path):
    run = answered(tmp_path, [RIGHT])
    before = run.manifest()
    (tmp_path / "run.json").unlink()
    command(score.score, tmp_path)
    assert run.manifest() == before and "it was short." in (tmp_path / "report.html").read_text()


def score_as_the_console(run):
    with console.background_scoring(run, SimpleNamespace(state_cache=SimpleNamespace(post=dict))) as after_mission:
        after_mission()


def test_the_console_gives_a_bag_that_was_never_closed_an_error_line(tmp_path):
    run = answered(tmp_path, [RIGHT])
    run.bag("mission-1").mkdir()
    (run.bag("mission-1") / "mission-1.mcap").write_bytes(b"\x89MCAP0\r\n")
    score_as_the_console(run)
    assert {name: record.outcome for name, record in run.records().items()} == {
        "mission-1": "error",
        "openeqa-t00-e000": "success",
    }


def test_the_console_does_not_drop_a_result_whose_bag_is_gone(tmp_path):
    run = answered(tmp_path, [RIGHT, WRONG])
    score_as_the_console(run)
    shutil.rmtree(run.bag("openeqa-t00-e001"))
    with pytest.raises(Refused, match="bags are gone"):
        score_as_the_console(run)
    assert len(run.records()) == 2
