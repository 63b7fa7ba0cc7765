"""How often a verifier is wrong on labelled cases, by a single verdict and with confirmation."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pydantic import BaseModel

from vla_core.cancellation import Cancellation
from vla_core.config.files import write_whole
from vla_core.images import to_jpeg
from vla_core.mission import LabelledCase, VerificationQuery, Verifier
from vla_core.models.client import ModelClient
from vla_core.status import BadSetup, Fault
from vla_eval.metrics import open_range, range_words, wilson
from vla_eval.sweeps.sweep import MAX_ERRORS_IN_A_ROW
from vla_runs.run_folder import RunFolder, json_line

RULES = {"first": "one verdict", "confirmed": "with confirmation"}


class Graded(BaseModel):
    kind: str
    instruction: str
    completion_mode: str
    done: bool  # the simulator's label
    frames: list[str]
    first: bool = False  # the verifier said `completed`
    confirmed: bool = False  # and again at the second look
    reason: str = ""
    error: str = ""
    tokens: int = 0
    latency: float = 0.0


def grade(
    verifier: Verifier, model: ModelClient | None, cases: Iterable[LabelledCase], out: RunFolder, canceled: Cancellation
) -> Iterator[Graded]:
    errors = 0
    for number, case in enumerate(cases):
        canceled.check()
        pictures = {
            f"frames/{number:04d}-{when}_{camera}.jpg": frame
            for when, view in (("baseline", case.before), ("current", case.now))
            for camera, frame in view.frames.items()
        }
        for name, frame in pictures.items():
            write_whole(out.path / name, to_jpeg(frame))
        step = case.step
        result = Graded(
            kind=case.kind,
            instruction=step.instruction,
            completion_mode=step.completion_mode,
            done=case.done,
            frames=list(pictures),
        )
        try:
            verdict = verifier.judge(VerificationQuery("ended", step, case.before, case.now), canceled)
            result.first, result.reason = verdict.verdict == "completed", verdict.reason
            if result.first:
                second = verifier.judge(VerificationQuery("confirming", step, case.before, case.later), canceled)
                result.confirmed = second.verdict == "completed"
        except BadSetup:
            raise
        except Fault as fault:
            result.error = str(fault)
        for call in model.take_calls() if model else ():
            result.tokens += call.prompt_tokens + call.completion_tokens
            result.latency += call.latency
        with (out.path / "cases.jsonl").open("a", encoding="utf-8") as file:
            file.write(json_line(result))
        yield result
        errors = errors + 1 if result.error else 0
        if errors >= MAX_ERRORS_IN_A_ROW:
            raise Fault(f"Stopped after {errors} cases in a row ended in error. {result.error}")


def summarise(results: Sequence[Graded]) -> dict[str, Any]:
    """A case without a verdict is counted beside the rates."""

    def wrong(cases: Sequence[Graded], rule: str) -> dict[str, Any]:
        judged = [case for case in cases if not case.error]
        count = sum(getattr(case, rule) != case.done for case in judged)
        rate = count / len(judged) if judged else None
        row = {"wrong": count, "of": len(judged), "rate": rate, "ci95": wilson(count, len(judged))}
        errors = len(cases) - len(judged)
        return row | {"errors": errors, "range": open_range(count, len(judged), errors)} if errors else row

    rates = {
        rule: {
            "false_done": wrong([case for case in results if not case.done], rule),
            "missed_done": wrong([case for case in results if case.done], rule),
        }
        for rule in RULES
    }
    kinds = sorted({case.kind for case in results})
    return {
        "cases": len(results),
        "errors": sum(bool(result.error) for result in results),
        **rates,
        "per_kind": {kind: wrong([case for case in results if case.kind == kind], "confirmed") for kind in kinds},
        "tokens": sum(result.tokens for result in results),
        "latency": sum(result.latency for result in results),
    }


def _errors(row: dict[str, Any]) -> str:
    return f", {row['errors']} in error{range_words(row, 'range')}" if "errors" in row else ""


def lines(summary: dict[str, Any]) -> Iterator[str]:
    for kind, row in summary["per_kind"].items():
        yield f"  {kind:16} {row['wrong']:3} of {row['of']:<3} wrong{_errors(row)}"
    for rule, words in RULES.items():
        for name, row in summary[rule].items():
            spread = " ({:.0%}; 95% interval {:.0%} to {:.0%})".format(row["rate"], *row["ci95"]) if row["of"] else ""
            yield f"{name.replace('_', '-').capitalize()}, {words}: {row['wrong']} of {row['of']}{spread}{_errors(row)}"
    yield f"{summary['errors']} errors, {summary['tokens']} tokens, {summary['latency']:.0f} s in the model."
