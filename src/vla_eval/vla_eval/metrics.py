"""Success rates and their intervals."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from math import sqrt
from statistics import fmean
from typing import Any

from scipy.special import ndtri

from vla_runs.run_folder import EpisodeRecord

Z95 = float(ndtri(0.975))


def wilson(count: int, trials: int) -> list[float] | None:
    """Written out, since importing scipy.stats takes longer than a short mission."""
    if not trials:
        return None
    rate, scale = count / trials, 2 * (trials + Z95**2)
    middle, half = (2 * trials * rate + Z95**2) / scale, Z95 / scale * sqrt(4 * trials * rate * (1 - rate) + Z95**2)
    return [middle - half if count else 0.0, middle + half if count < trials else 1.0]


def open_range(total: float, judged: int, errors: int, best: float = 1.0) -> list[float]:
    """The mean if every error had scored nothing, and if each had scored `best`. `total` is the sum over `judged`."""
    return [total / (judged + errors), (total + best * errors) / (judged + errors)]


def range_words(row: dict[str, Any], key: str = "success_range") -> str:
    """To follow a count of errors."""
    return ", so between {:.1%} and {:.1%} of all".format(*row[key]) if key in row else ""


def tally(records: Sequence[EpisodeRecord], unassigned: int = 0) -> dict[str, Any]:
    """Errors stand beside the rate, which is over the episodes that ran to a verdict.

    `unassigned` counts further errors that may belong to this group.
    """
    counts = Counter(record.outcome for record in records)
    judged = counts["success"] + counts["failure"]
    errors = counts["error"] + unassigned
    at_any_step = sum(bool(record.first_success) for record in records if record.outcome != "error")
    return {
        "episodes": len(records),
        "successes": counts["success"],
        "failures": counts["failure"],
        "errors": counts["error"],
        "success_rate": counts["success"] / judged if judged else None,
        "ci95": wilson(counts["success"], judged),
        **({"success_range": open_range(counts["success"], judged, errors)} if errors else {}),
        **({"successes_at_any_step": at_any_step} if at_any_step else {}),
        **({"mean_scores": means} if (means := _mean_scores(records)) else {}),
    }


def _mean_scores(records: Sequence[EpisodeRecord]) -> dict[str, float]:
    given = [record.scores for record in records if record.outcome != "error"]
    names = dict.fromkeys(name for scores in given for name in scores)
    return {name: fmean(scores[name] for scores in given if name in scores) for name in names}


def summarise(records: Sequence[EpisodeRecord]) -> dict[str, Any]:
    tasks = defaultdict(list)
    for record in records:
        # Missions with goals of the user's own share a task index.
        tasks[record.task, record.instruction if record.id.startswith("mission-") else ""].append(record)
    per_task = [
        {"task": task, "instruction": _wording(group), **tally(group)} for (task, _), group in sorted(tasks.items())
    ]
    return {**tally(records), "per_task": per_task, **_missions(records)}


def _wording(records: Sequence[EpisodeRecord]) -> str:
    """Some tasks word each episode differently."""
    first, *others = sorted({record.instruction for record in records} - {""}) or [""]
    return f"{first} (and {len(others)} more)" if others else first


def _missions(records: Sequence[EpisodeRecord]) -> dict[str, Any]:
    missions = [(record, record.mission) for record in records if record.mission]
    if not missions:
        return {}
    judged = [(record.outcome, facts.claimed) for record, facts in missions if record.judge == "simulator"]
    kinds = sorted({kind for _, facts in missions for kind in facts.faults})
    unassigned = sum(record.outcome == "error" and not (record.mission and record.mission.faults) for record in records)
    totals = ("retries", "replans", "model_calls", "tokens", "model_seconds")
    return {
        "missions": {
            "false_claims": judged.count(("failure", True)) if judged else None,
            **{name: sum(getattr(facts, name) for _, facts in missions) for name in totals},
            "per_fault": {
                kind: tally([record for record, facts in missions if kind in facts.faults], unassigned)
                for kind in kinds
            },
        }
    }


def means_title(summary: dict[str, Any]) -> str:
    """These scores have no bounds, so errors leave no range to give."""
    return f"Means, without the {summary['errors']} in error" if summary["errors"] else "Means"


def further_lines(summary: dict[str, Any]) -> Iterator[str]:
    if means := summary.get("mean_scores"):
        yield f"{means_title(summary)}: {', '.join(f'{name} {value:.4g}' for name, value in means.items())}."
    if not (missions := summary.get("missions")):
        return
    if missions["false_claims"] is not None:
        yield f"Successes claimed that the simulator denies: {missions['false_claims']}."
    yield f"Retries: {missions['retries']}. Replans: {missions['replans']}."
    for kind, row in missions["per_fault"].items():
        yield f"With the fault {kind}: {headline(row)}."
    if missions["model_calls"]:
        yield "Model calls: {model_calls}, with {tokens} tokens, in {model_seconds:.0f} s.".format(**missions)


def headline(tallied: dict[str, Any]) -> str:
    judged, errors = tallied["successes"] + tallied["failures"], tallied["errors"]
    text = f"{tallied['successes']} of {judged} succeeded"
    if judged:
        text += " ({:.1%}; 95% interval {:.1%} to {:.1%})".format(tallied["success_rate"], *tallied["ci95"])
    if tallied.get("successes_at_any_step", 0) > tallied["successes"]:
        text += f", {tallied['successes_at_any_step']} at some step"
    return f"{text}, {errors} {'error' if errors == 1 else 'errors'}{range_words(tallied)}"
