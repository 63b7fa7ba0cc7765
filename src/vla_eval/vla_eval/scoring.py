"""From a run's bags to its records, summary and report."""

from typing import Any

from vla_core.status import Refused
from vla_eval.metrics import summarise
from vla_eval.outcomes import read_record
from vla_eval.questions import metrics as question_metrics
from vla_eval.questions import report as question_report
from vla_eval.report import write_report
from vla_runs.folder import EpisodeRecord, RunFolder


def read_run(run: RunFolder) -> list[EpisodeRecord]:
    ids = run.bag_ids()
    # An error's bag is moved away just before another attempt, so only those may be missing.
    lost = sorted({record.id for record in run.records().values() if record.outcome != "error"} - set(ids))
    if lost:
        raise Refused(
            f"episodes.jsonl lists {len(lost)} episodes whose bags are gone, such as {run.bag(lost[0])}. "
            "Put the bags back, or delete episodes.jsonl to go on without them."
        )
    return [read_record(run, bag_id) for bag_id in ids]


def publish(run: RunFolder, records: list[EpisodeRecord]) -> dict[str, Any]:
    manifest, summary = run.manifest(), summarise(records)
    asked = any(record.question for record in records)
    summary |= question_metrics.summarise(records) if asked else {}
    run.write_records(records)
    run.write_json("summary.json", summary)
    (question_report.write_report if asked else write_report)(run, manifest, records, summary)
    return summary
