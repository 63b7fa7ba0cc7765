"""report.html: one page that opens offline, with its videos in a folder beside it."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from vla_core.status import Fault
from vla_eval.metrics import headline
from vla_runs.folder import EpisodeRecord, Manifest, RunFolder
from vla_runs.reading import open_bag
from vla_runs.video import MAIN_CAMERA, recorded_frames, write_video

DETAILED = 200  # episodes whose bags are opened for the page: the first of each task, then those that went wrong


@dataclass
class Detail:
    record: EpisodeRecord
    video: str = ""
    author: str = ""
    ending: str = ""
    steps: list[dict[str, Any]] = field(default_factory=list)  # the plan, each step with its verdicts


def write_report(
    run: RunFolder, manifest: Manifest | None, records: Sequence[EpisodeRecord], summary: dict[str, Any]
) -> None:
    reasons = defaultdict(list)
    for record in records:
        if record.outcome != "success":
            reasons[record.outcome, record.reason].append(record)
    firsts = {record.task: record.id for record in reversed(records)}.values()
    chosen = sorted(records, key=lambda record: (record.id not in firsts, record.outcome == "success"))[:DETAILED]
    details = [_detail(run, record) for record in sorted(chosen, key=lambda record: record.id)]
    pages = Environment(loader=PackageLoader("vla_eval"), autoescape=True, undefined=StrictUndefined)
    page = pages.get_template("report.html.j2").render(
        manifest=manifest,
        records=records,
        summary=summary,
        headline=headline(summary),
        reasons=sorted(reasons.items(), key=lambda entry: -len(entry[1])),
        details=[detail for detail in details if detail.video or detail.steps],
    )
    run.write("report.html", page)


def _detail(run: RunFolder, record: EpisodeRecord) -> Detail:
    detail = Detail(record)
    with suppress(Fault), open_bag(run.bag(record.id)) as bag:  # its record already says what is wrong with it
        began = _seconds(start.stamp) if (start := bag.first("/episode_start")) else 0.0
        for event in bag.messages("/mission_events"):
            if event.kind == "planned":
                detail.author, detail.steps = event.author, [{"plan": step, "verdicts": []} for step in event.plan]
            elif event.kind == "verdict" and event.step <= len(detail.steps):
                detail.steps[event.step - 1]["verdicts"].append((max(0, _seconds(event.stamp) - began), event.verdict))
            elif event.kind == "finished":
                detail.ending = event.message
        if bag.counts.get(MAIN_CAMERA):
            video = run.path / "videos" / f"{record.id}.mp4"
            if not video.exists():
                write_video(video, recorded_frames(bag))
            detail.video = f"videos/{record.id}"
    return detail


def _seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec / 1e9)
