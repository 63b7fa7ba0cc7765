"""Tells the bag, the goal's sender and RViz what a mission does."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any
from uuid import uuid4

import numpy as np
from std_msgs.msg import Header

from vla_core.mission import PlanStep, Verdict
from vla_core.status import Ended
from vla_interfaces.action import RunMission
from vla_interfaces.msg import MissionEvent, ModelCall
from vla_ros import convert
from vla_ros.counted_publisher import CountedPublisher
from vla_ros.remote_robot import ObservationClient
from vla_ros.servers import ActiveGoal
from vla_ros.visualization.text_markers import TextMarkers


class EventReporter:
    def __init__(
        self,
        eyes: ObservationClient,
        events: CountedPublisher,
        frames: CountedPublisher,
        shown: TextMarkers,
        goal: ActiveGoal,
        author: str,
    ) -> None:
        self.plan_id, self.step = "", 0
        self._eyes, self._events, self._frames, self._goal, self._author = eyes, events, frames, goal, author
        self._tag, self._pictures, self._step_began = uuid4().hex[:4], 0, 0.0
        self._shown, self._lock = shown, threading.Lock()

    def tell(
        self,
        kind: str,
        message: str,
        plan: Sequence[PlanStep] = (),
        verdict: Verdict | None = None,
        frames: Mapping[str, np.ndarray] | None = None,
        **facts: Any,
    ) -> None:
        # Asking the robot for the time costs far less than hearing every tick of /clock.
        with suppress(Ended):  # a robot that has gone: the last look's time will do
            self._eyes.view(cameras=())
        with self._lock:
            stamp = self._eyes.stamp
            event = MissionEvent(stamp=stamp, kind=kind, message=message, **facts)
            if kind == event.PLANNED:
                self.plan_id, event.author = f"p_{uuid4().hex[:8]}", event.author or self._author
            elif kind == event.STEP_STARTED:
                self.step, self._step_began = event.step, convert.seconds(stamp)
            elif kind == event.STEP_ENDED:
                event.duration = convert.seconds(stamp) - self._step_began
            event.plan_id, event.plan = self.plan_id, [convert.step_message(step) for step in plan]
            if verdict:
                event.verdict = convert.verdict_message(verdict)
            for camera, pixels in (frames or {}).items():
                self._pictures += 1
                occasion = f"step-{event.step}" if event.step else "plan"
                event.frames.append(name := f"{self._tag}-{self._pictures:03d}-{occasion}-{camera}.jpg")
                picture = convert.jpeg_message(Header(stamp=stamp, frame_id=name), pixels)
                self._frames.publish(picture, self._goal.result.counts)
            self._events.publish(event, self._goal.result.counts)
            self._goal.feedback(RunMission.Feedback(event=event))
            self._shown.show(event)

    def calls(self, calls: Sequence[ModelCall]) -> None:
        for call in calls:
            self.tell(MissionEvent.MODEL_CALLED, call.problem or f"{call.model} replied.", calls=[call])
