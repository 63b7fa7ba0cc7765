"""The HTML report of a run: one page that opens offline, with its videos in a folder beside it."""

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

from vla_core.images import decode_image, to_jpeg
from vla_core.status import Fault
from vla_eval.metrics import detail_lines, format_error_range, headline
from vla_eval.reports.plan_plots import draw_motion
from vla_eval.reports.videos import example_episodes
from vla_ros.convert import scene_from, seconds
from vla_runs.bag_reader import Bag, open_bag
from vla_runs.motion_plans import MotionPlanArrays
from vla_runs.run_folder import EpisodeRecord, Manifest, RunFolder
from vla_runs.video import MAIN_CAMERA_TOPIC, poster, recorded_frames, write_video

STEP_THUMBNAIL_PX = 240
MAX_PLOTTED_MOTIONS = 6  # for one episode
MAX_DETAILED_EPISODES = 60  # besides those whose videos were rendered on request


@dataclass
class EpisodeDetail:
    """What the report shows of one episode, besides its record. Images are JPEG in base64."""

    record: EpisodeRecord
    video: str = ""
    poster: str = ""
    timeline: list[dict[str, Any]] = field(default_factory=list)  # a mission's events and faults, in order
    policy: dict[str, Any] = field(default_factory=dict)  # the first policy call, and statistics of all calls
    programs: list[Any] = field(default_factory=list)
    motions: list[tuple[str, str]] = field(default_factory=list)  # each planned motion's purpose and plot


def write_report(
    run: RunFolder, manifest: Manifest | None, records: Sequence[EpisodeRecord], summary: dict[str, Any]
) -> None:
    reasons = defaultdict(list)
    for record in records:
        if record.outcome != "success":  # reasons that differ only in their numbers are one reason
            reasons[record.outcome, re.sub(r"\d+", "", record.reason)].append(record)
    successes_last = sorted(example_episodes(records, each=1), key=lambda record: record.outcome == "success")
    chosen = {record.id for record in successes_last[:MAX_DETAILED_EPISODES]}
    chosen |= {video.stem for video in run.path.glob("videos/*.mp4")}
    details = [_read_detail(run, record) for record in records if record.id in chosen]
    page = render_template(
        "report.html.j2",
        manifest=manifest,
        records=records,
        summary=summary,
        headline=headline(summary),
        format_error_range=format_error_range,
        detail_lines=list(detail_lines(summary)),
        reasons=sorted(reasons.values(), key=lambda group: -len(group)),
        details=[detail for detail in details if detail.video or detail.timeline or detail.policy or detail.programs],
    )
    run.write("report.html", page)


def render_template(template: str, **values: Any) -> str:
    environment = Environment(loader=PackageLoader("vla_eval"), autoescape=True, undefined=StrictUndefined)
    return environment.get_template(template).render(**values)


def _read_detail(run: RunFolder, record: EpisodeRecord) -> EpisodeDetail:
    detail = EpisodeDetail(record)
    video = run.video(record.id)
    with suppress(Fault), open_bag(run.bag(record.id)) as bag:  # its record already says what is wrong with it
        _add_mission(detail, bag)
        _add_policy(detail, bag)
        _add_plans(detail, bag)
        if bag.counts.get(MAIN_CAMERA_TOPIC) and not video.exists():
            write_video(video, recorded_frames(bag))
    if video.exists():
        detail.video = f"videos/{video.name}"
        detail.poster = b64encode(poster(video)).decode()
    return detail


def _add_mission(detail: EpisodeDetail, bag: Bag) -> None:
    start = bag.first("/episode_start")
    start_time = seconds(start.stamp) if start else 0.0
    images = {picture.header.frame_id: picture.data for picture in bag.messages("/mission_frames")}
    entries = [(event.stamp, event.kind, event) for event in bag.messages("/mission_events")]
    entries += [(fault.stamp, "fault", fault) for fault in bag.messages("/injected_faults")]
    for stamp, kind, event in sorted(entries, key=lambda entry: seconds(entry[0])):
        if kind == "model_called" and not event.calls[0].problem:
            continue
        frames = [images[name] for name in event.frames if name in images] if kind == "step_ended" else []
        picture = b64encode(to_jpeg(decode_image(bytes(frames[0])), STEP_THUMBNAIL_PX)).decode() if frames else ""
        detail.timeline.append(
            {"time": max(0, seconds(stamp) - start_time), "kind": kind, "event": event, "picture": picture}
        )


def _add_policy(detail: EpisodeDetail, bag: Bag) -> None:
    if calls := list(bag.messages("/policy_calls")):
        first = calls[0]
        detail.policy = {
            "calls": len(calls),
            "latency": float(np.median([call.latency for call in calls])),
            "held": sum(getattr(call, "held", 0) for call in calls[1:]),  # a bag of an earlier release lacks it
            "first": first,
            "images": {image.header.frame_id: b64encode(image.data).decode() for image in first.images},
            "actions": first.actions.reshape(-1, first.action_size),
        }


def _add_plans(detail: EpisodeDetail, bag: Bag) -> None:
    detail.programs = list(bag.messages("/programs"))
    plans = list(islice(bag.messages("/motion_plans"), MAX_PLOTTED_MOTIONS))
    if not plans:
        return
    scenes = list(bag.messages("/scene")) or list(bag.messages("/perceived_scene"))
    if not scenes:
        return
    for plan in plans:
        nearest_scene = min(scenes, key=lambda scene: abs(seconds(scene.header.stamp) - seconds(plan.stamp)))
        plot = draw_motion(MotionPlanArrays.of(plan), scene_from(nearest_scene))
        detail.motions.append((plan.purpose, b64encode(to_jpeg(plot)).decode()))
