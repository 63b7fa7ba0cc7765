"""Success rates, their confidence intervals, and the lines that report them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from math import sqrt
from statistics import fmean
from typing import Any

from scipy.special import ndtri

from vla_runs.run_folder import EpisodeRecord

Z95 = float(ndtri(0.975))


def wilson_interval(count: int, trials: int) -> list[float] | None:
    """Wilson's 95% score interval. It is written out, since importing scipy.stats takes longer than a short mission."""
    if not trials:
        return None
    rate = count / trials
    denominator = 2 * (trials + Z95**2)
    centre = (2 * trials * rate + Z95**2) / denominator
    half_width = Z95 / denominator * sqrt(4 * trials * rate * (1 - rate) + Z95**2)
    low = centre - half_width if count else 0.0
    high = centre + half_width if count < trials else 1.0
    return [low, high]


def range_with_errors(total: float, judged: int, errors: int, best: float = 1.0) -> list[float]:
    """The mean if every error had scored nothing, and if each had scored `best`. `total` is the sum over `judged`."""
    return [total / (judged + errors), (total + best * errors) / (judged + errors)]


def format_error_range(row: dict[str, Any], key: str = "success_range") -> str:
    """The clause that follows a count of errors, and gives the range that they leave open."""
    return ", so between {:.1%} and {:.1%} of all".format(*row[key]) if key in row else ""


def tally(records: Sequence[EpisodeRecord], unassigned_errors: int = 0) -> dict[str, Any]:
    """Outcome counts and the success rate. The rate is over the judged episodes; errors are reported separately.

    `unassigned_errors` counts further errors that may belong to this group.
    """
    outcomes = Counter(record.outcome for record in records)
    successes = outcomes["success"]
    judged = successes + outcomes["failure"]
    row: dict[str, Any] = {
        "episodes": len(records),
        "successes": successes,
        "failures": outcomes["failure"],
        "errors": outcomes["error"],
        "success_rate": successes / judged if judged else None,
        "ci95": wilson_interval(successes, judged),
    }
    if errors := outcomes["error"] + unassigned_errors:
        row["success_range"] = range_with_errors(successes, judged, errors)
    if at_any_step := sum(bool(record.first_success) for record in records if record.outcome != "error"):
        row["successes_at_any_step"] = at_any_step
    if means := _mean_scores(records):
        row["mean_scores"] = means
    return row


def _mean_scores(records: Sequence[EpisodeRecord]) -> dict[str, float]:
    all_scores = [record.scores for record in records if record.outcome != "error"]
    names = dict.fromkeys(name for scores in all_scores for name in scores)
    return {name: fmean(scores[name] for scores in all_scores if name in scores) for name in names}


def summarise(records: Sequence[EpisodeRecord]) -> dict[str, Any]:
    """The contents of summary.json."""
    tasks = defaultdict(list)
    for record in records:
        # Missions with the user's own goals share a task index, so the goal tells them apart.
        goal = record.instruction if record.id.startswith("mission-") else ""
        tasks[record.task, goal].append(record)
    per_task = [
        {"task": task, "instruction": _task_instruction(group), **tally(group)}
        for (task, _), group in sorted(tasks.items())
    ]
    return {**tally(records), "per_task": per_task, **_mission_totals(records)}


def _task_instruction(records: Sequence[EpisodeRecord]) -> str:
    """The first instruction in alphabetical order, and a count of the other wordings."""
    first, *others = sorted({record.instruction for record in records} - {""}) or [""]
    return f"{first} (and {len(others)} more)" if others else first


def _mission_totals(records: Sequence[EpisodeRecord]) -> dict[str, Any]:
    missions = [(record, record.mission) for record in records if record.mission]
    if not missions:
        return {}
    judged = [(record.outcome, facts.claimed) for record, facts in missions if record.judge == "simulator"]
    kinds = sorted({kind for _, facts in missions for kind in facts.faults})
    unassigned_errors = sum(
        record.outcome == "error" and not (record.mission and record.mission.faults) for record in records
    )
    totals = ("retries", "replans", "model_calls", "tokens", "model_seconds")
    return {
        "missions": {
            "false_claims": judged.count(("failure", True)) if judged else None,
            **{name: sum(getattr(facts, name) for _, facts in missions) for name in totals},
            "per_fault": {
                kind: tally([record for record, facts in missions if kind in facts.faults], unassigned_errors)
                for kind in kinds
            },
        }
    }


def means_title(summary: dict[str, Any]) -> str:
    """The label of the mean scores. They are unbounded, so no range can be given for the errors."""
    return f"Means, without the {summary['errors']} in error" if summary["errors"] else "Means"


def detail_lines(summary: dict[str, Any]) -> Iterator[str]:
    """The lines below the headline: mean scores and mission totals."""
    if means := summary.get("mean_scores"):
        yield f"{means_title(summary)}: {', '.join(f'{name} {value:.4g}' for name, value in means.items())}."
    missions = summary.get("missions")
    if not missions:
        return
    if missions["false_claims"] is not None:
        yield f"Successes claimed that the simulator denies: {missions['false_claims']}."
    yield f"Retries: {missions['retries']}. Replans: {missions['replans']}."
    for kind, row in missions["per_fault"].items():
        yield f"With the fault {kind}: {headline(row)}."
    if missions["model_calls"]:
        yield "Model calls: {model_calls}, with {tokens} tokens, in {model_seconds:.0f} s.".format(**missions)


def headline(counts: dict[str, Any]) -> str:
    judged = counts["successes"] + counts["failures"]
    errors = counts["errors"]
    text = f"{counts['successes']} of {judged} succeeded"
    if judged:
        text += " ({:.1%}; 95% interval {:.1%} to {:.1%})".format(counts["success_rate"], *counts["ci95"])
    if counts.get("successes_at_any_step", 0) > counts["successes"]:
        text += f", {counts['successes_at_any_step']} at some step"
    return f"{text}, {errors} {'error' if errors == 1 else 'errors'}{format_error_range(counts)}"
