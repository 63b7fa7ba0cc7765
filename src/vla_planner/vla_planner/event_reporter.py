"""Mission events, for the bag, the goal's sender and RViz."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import numpy as np
from std_msgs.msg import Header

from vla_core.mission import PlanStep, Verdict
from vla_core.scene import Scene
from vla_core.status import Ended
from vla_interfaces.action import RunMission
from vla_interfaces.msg import MissionEvent, ModelCall
from vla_ros import convert, topics
from vla_ros.counted_publisher import CountedPublisher
from vla_ros.remote_robot import ObservationClient
from vla_ros.servers import ActiveGoal
from vla_ros.visualization.text_markers import TextMarkers


@dataclass
class EventReporter:
    """Stamps and publishes one mission's events, with their frames. Any thread may call it."""

    observer: ObservationClient
    publisher: CountedPublisher
    markers: TextMarkers
    goal: ActiveGoal
    author: str  # of the plans

    def __post_init__(self) -> None:
        self.plan_id = ""
        self.step = 0
        self._step_began_s = 0.0
        self._frame_prefix = uuid4().hex[:4]
        self._frames_sent = 0
        self._lock = threading.Lock()

    def report(
        self,
        kind: str,
        message: str,
        plan: Sequence[PlanStep] = (),
        verdict: Verdict | None = None,
        frames: Mapping[str, np.ndarray] | None = None,
        **fields: Any,
    ) -> None:
        # Asking the robot for the time costs far less than hearing every tick of /clock.
        with suppress(Ended):  # a robot that has gone: the last observation's time will do
            self.observer.view(cameras=())
        with self._lock:
            event = MissionEvent(stamp=self.observer.stamp, kind=kind, message=message, **fields)
            self._follow(event)
            event.plan_id = self.plan_id
            event.plan = [convert.step_message(step) for step in plan]
            if verdict:
                event.verdict = convert.verdict_message(verdict)
            for camera, pixels in (frames or {}).items():
                self._attach_frame(event, camera, pixels)
            self.publisher.publish(topics.MISSION_EVENTS, event)
            self.goal.feedback(RunMission.Feedback(event=event))
            self.markers.show(event)

    def new_plan_id(self) -> str:
        """For a plan, or a question about the goal, so that a late answer to an earlier one counts for nothing."""
        self.plan_id = f"p_{uuid4().hex[:8]}"
        return self.plan_id

    def report_scene(self, scene: Scene) -> None:
        """A perceived one. On hardware, the bag has no other record of where things ended."""
        header = Header(stamp=self.observer.stamp, frame_id=convert.WORLD_FRAME)
        with self._lock:
            self.publisher.publish(topics.PERCEIVED_SCENE, convert.scene_message(header, scene))

    def report_calls(self, calls: Sequence[ModelCall]) -> None:
        for call in calls:
            self.report(MissionEvent.MODEL_CALLED, call.problem or f"{call.model} replied.", calls=[call])

    def _follow(self, event: MissionEvent) -> None:
        """Notes the plan and the step in force, and fills in the event's author or duration."""
        if event.kind == event.PLANNED:
            self.new_plan_id()
            event.author = event.author or self.author
        elif event.kind == event.STEP_STARTED:
            self.step = event.step
            self._step_began_s = convert.seconds(event.stamp)
        elif event.kind == event.STEP_ENDED:
            event.duration = convert.seconds(event.stamp) - self._step_began_s

    def _attach_frame(self, event: MissionEvent, camera: str, pixels: np.ndarray) -> None:
        self._frames_sent += 1
        occasion = f"step-{event.step}" if event.step else "plan"
        name = f"{self._frame_prefix}-{self._frames_sent:03d}-{occasion}-{camera}.jpg"
        event.frames.append(name)
        self.publisher.publish(
            topics.MISSION_FRAMES, convert.jpeg_message(Header(stamp=event.stamp, frame_id=name), pixels)
        )
