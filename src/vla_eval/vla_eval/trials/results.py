"""The results of trials: each policy's tally, their paired comparison, and the verifier beside the person."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from vla_eval.metrics import headline, tally
from vla_eval.paired_counts import PairedCounts
from vla_eval.summary import grouped
from vla_eval.trials.blinding import compared_policies
from vla_eval.trials.sheets import discarded_sheets
from vla_runs.run_folder import EpisodeRecord, RunFolder


def paired_trials(run: RunFolder, records: Sequence[EpisodeRecord]) -> list[tuple[EpisodeRecord, EpisodeRecord]]:
    """A's trial and B's, of each round that has both."""
    a, b = compared_policies(run.manifest())
    rounds = grouped(records, lambda record: (record.task, record.episode)).values()
    by_policy = ({record.trial.policy: record for record in trials if record.trial} for trials in rounds)
    return [(trials[a], trials[b]) for trials in by_policy if a in trials and b in trials]


def summarise_trials(run: RunFolder, records: Sequence[EpisodeRecord]) -> dict[str, Any]:
    manifest = run.manifest()
    assert manifest
    policies = compared_policies(manifest) or [manifest.settings["policy"]]
    by_policy = grouped(records, lambda record: record.trial.policy if record.trial else "")
    discarded = Counter((sheet.policy, sheet.verdict == "repeat") for sheet in discarded_sheets(run))
    summary: dict[str, Any] = {
        "per_policy": {
            policy: tally(by_policy.get(policy, []))
            | {"repeated_by_judge": discarded[policy, True], "repeated_after_fault": discarded[policy, False]}
            for policy in policies
        },
        "verifier": _verifier_agreement(records),
    }
    pairs = paired_trials(run, records) if len(policies) > 1 else []
    outcomes = [(a.outcome == "success", b.outcome == "success") for a, b in pairs if a.judge and b.judge]
    if outcomes:
        counts = PairedCounts.of(outcomes)
        statistics = {"difference": counts.difference, "ci95": counts.ci95, "p_value": counts.p_value}
        summary["comparison"] = {"pairs": counts.pairs, **vars(counts), **statistics}
    return summary


def _verifier_agreement(records: Sequence[EpisodeRecord]) -> dict[str, int]:
    """The person's verdict is taken to be the truth."""
    verdicts = Counter(
        (record.outcome, record.trial.verifier_verdict) for record in records if record.trial and record.judge
    )
    return {
        "agreed": verdicts["success", "success"] + verdicts["failure", "failure"],
        "false_successes": verdicts["failure", "success"],
        "false_failures": verdicts["success", "failure"],
        "no_verdict": verdicts["success", ""] + verdicts["failure", ""],
    }


def trial_lines(trials: dict[str, Any]) -> Iterator[str]:
    """For the terminal and the report."""
    per_policy = trials["per_policy"]
    for letter, (policy, row) in zip("AB", per_policy.items(), strict=False):
        if len(per_policy) > 1:
            yield f"{letter}, {policy}: {headline(row)}."
        if row["repeated_by_judge"] or row["repeated_after_fault"]:
            yield (
                f"Trials of {policy} that were run again: {row['repeated_by_judge']} at the judge's word, "
                f"and {row['repeated_after_fault']} after a fault."
            )
    if paired := trials.get("comparison"):
        low, high = paired["ci95"]
        yield (
            f"B - A over {paired['pairs']} rounds: {paired['difference']:+.1%} (95% interval {low:+.1%} to "
            f"{high:+.1%}). McNemar's exact test: p = {paired['p_value']:.2g}."
        )
    verifier = trials["verifier"]
    if compared := verifier["agreed"] + verifier["false_successes"] + verifier["false_failures"]:
        yield (
            f"The verifier agreed with the person in {verifier['agreed']} of {compared} trials. It passed "
            f"{verifier['false_successes']} that the person failed, and failed {verifier['false_failures']} "
            "that the person passed."
        )
    if verifier["no_verdict"]:
        yield f"No verifier gave a verdict on {verifier['no_verdict']} trials."
