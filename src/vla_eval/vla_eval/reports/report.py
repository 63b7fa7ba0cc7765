"""The HTML report of a run: one page that opens offline and runs no script, with its videos in a folder beside it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from vla_eval import metrics
from vla_eval.failures.modes import MEANINGS, FailureMode
from vla_eval.reports.episode_details import read_detail
from vla_eval.reports.videos import example_episodes
from vla_eval.summary import grouped, task_key
from vla_eval.trials.results import trial_lines
from vla_runs.run_folder import EpisodeRecord, Manifest, RunFolder

MAX_DETAILED_EPISODES = 60  # besides those whose videos were rendered on request


@dataclass(frozen=True)
class Group:
    """A line of the report that opens onto its episodes."""

    title: str
    records: list[EpisodeRecord]
    tally: dict[str, Any]


def write_report(
    run: RunFolder, manifest: Manifest | None, records: Sequence[EpisodeRecord], summary: dict[str, Any]
) -> None:
    successes_last = sorted(example_episodes(records, each=1), key=lambda record: record.outcome == "success")
    chosen = {record.id for record in successes_last[:MAX_DETAILED_EPISODES]}
    chosen |= {video.stem for video in run.path.glob("videos/*.mp4")}
    chosen |= {record.id for record in records[:MAX_DETAILED_EPISODES] if record.trial}
    details = [read_detail(run, record) for record in records if record.id in chosen]
    page = render_template(
        "report.html.j2",
        manifest=manifest,
        records=records,
        summary=summary,
        metrics=metrics,
        trial_lines=trial_lines,
        reasons=_by_reason(records),
        suites=_by_suite(records, summary),
        details={detail.record.id: detail for detail in details if not detail.is_empty},
    )
    run.write("report.html", page)


def render_template(template: str, **values: Any) -> str:
    environment = Environment(loader=PackageLoader("vla_eval"), autoescape=True, undefined=StrictUndefined)
    return environment.get_template(template).render(**values)


def _by_reason(records: Sequence[EpisodeRecord]) -> list[Group]:
    """By failure mode, or else by reason. Reasons that differ only in their numbers are one reason."""

    def key(record: EpisodeRecord) -> tuple[str, str]:
        return record.outcome, record.failure or re.sub(r"\d+", "", record.reason)

    def title(record: EpisodeRecord) -> str:
        if not record.failure:
            return record.reason
        return f"{metrics.mode_title(record.failure).capitalize()}: {MEANINGS[FailureMode(record.failure)]}"

    groups = grouped((record for record in records if record.outcome != "success"), key).values()
    return [Group(title(group[0]), group, {}) for group in sorted(groups, key=lambda group: -len(group))]


def _by_suite(records: Sequence[EpisodeRecord], summary: dict[str, Any]) -> dict[str, list[Group]]:
    """Each suite's categories, or if it has none, its tasks. The only suite of a run has the empty name."""
    if "per_suite" not in summary:
        return {"": list(_groups(records, summary, summary["per_task"]))}
    by_suite = grouped(records, lambda record: record.suite)
    return {
        suite: list(_groups(by_suite.get(suite, []), row, [t for t in summary["per_task"] if t["suite"] == suite]))
        for suite, row in summary["per_suite"].items()
    }


def _groups(records: Sequence[EpisodeRecord], suite: dict[str, Any], tasks: list[dict[str, Any]]) -> Iterator[Group]:
    if "per_category" in suite:
        by_category = grouped(records, lambda record: record.category)
        for name, row in suite["per_category"].items():
            yield Group(name, by_category.get(name, []), row)
    else:
        for row, (_, group) in zip(tasks, sorted(grouped(records, task_key).items()), strict=True):
            yield Group(f"{row['task']}. {row['instruction']}", group, row)
