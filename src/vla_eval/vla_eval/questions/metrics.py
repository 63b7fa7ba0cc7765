"""LLM-Match, EAC and accuracy, with their intervals."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from vla_eval.metrics import means_title, open_range, tally, wilson
from vla_runs.run_folder import EpisodeRecord

TITLES = {
    "accuracy": "Accuracy",
    "llm_match": "LLM-Match",
    "eac": "EAC",
    "eac_ungrounded": "EAC without grounding",
    "eac_path": "EAC by path",
}


def marks(records: Sequence[EpisodeRecord], unassigned: int = 0) -> dict[str, Any]:
    """Errors stand beside them, as in `tally`. Marks from 0 to 100 get Student's interval, and accuracy Wilson's."""
    errors = sum(record.outcome == "error" for record in records) + unassigned
    found: dict[str, Any] = {}
    for name in TITLES:
        if values := [record.scores[name] for record in records if name in record.scores and record.outcome != "error"]:
            mean, count = float(np.mean(values)), len(values)
            half = stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / count**0.5 if count > 1 else 100.0
            spread = [float(max(0, mean - half)), float(min(100, mean + half))]
            found |= {name: mean, f"{name}_ci95": wilson(round(sum(values)), count) if name == "accuracy" else spread}
            if errors:
                found[f"{name}_range"] = open_range(sum(values), count, errors, 1 if name == "accuracy" else 100)
    return found


def summarise(records: Sequence[EpisodeRecord]) -> dict[str, Any]:
    groups = defaultdict(list)
    for record in records:
        if record.question and record.question.category:
            groups[record.question.category].append(record)
    steps = [record.steps for record in records if record.outcome != "error"]
    unassigned = sum(record.outcome == "error" and not record.question for record in records)
    per_category = {
        name: {"episodes": len(group), "errors": tally(group)["errors"], **marks(group, unassigned)}
        for name, group in sorted(groups.items())
    }
    return {**marks(records), "mean_steps": float(np.mean(steps)) if steps else None, "per_category": per_category}


def worded(row: dict[str, Any]) -> Iterator[str]:
    for name, title in TITLES.items():
        if name in row:
            scale, unit = (100, "%") if name == "accuracy" else (1, "")
            value, low, high = np.multiply([row[name], *row[f"{name}_ci95"]], scale)
            spread = f"95% interval {low:.1f} to {high:.1f}"
            if bounds := row.get(f"{name}_range"):
                spread += "; with the errors, between {:.1f} and {:.1f}".format(*np.multiply(bounds, scale))
            yield f"{title} {value:.1f}{unit} ({spread})"


def lines(summary: dict[str, Any]) -> Iterator[str]:
    for name, row in summary["per_category"].items():
        yield f"  {name}, {row['episodes']} questions: {next(worded(row), 'no mark')}"
    answered = f"{summary['episodes'] - summary['errors']} answered, {summary['errors']} in error"
    yield "; ".join([*worded(summary), answered]) + "."
    means = {name: value for name, value in summary.get("mean_scores", {}).items() if name not in (*TITLES, "mark")}
    if summary["mean_steps"]:
        means = {"steps": summary["mean_steps"], **means}
        yield f"{means_title(summary)}: {', '.join(f'{name} {value:.3g}' for name, value in means.items())}."
