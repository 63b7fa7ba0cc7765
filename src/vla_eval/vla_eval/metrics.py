"""Success rates, their confidence intervals, and the lines that report them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import hypot, sqrt
from statistics import fmean
from typing import Any

from vla_runs.run_folder import NOT_RUN_FILE, EpisodeRecord

Z95 = 1.959963984540054  # the normal distribution's 97.5% quantile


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
    if stopped := sum(record.shown_outcome == "stopped" for record in records):
        row["stopped"] = stopped  # of the errors
    if at_any_step := sum(bool(record.first_success) for record in records if record.outcome != "error"):
        row["successes_at_any_step"] = at_any_step
    if in_hand := sum(bool(record.in_hand) for record in records):
        row["successes_in_hand"] = in_hand
    if modes := Counter(record.failure for record in records if record.failure):
        row["failure_modes"] = dict(modes.most_common())
    if unsound := sum(bool(record.start_problems) for record in records):
        row["unsound_starts"] = unsound
        row["sound_starts"] = tally([record for record in records if not record.start_problems])
    if means := _mean_scores(records):
        row["mean_scores"] = means
    return row


def _mean_scores(records: Sequence[EpisodeRecord]) -> dict[str, float]:
    all_scores = [record.scores for record in records if record.outcome != "error"]
    names = dict.fromkeys(name for scores in all_scores for name in scores)
    return {name: fmean(scores[name] for scores in all_scores if name in scores) for name in names}


def mean_of_rates(rates: Sequence[float], intervals: Sequence[Sequence[float]]) -> tuple[float, list[float]]:
    """The unweighted mean of independent rates, with Newcombe's square-and-add interval from theirs."""
    mean = fmean(rates)
    below = hypot(*(rate - low for rate, (low, _) in zip(rates, intervals, strict=True)))
    above = hypot(*(high - rate for rate, (_, high) in zip(rates, intervals, strict=True)))
    return mean, [mean - below / len(rates), mean + above / len(rates)]


def means_title(summary: dict[str, Any]) -> str:
    """The label of the mean scores. They are unbounded, so no range can be given for the errors."""
    return f"Means, without the {summary['errors']} in error" if summary["errors"] else "Means"


def detail_lines(summary: dict[str, Any]) -> Iterator[str]:
    """The lines below the headline: flags, failure modes, mean scores and mission totals."""
    if suites := summary.get("mean_over_suites"):
        yield "Mean over the suites: {:.1%} (95% interval {:.1%} to {:.1%}).".format(suites["rate"], *suites["ci95"])
    if "seed_sd" in summary:
        yield f"{seed_spread(summary)}."
    if count := summary.get("not_run"):
        yield f"Tasks not run, and in no score: {count}. {NOT_RUN_FILE} names each, with the reason."
    if count := summary.get("unsound_starts"):
        yield f"Starts that were not as their task says: {count}. Without them, {headline(summary['sound_starts'])}."
    if count := summary.get("successes_in_hand"):
        yield f"Successes with the object still in the hand: {count} of {summary['successes']}."
    if modes := summary.get("failure_modes"):
        yield f"Failures: {', '.join(f'{count} {mode_title(mode)}' for mode, count in modes.items())}."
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


def group_line(row: dict[str, Any]) -> str:
    """The headline of a task or a category, with the count of its tasks that were not run."""
    parts = [headline(row)] if row["episodes"] else []
    if row.get("not_run"):
        parts.append(f"{row['not_run']} not run")
    return "; ".join(parts)


def mode_title(failure_mode: str) -> str:
    return failure_mode.replace("_", " ")


def seed_spread(row: dict[str, Any]) -> str:
    rates = {seed: each["success_rate"] for seed, each in row["per_seed"].items() if each["ci95"]}
    listed = ", ".join(f"{rate:.1%} with {seed}" for seed, rate in rates.items())
    return f"By seed: {listed}; standard deviation {100 * row['seed_sd']:.1f} points"


def headline(counts: dict[str, Any]) -> str:
    judged = counts["successes"] + counts["failures"]
    errors = counts["errors"] - counts.get("stopped", 0)
    text = f"{counts['successes']} of {judged} succeeded"
    if len(counts.get("trials", {}).get("per_policy", ())) > 1:
        text = f"Both policies together: {text}"
    if judged:
        text += " ({:.1%}; 95% interval {:.1%} to {:.1%})".format(counts["success_rate"], *counts["ci95"])
    if counts.get("successes_at_any_step", 0) > counts["successes"]:
        text += f", {counts['successes_at_any_step']} at some step"
    if "stopped" in counts:
        text += f", {counts['stopped']} stopped"
    return f"{text}, {errors} {'error' if errors == 1 else 'errors'}{format_error_range(counts)}"
