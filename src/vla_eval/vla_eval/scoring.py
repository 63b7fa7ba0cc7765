"""Run scoring: from a run's bags to its episodes.jsonl, summary.json and report.html."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from vla_core.status import Fault, Refused
from vla_eval.outcomes import read_record
from vla_eval.questions import metrics as question_metrics
from vla_eval.questions import report as question_report
from vla_eval.reports.report import write_report
from vla_eval.summary import summarise
from vla_eval.trials.blinding import is_blinded, is_judged_by_person, unblind
from vla_eval.trials.results import summarise_trials
from vla_runs.bag_identity import embedded_manifest
from vla_runs.bag_reader import open_bag
from vla_runs.merging import merged_manifest
from vla_runs.run_folder import EpisodeRecord, RunFolder


def read_run(run: RunFolder) -> list[EpisodeRecord]:
    return _merge_with_stored(run, [read_record(run, bag_id) for bag_id in run.bag_ids()])


def read_run_so_far(run: RunFolder) -> list[EpisodeRecord]:
    """Like `read_run`, but accepts a run that has no bag and no result yet."""
    stored = list(run.records().values())
    has_results = any(run.path.glob("bags/*")) or any(record.outcome != "error" for record in stored)
    return read_run(run) if has_results else stored


def _merge_with_stored(run: RunFolder, from_bags: Iterable[EpisodeRecord]) -> list[EpisodeRecord]:
    """Check the bags' records against episodes.jsonl, so that no stored record is lost.

    A stored result whose bag is missing or damaged raises `Refused`. A stored error is kept.
    """
    records = {record.id: record for record in from_bags}
    missing = []
    damaged = []
    for stored in run.records().values():
        from_bag = records.get(stored.id)
        if stored.outcome == "error":
            if from_bag is None or not from_bag.suite:  # its bag is gone, or does not open
                records[stored.id] = stored
        elif from_bag is None:
            missing.append(stored.id)
        elif from_bag.outcome == "error":
            damaged.append(from_bag)
    advice = "Put the bags back, or delete their lines from episodes.jsonl to go on without those results."
    if missing:
        raise Refused(
            f"episodes.jsonl lists {len(missing)} episodes whose bags are gone, such as {run.bag(missing[0])}. {advice}"
        )
    if damaged:
        raise Refused(
            f"episodes.jsonl lists {len(damaged)} episodes whose bags no longer give their results, such as "
            f"{run.bag(damaged[0].id)} ({damaged[0].reason}). {advice}"
        )
    return sorted(records.values(), key=lambda record: record.id)


def restore_manifest(run: RunFolder) -> None:
    """Restore a lost run.json from the bags, which embed it as it was before or after any merging and growth."""
    if run.manifest():
        return
    stages = {}
    for bag_id in run.bag_ids():
        with suppress(Fault), open_bag(run.bag(bag_id)) as bag:
            if embedded := embedded_manifest(bag):
                stages[embedded.run_id, embedded.expected_episodes] = embedded
    shards = {manifest.shard.index: manifest for manifest in stages.values() if manifest.shard}
    candidates = list(stages.values())
    if len(shards) > 1:
        candidates.append(merged_manifest(list(shards.values())))
    if candidates:
        run.write_manifest(max(candidates, key=lambda manifest: manifest.expected_episodes))


def unblinded(run: RunFolder, records: list[EpisodeRecord], early: bool = False) -> list[EpisodeRecord]:
    """The records with their policies, if the run hid them. Raises `Refused` while it must go on hiding them."""
    if not is_blinded(run.manifest()):
        return records
    unblind(run, sum(bool(record.judge) for record in records), early)
    return read_run(run)


def write_results(run: RunFolder, records: list[EpisodeRecord]) -> dict[str, Any]:
    """Write episodes.jsonl, summary.json and report.html, and return the summary."""
    records = _merge_with_stored(run, records)
    manifest = run.manifest()
    summary = summarise(records, manifest)
    if is_judged_by_person(manifest):
        summary["trials"] = summarise_trials(run, records)
    has_questions = any(record.question for record in records)
    if has_questions:
        summary |= question_metrics.summarise_questions(records)
    run.write_records(records)
    run.write_json("summary.json", summary)
    if has_questions:
        question_report.write_question_report(run, manifest, records, summary)
    else:
        write_report(run, manifest, records, summary)
    return summary
