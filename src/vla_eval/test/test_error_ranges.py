"""Wherever a rate is shown, so is the range that errors leave open."""

import pytest

from vla_core.cancellation import Cancellation
from vla_core.questions import Question
from vla_core.status import Fault
from vla_core.suite import EpisodeSetup
from vla_eval import verifier_grading
from vla_eval.metrics import detail_lines, headline
from vla_eval.questions import metrics as question_metrics
from vla_eval.questions.worker import QuestionWorker
from vla_eval.scoring import write_results
from vla_eval.sweeps.episode_runner import Job
from vla_eval.sweeps.sweep import Sweep
from vla_runs.run_folder import EpisodeRecord, MissionFacts, QuestionFacts, RunFolder


def records(outcomes, **fields):
    return [
        EpisodeRecord(id=f"{outcome}{number}", suite="suite", outcome=outcome, reason="", bag="", **fields)
        for number, outcome in enumerate(outcomes)
    ]


def test_the_summary_and_the_report_give_the_range_overall_and_for_each_task(tmp_path):
    summary = write_results(RunFolder(tmp_path), records(["success", "error"]) + records(["failure"] * 2, task=1))
    assert headline(summary).endswith("1 error, so between 25.0% and 50.0% of all")
    assert summary["success_range"] == [0.25, 0.5]
    assert [task.get("success_range") for task in summary["per_task"]] == [[0.5, 1.0], None]
    page = (tmp_path / "report.html").read_text()
    assert "between 25.0% and 50.0%" in page and "between 50.0% and 100.0%" in page


def test_an_error_whose_fault_is_unknown_widens_each_faults_range(tmp_path):
    counts = dict.fromkeys(("retries", "replans", "model_calls", "tokens", "model_seconds"), 0)
    slipped = MissionFacts(outcome="completed", claimed=True, faults=["slip"], **counts)
    summary = write_results(RunFolder(tmp_path), records(["success"], mission=slipped) + records(["error"]))
    assert "between 50.0% and 100.0%" in next(line for line in detail_lines(summary) if "slip" in line)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [({"llm_match": 50}, "between 37.5 and 62.5"), ({"accuracy": 1}, "between 75.0 and 100.0")],
)
def test_marks_have_the_range_overall_and_for_each_category(tmp_path, scores, expected):
    texts = dict.fromkeys(("id", "scene", "reference", "answer"), "")
    question = QuestionFacts(category="colour", cited=[], model_calls=0, tokens=0, **texts)
    summary = write_results(RunFolder(tmp_path), records(["success"] * 3 + ["error"], question=question, scores=scores))
    category, overall = question_metrics.question_lines(summary)
    assert expected in category and expected in overall
    assert (tmp_path / "report.html").read_text().count(expected) == 2


def test_a_question_that_got_no_answer_counts_in_its_category(tmp_path):
    class Unreachable:
        def ask(self, question, canceled):
            raise Fault("The model cannot be reached.")

    run, job = RunFolder(tmp_path), Job(EpisodeSetup("suite"), "What colour?", as_mission=False)
    questions = {job.id: Question("q", job.instruction, category="colour")}
    sweep = Sweep(run, Cancellation(), attempts=1)
    sweep.complete([job], [QuestionWorker(run, Unreachable(), None, questions, Cancellation())])
    assert write_results(run, list(sweep.records.values())).get("per_category") == {
        "colour": {"episodes": 1, "errors": 1}
    }


def test_a_verifiers_error_rate_has_the_range():
    case = {"kind": "on the rim", "instruction": "", "completion_mode": "single", "done": False, "frames": []}
    summary = verifier_grading.summarise_grades(
        [verifier_grading.GradedCase(**case), *[verifier_grading.GradedCase(**case, error="No reply.")] * 3]
    )
    shown = [line for line in verifier_grading.grade_lines(summary) if "rim" in line or line.startswith("False-done")]
    assert len(shown) == 3 and all("3 in error, so between 0.0% and 75.0%" in line for line in shown)
