"""report.html: one page that opens offline, with its videos in a folder beside it."""

import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from vla_core.images import from_file, to_jpeg
from vla_core.status import Fault
from vla_eval.metrics import further_lines, headline, range_words
from vla_eval.reports.plan_plots import draw_motion
from vla_eval.reports.videos import examples
from vla_ros.convert import scene_from, seconds
from vla_runs.bag_reader import Bag, open_bag
from vla_runs.motion_plans import MotionPlanArrays
from vla_runs.run_folder import EpisodeRecord, Manifest, RunFolder
from vla_runs.video import MAIN_CAMERA, poster, recorded_frames, write_video

THUMBNAIL = 240  # pixels
MAX_MOTIONS = 6  # drawn for an episode
MAX_DETAILED = 60  # episodes whose bags are opened for the page, besides those filmed on request


@dataclass
class Detail:
    record: EpisodeRecord
    video: str = ""
    poster: str = ""
    story: list[dict[str, Any]] = field(default_factory=list)  # a mission's events and faults, in order
    policy: dict[str, Any] = field(default_factory=dict)  # its first call, and figures over all
    programs: list[Any] = field(default_factory=list)
    motions: list[tuple[str, str]] = field(default_factory=list)  # what each was for, and its picture


def write_report(
    run: RunFolder, manifest: Manifest | None, records: Sequence[EpisodeRecord], summary: dict[str, Any]
) -> None:
    reasons = defaultdict(list)
    for record in records:
        if record.outcome != "success":  # reasons that differ only in their numbers are one reason
            reasons[record.outcome, re.sub(r"\d+", "", record.reason)].append(record)
    shown = sorted(examples(records, each=1), key=lambda record: record.outcome == "success")[:MAX_DETAILED]
    chosen = {record.id for record in shown} | {video.stem for video in run.path.glob("videos/*.mp4")}
    details = [_detail(run, record) for record in records if record.id in chosen]
    page = render(
        "report.html.j2",
        manifest=manifest,
        records=records,
        summary=summary,
        headline=headline(summary),
        range_words=range_words,
        further_lines=list(further_lines(summary)),
        reasons=sorted(reasons.values(), key=lambda group: -len(group)),
        details=[detail for detail in details if detail.video or detail.story or detail.policy or detail.programs],
    )
    run.write("report.html", page)


def render(template: str, **values: Any) -> str:
    pages = Environment(loader=PackageLoader("vla_eval"), autoescape=True, undefined=StrictUndefined)
    return pages.get_template(template).render(**values)


def _detail(run: RunFolder, record: EpisodeRecord) -> Detail:
    detail, video = Detail(record), run.video(record.id)
    with suppress(Fault), open_bag(run.bag(record.id)) as bag:  # its record already says what is wrong with it
        _add_mission(detail, bag)
        _add_policy(detail, bag)
        _add_plans(detail, bag)
        if bag.counts.get(MAIN_CAMERA) and not video.exists():
            write_video(video, recorded_frames(bag))
    if video.exists():
        detail.video, detail.poster = f"videos/{video.name}", b64encode(poster(video)).decode()
    return detail


def _add_mission(detail: Detail, bag: Bag) -> None:
    began = seconds(start.stamp) if (start := bag.first("/episode_start")) else 0.0
    pictures = {picture.header.frame_id: picture.data for picture in bag.messages("/mission_frames")}
    timed = [(event.stamp, event.kind, event) for event in bag.messages("/mission_events")]
    timed += [(fault.stamp, "fault", fault) for fault in bag.messages("/injected_faults")]
    for stamp, kind, event in sorted(timed, key=lambda entry: seconds(entry[0])):
        if kind == "model_called" and not event.calls[0].problem:
            continue
        frames = [pictures[name] for name in event.frames if name in pictures] if kind == "step_ended" else []
        picture = b64encode(to_jpeg(from_file(bytes(frames[0])), THUMBNAIL)).decode() if frames else ""
        detail.story.append({"time": max(0, seconds(stamp) - began), "kind": kind, "event": event, "picture": picture})


def _add_policy(detail: Detail, bag: Bag) -> None:
    if calls := list(bag.messages("/policy_calls")):
        first = calls[0]
        detail.policy = {
            "calls": len(calls),
            "latency": float(np.median([call.latency for call in calls])),
            "held": sum(getattr(call, "held", 0) for call in calls[1:]),  # a bag holds the fields of its release
            "first": first,
            "images": {image.header.frame_id: b64encode(image.data).decode() for image in first.images},
            "actions": first.actions.reshape(-1, first.action_size),
        }


def _add_plans(detail: Detail, bag: Bag) -> None:
    detail.programs = list(bag.messages("/programs"))
    if plans := list(islice(bag.messages("/motion_plans"), MAX_MOTIONS)):
        scenes = list(bag.messages("/scene")) or list(bag.messages("/perceived_scene"))
        for plan in plans if scenes else ():
            seen = min(scenes, key=lambda scene: abs(seconds(scene.header.stamp) - seconds(plan.stamp)))
            picture = draw_motion(MotionPlanArrays.of(plan), scene_from(seen))
            detail.motions.append((plan.purpose, b64encode(to_jpeg(picture)).decode()))
