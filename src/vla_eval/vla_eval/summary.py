"""The run summary, summary.json: tallies of the whole run, and by suite, seed, category and task."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from statistics import stdev
from typing import Any, TypeVar

from vla_eval.metrics import mean_of_rates, tally
from vla_runs.manifest import Manifest
from vla_runs.run_folder import EpisodeRecord

KeyT = TypeVar("KeyT", bound=Hashable)


def grouped(records: Iterable[EpisodeRecord], key: Callable[[EpisodeRecord], KeyT]) -> dict[KeyT, list[EpisodeRecord]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return dict(groups)


def task_key(record: EpisodeRecord) -> tuple[str, int, str]:
    """Missions with the user's own goals share a task index, so the goal tells them apart."""
    return record.suite, record.task, record.instruction if record.id.startswith("mission-") else ""


def summarise(records: Sequence[EpisodeRecord], manifest: Manifest | None = None) -> dict[str, Any]:
    manifest = manifest or Manifest(settings={})
    summary = _several_suites(records, manifest) if manifest.suites else _one_suite(records, manifest)
    summary["per_task"] = [
        {
            **({"suite": suite} if manifest.suites else {}),
            "task": task,
            "instruction": _task_instruction(group),
            **tally(group),
        }
        for (suite, task, _), group in sorted(grouped(records, task_key).items())
    ]
    return summary | _mission_totals(records)


def _several_suites(records: Sequence[EpisodeRecord], manifest: Manifest) -> dict[str, Any]:
    groups = grouped(records, lambda record: record.suite)
    per_suite = {suite: _one_suite(groups.get(suite, []), part) for suite, part in manifest.by_suite.items()}
    rows = per_suite.values()
    summary = tally(records) | {"per_suite": per_suite}
    if all(row["ci95"] for row in rows):
        rate, interval = mean_of_rates([row["success_rate"] for row in rows], [row["ci95"] for row in rows])
        summary["mean_over_suites"] = {"rate": rate, "ci95": interval}
    if not_run := sum(row.get("not_run", 0) for row in rows):
        summary["not_run"] = not_run
    return summary


def _one_suite(records: Sequence[EpisodeRecord], manifest: Manifest) -> dict[str, Any]:
    summary = tally(records)
    if manifest.not_run:
        summary["not_run"] = sum(manifest.not_run.values())
    if len(manifest.seeds) > 1:
        by_seed = grouped(records, lambda record: record.seed)
        summary["per_seed"] = {str(seed): tally(group) for seed, group in sorted(by_seed.items())}
        rates = [row["success_rate"] for row in summary["per_seed"].values() if row["ci95"]]
        if len(rates) > 1:
            summary["seed_sd"] = stdev(rates)
    by_category = grouped(records, lambda record: record.category)
    unassigned_errors = sum(record.outcome == "error" for record in by_category.get("", []))
    if categories := sorted({*by_category, *manifest.not_run} - {""}):
        summary["per_category"] = {
            name: tally(by_category.get(name, []), unassigned_errors) | {"not_run": manifest.not_run.get(name, 0)}
            for name in categories
        }
    return summary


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
