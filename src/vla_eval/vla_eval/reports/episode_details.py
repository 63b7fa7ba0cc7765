"""What the report tells of one episode: its video, its timeline, its policy's calls and its planned motions."""

from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vla_core.images import to_jpeg
from vla_core.status import Fault
from vla_eval.reports.plan_plots import draw_motion
from vla_eval.reports.timeline import TimelineEntry, read_timeline
from vla_eval.reports.videos import is_filmed
from vla_ros.convert import scene_from, seconds
from vla_runs.bag_reader import Bag, open_bag
from vla_runs.motion_plans import MotionPlanArrays
from vla_runs.run_folder import EpisodeRecord, RunFolder
from vla_runs.video import poster, recorded_frames, write_video

LAST_PLOTTED_MOTIONS = 6  # of an episode, besides the last one before each failed step or verdict


@dataclass
class EpisodeDetail:
    """Images are JPEG in base64."""

    record: EpisodeRecord
    video: str = ""
    poster: str = ""
    duration_s: float = 0.0
    timeline: list[TimelineEntry] = field(default_factory=list)
    policy: dict[str, Any] = field(default_factory=dict)  # the first policy call, and statistics of all calls
    programs: list[Any] = field(default_factory=list)
    motions: list[tuple[str, str]] = field(default_factory=list)  # each plotted motion's caption and plot

    @property
    def is_empty(self) -> bool:
        return not (self.video or self.timeline or self.policy or self.programs)


def read_detail(run: RunFolder, record: EpisodeRecord) -> EpisodeDetail:
    detail = EpisodeDetail(record)
    video = run.video(record.id)
    with suppress(Fault), open_bag(run.bag(record.id)) as bag:  # its record already says what is wrong with it
        if start := bag.first("/episode_start"):
            detail.duration_s = bag.duration_s
            detail.timeline = read_timeline(bag, start)
            _add_policy(detail, bag)
            _add_plans(detail, bag, seconds(start.stamp))
        if not video.exists() and is_filmed(bag):
            write_video(video, recorded_frames(bag))
    if video.exists():
        detail.video = f"videos/{video.name}"
        detail.poster = b64encode(poster(video)).decode()
    return detail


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


def _add_plans(detail: EpisodeDetail, bag: Bag, start_time: float) -> None:
    detail.programs = list(bag.messages("/programs"))
    plans = list(bag.messages("/motion_plans"))
    scenes = (list(bag.messages("/scene")) or list(bag.messages("/perceived_scene"))) if plans else []
    if not scenes:
        return
    times = np.array([seconds(plan.stamp) - start_time for plan in plans])
    failures = [entry.time_s for entry in detail.timeline if entry.kind != "fault" and entry.mark == "failed"]
    before_failures = {int(np.count_nonzero(times < time_s)) - 1 for time_s in failures} - {-1}
    for index in sorted(before_failures | set(range(len(plans))[-LAST_PLOTTED_MOTIONS:])):
        plan = plans[index]
        nearest_scene = min(scenes, key=lambda scene: abs(seconds(scene.header.stamp) - seconds(plan.stamp)))
        plot = draw_motion(MotionPlanArrays.of(plan), scene_from(nearest_scene))
        caption = f"{index + 1} of {len(plans)}, at {times[index]:.0f} s: {plan.purpose}"
        detail.motions.append((caption, b64encode(to_jpeg(plot)).decode()))
