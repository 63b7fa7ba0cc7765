"""Success rates and their intervals."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from scipy.stats import binomtest

from vla_runs.folder import EpisodeRecord


def tally(records: Sequence[EpisodeRecord]) -> dict[str, Any]:
    """Errors stand beside the rate, which is over the episodes that ran to a verdict. The interval is Wilson's."""
    counts = Counter(record.outcome for record in records)
    judged = counts["success"] + counts["failure"]
    interval = binomtest(counts["success"], judged).proportion_ci(method="wilson") if judged else None
    return {
        "episodes": len(records),
        "successes": counts["success"],
        "failures": counts["failure"],
        "errors": counts["error"],
        "success_rate": counts["success"] / judged if judged else None,
        "ci95": [float(interval.low), float(interval.high)] if interval else None,
    }


def summarise(records: Sequence[EpisodeRecord]) -> dict[str, Any]:
    tasks = defaultdict(list)
    for record in records:
        # Missions with goals of the user's own share a task index.
        tasks[record.task, record.instruction if record.id.startswith("mission-") else ""].append(record)
    per_task = [
        {"task": task, "instruction": max(record.instruction for record in group), **tally(group)}
        for (task, _), group in sorted(tasks.items())
    ]
    return {**tally(records), "per_task": per_task}


def headline(tallied: dict[str, Any]) -> str:
    judged, errors = tallied["successes"] + tallied["failures"], tallied["errors"]
    text = f"{tallied['successes']} of {judged} succeeded"
    if judged:
        text += " ({:.1%}; 95% interval {:.1%} to {:.1%})".format(tallied["success_rate"], *tallied["ci95"])
    return f"{text}, {errors} {'error' if errors == 1 else 'errors'}"
