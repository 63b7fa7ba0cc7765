"""Question metrics: LLM-Match, EAC and accuracy, with their confidence intervals."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from vla_core.questions import WITHOUT_LOGPROBS_NOTE
from vla_eval.metrics import means_title, range_with_errors, tally, wilson_interval
from vla_runs.run_folder import EpisodeRecord

METRIC_TITLES = {
    "accuracy": "Accuracy",
    "llm_match": "LLM-Match",
    "eac": "EAC",
    "eac_ungrounded": "EAC without grounding",
    "eac_path": "EAC by path",
}


def _metrics(records: Sequence[EpisodeRecord], unassigned_errors: int = 0) -> dict[str, Any]:
    """Each metric's mean and interval. Errors are left out of the mean, and give a range, as in `tally`."""
    errors = sum(record.outcome == "error" for record in records) + unassigned_errors
    row: dict[str, Any] = {}
    for name in METRIC_TITLES:
        values = [record.scores[name] for record in records if name in record.scores and record.outcome != "error"]
        if not values:
            continue
        row[name] = float(np.mean(values))
        if name == "accuracy":
            row[f"{name}_ci95"] = wilson_interval(round(sum(values)), len(values))
            best = 1
        else:
            row[f"{name}_ci95"] = student_interval(values)
            best = 100
        if errors:
            row[f"{name}_range"] = range_with_errors(sum(values), len(values), errors, best)
    return row


def student_interval(values: list[float]) -> list[float]:
    """Student's 95% interval for the mean of scores from 0 to 100."""
    count = len(values)
    if count == 1:
        return [0.0, 100.0]
    mean = float(np.mean(values))
    half_width = stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / count**0.5
    return [float(max(0, mean - half_width)), float(min(100, mean + half_width))]


def summarise_questions(records: Sequence[EpisodeRecord]) -> dict[str, Any]:
    groups = defaultdict(list)
    for record in records:
        if record.question and record.question.category:
            groups[record.question.category].append(record)
    steps = [record.steps for record in records if record.outcome != "error"]
    unassigned_errors = sum(record.outcome == "error" and not record.question for record in records)
    per_category = {
        name: {"episodes": len(group), "errors": tally(group)["errors"], **_metrics(group, unassigned_errors)}
        for name, group in sorted(groups.items())
    }
    summary = {**_metrics(records), "mean_steps": float(np.mean(steps)) if steps else None}
    if count := sum(record.question.without_logprobs for record in records if record.question):
        summary["without_logprobs"] = count
    if count := sum(record.question.basis == "guessed" for record in records if record.question):
        summary["guessed"] = count
    return {**summary, "per_category": per_category}


def format_metrics(row: dict[str, Any]) -> Iterator[str]:
    for name, title in METRIC_TITLES.items():
        if name in row:
            scale, unit = (100, "%") if name == "accuracy" else (1, "")
            value, low, high = np.multiply([row[name], *row[f"{name}_ci95"]], scale)
            interval = f"95% interval {low:.1f} to {high:.1f}"
            if bounds := row.get(f"{name}_range"):
                interval += "; with the errors, between {:.1f} and {:.1f}".format(*np.multiply(bounds, scale))
            yield f"{title} {value:.1f}{unit} ({interval})"


def question_lines(summary: dict[str, Any]) -> Iterator[str]:
    for name, row in summary["per_category"].items():
        yield f"  {name}, {row['episodes']} questions: {next(format_metrics(row), 'no mark')}"
    answered = f"{summary['episodes'] - summary['errors']} answered, {summary['errors']} in error"
    yield "; ".join([*format_metrics(summary), answered]) + "."
    if count := summary.get("guessed"):
        yield f"{count} of the answers were guesses: nothing that was looked at showed them."
    if count := summary.get("without_logprobs"):
        yield f"In {count} of the questions: {WITHOUT_LOGPROBS_NOTE}"
    means = {
        name: value for name, value in summary.get("mean_scores", {}).items() if name not in (*METRIC_TITLES, "mark")
    }
    if summary["mean_steps"]:
        means = {"steps": summary["mean_steps"], **means}
        yield f"{means_title(summary)}: {', '.join(f'{name} {value:.3g}' for name, value in means.items())}."
