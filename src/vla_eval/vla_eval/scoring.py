"""From a run's bags to its records, summary and report."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from vla_core.status import Fault, Refused
from vla_eval.metrics import summarise
from vla_eval.outcomes import read_record
from vla_eval.questions import metrics as question_metrics
from vla_eval.questions import report as question_report
from vla_eval.reports.report import write_report
from vla_runs.bag_reader import open_bag
from vla_runs.membership import carried_manifest
from vla_runs.run_folder import EpisodeRecord, RunFolder


def read_run(run: RunFolder) -> list[EpisodeRecord]:
    return with_stored(run, [read_record(run, bag_id) for bag_id in run.bag_ids()])


def read_begun(run: RunFolder) -> list[EpisodeRecord]:
    """As `read_run`, for a run that may have no result yet."""
    stored = list(run.records().values())
    begun = any(run.path.glob("bags/*")) or any(record.outcome != "error" for record in stored)
    return read_run(run) if begun else stored


def with_stored(run: RunFolder, from_bags: Iterable[EpisodeRecord]) -> list[EpisodeRecord]:
    """Never less than episodes.jsonl holds: a result that its bag no longer gives is refused, and an error stays."""
    records = {record.id: record for record in from_bags}
    gone, damaged = [], []
    for stored in run.records().values():
        found = records.get(stored.id)
        if stored.outcome == "error":
            if found is None or not found.suite:  # its bag is gone, or does not open
                records[stored.id] = stored
        elif found is None:
            gone.append(stored.id)
        elif found.outcome == "error":
            damaged.append(found)
    advice = "Put the bags back, or delete their lines from episodes.jsonl to go on without those results."
    if gone:
        raise Refused(
            f"episodes.jsonl lists {len(gone)} episodes whose bags are gone, such as {run.bag(gone[0])}. {advice}"
        )
    if damaged:
        raise Refused(
            f"episodes.jsonl lists {len(damaged)} episodes whose bags no longer give their results, such as "
            f"{run.bag(damaged[0].id)} ({damaged[0].reason}). {advice}"
        )
    return sorted(records.values(), key=lambda record: record.id)


def restore_manifest(run: RunFolder) -> None:
    """A lost run.json comes back from the first bag that carries it."""
    for bag_id in run.bag_ids():
        if run.manifest():
            return
        with suppress(Fault), open_bag(run.bag(bag_id)) as bag:
            if carried := carried_manifest(bag):
                run.write_manifest(carried)


def publish(run: RunFolder, records: list[EpisodeRecord]) -> dict[str, Any]:
    records = with_stored(run, records)
    manifest = run.manifest()
    summary = summarise(records)
    asked = any(record.question for record in records)
    summary |= question_metrics.summarise(records) if asked else {}
    run.write_records(records)
    run.write_json("summary.json", summary)
    (question_report.write_report if asked else write_report)(run, manifest, records, summary)
    return summary
