"""Verifier grading: error rates on labelled cases, for a single verdict and with confirmation."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pydantic import BaseModel

from vla_core.cancellation import Cancellation
from vla_core.config.files import write_atomically
from vla_core.images import to_jpeg
from vla_core.mission import LabelledCase, VerificationQuery, Verifier
from vla_core.models.client import ModelClient
from vla_core.status import BadSetup, Fault
from vla_eval.metrics import format_error_range, range_with_errors, wilson_interval
from vla_eval.sweeps.sweep import MAX_ERRORS_IN_A_ROW
from vla_runs.run_folder import RunFolder, json_line

DECISION_RULES = {"first": "one verdict", "confirmed": "with confirmation"}


class GradedCase(BaseModel):
    """One line of cases.jsonl: a labelled case and the verifier's verdicts on it."""

    kind: str
    instruction: str
    completion_mode: str
    done: bool  # the simulator's label
    frames: list[str]
    first: bool = False  # the verifier said `completed`
    confirmed: bool = False  # the verifier said so again on the later view
    reason: str = ""
    error: str = ""
    tokens: int = 0
    latency: float = 0.0


def grade(
    verifier: Verifier, model: ModelClient | None, cases: Iterable[LabelledCase], out: RunFolder, canceled: Cancellation
) -> Iterator[GradedCase]:
    errors_in_a_row = 0
    for number, case in enumerate(cases):
        canceled.check()
        frames = {
            f"frames/{number:04d}-{when}_{camera}.jpg": frame
            for when, view in (("baseline", case.before), ("current", case.now))
            for camera, frame in view.frames.items()
        }
        for name, frame in frames.items():
            write_atomically(out.path / name, to_jpeg(frame))
        step = case.step
        result = GradedCase(
            kind=case.kind,
            instruction=step.instruction,
            completion_mode=step.completion_mode,
            done=case.done,
            frames=list(frames),
        )
        try:
            verdict = verifier.judge(VerificationQuery("ended", step, case.before, case.now), canceled)
            result.first = verdict.verdict == "completed"
            result.reason = verdict.reason
            if result.first:
                query = VerificationQuery("confirming", step, case.before, case.later, previous=(case.now, verdict))
                second = verifier.judge(query, canceled)
                result.confirmed = second.verdict == "completed"
        except BadSetup:
            raise
        except Fault as fault:
            result.error = str(fault)
        calls = model.take_calls() if model else ()
        for call in calls:
            result.tokens += call.prompt_tokens + call.completion_tokens
            result.latency += call.latency
        with (out.path / "cases.jsonl").open("a", encoding="utf-8") as file:
            file.write(json_line(result))
        yield result
        errors_in_a_row = errors_in_a_row + 1 if result.error else 0
        if errors_in_a_row >= MAX_ERRORS_IN_A_ROW:
            raise Fault(f"Stopped after {errors_in_a_row} cases in a row ended in error. {result.error}")


def summarise_grades(results: Sequence[GradedCase]) -> dict[str, Any]:
    """The error rates by decision rule and by kind of case. Cases without a verdict are counted separately."""
    rates = {
        rule: {
            "false_done": _error_rate([case for case in results if not case.done], rule),
            "missed_done": _error_rate([case for case in results if case.done], rule),
        }
        for rule in DECISION_RULES
    }
    kinds = sorted({case.kind for case in results})
    return {
        "cases": len(results),
        "errors": sum(bool(result.error) for result in results),
        **rates,
        "per_kind": {kind: _error_rate([case for case in results if case.kind == kind], "confirmed") for kind in kinds},
        "tokens": sum(result.tokens for result in results),
        "latency": sum(result.latency for result in results),
    }


def _error_rate(cases: Sequence[GradedCase], rule: str) -> dict[str, Any]:
    judged = [case for case in cases if not case.error]
    wrong = sum(getattr(case, rule) != case.done for case in judged)
    rate = wrong / len(judged) if judged else None
    row = {"wrong": wrong, "of": len(judged), "rate": rate, "ci95": wilson_interval(wrong, len(judged))}
    if errors := len(cases) - len(judged):
        row |= {"errors": errors, "range": range_with_errors(wrong, len(judged), errors)}
    return row


def _errors_clause(row: dict[str, Any]) -> str:
    return f", {row['errors']} in error{format_error_range(row, 'range')}" if "errors" in row else ""


def grade_lines(summary: dict[str, Any]) -> Iterator[str]:
    for kind, row in summary["per_kind"].items():
        yield f"  {kind:16} {row['wrong']:3} of {row['of']:<3} wrong{_errors_clause(row)}"
    for rule, title in DECISION_RULES.items():
        for name, row in summary[rule].items():
            interval = " ({:.0%}; 95% interval {:.0%} to {:.0%})".format(row["rate"], *row["ci95"]) if row["of"] else ""
            label = name.replace("_", "-").capitalize()
            yield f"{label}, {title}: {row['wrong']} of {row['of']}{interval}{_errors_clause(row)}"
    yield f"{summary['errors']} errors, {summary['tokens']} tokens, {summary['latency']:.0f} s in the model."
