"""An episode's timeline: its mission's events, its injected faults, and each time that the hand carried an object."""

from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from vla_core.images import decode_image, to_jpeg
from vla_eval.failures.evidence import read_traces
from vla_eval.failures.modes import carries
from vla_ros.convert import seconds
from vla_ros.spec_json import spec_from
from vla_runs.bag_reader import Bag

STEP_THUMBNAIL_PX = 240
MARKS_BY_KIND = {"fault": "failed", "retrying": "continue", "replanning": "continue", "regrasp": "continue"}


@dataclass
class TimelineEntry:
    """`kind` is that of a mission's event, or `fault`, `grasp` or `regrasp`."""

    time_s: float  # since the episode began, on the robot's clock
    kind: str
    message: str
    event: Any = None
    picture: str = ""  # JPEG in base64
    is_recovery: bool = False  # a step was completed after a fault in it, with no retry

    @property
    def mark(self) -> str:
        """Its style on the bar under the video; empty for an entry that has no mark."""
        if self.kind == "verdict" and self.event.verdict.verdict != "continue":
            return str(self.event.verdict.verdict)
        if self.kind == "step_ended" and self.event.verdict.verdict != "completed":
            return "failed"
        return MARKS_BY_KIND.get(self.kind, "")


def read_timeline(bag: Bag, start: Any) -> list[TimelineEntry]:
    timeline = sorted([*_events(bag, seconds(start.stamp)), *_grasps(bag, start)], key=lambda entry: entry.time_s)
    has_open_fault = False
    for entry in timeline:
        if entry.kind in ("fault", "step_started", "retrying"):
            has_open_fault = entry.kind == "fault"
        elif entry.kind == "step_ended":
            entry.is_recovery = has_open_fault and entry.event.verdict.verdict == "completed"
    return timeline


def _events(bag: Bag, start_time: float) -> Iterator[TimelineEntry]:
    images = {picture.header.frame_id: picture.data for picture in bag.messages("/mission_frames")}
    for event in bag.messages("/mission_events"):
        if event.kind == "model_called" and not event.calls[0].problem:
            continue
        frames = [images[name] for name in event.frames if name in images] if event.kind == "step_ended" else []
        picture = b64encode(to_jpeg(decode_image(bytes(frames[0])), STEP_THUMBNAIL_PX)).decode() if frames else ""
        yield TimelineEntry(max(0, seconds(event.stamp) - start_time), event.kind, event.message, event, picture)
    for fault in bag.messages("/injected_faults"):
        yield TimelineEntry(max(0, seconds(fault.stamp) - start_time), "fault", fault.message)


def _grasps(bag: Bag, start: Any) -> Iterator[TimelineEntry]:
    for trace in read_traces(bag.first("/episode_end")).values():
        for number, carry in enumerate(carries(trace)):
            period_s = spec_from(start.robot_spec).action_space.period
            held_s = (carry.last - carry.first) * period_s
            message = f"The hand took {trace.name}{' again' if number else ''}, and held it for {held_s:.1f} s."
            yield TimelineEntry(carry.first * period_s, "regrasp" if number else "grasp", message)
