"""An MCP server's connection to the graph."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage
from std_srvs.srv import SetBool

from vla_core.cancellation import Cancellation
from vla_core.config.files import write_atomically
from vla_core.mission import PlanStep
from vla_core.status import Ended, Status
from vla_interfaces.action import RunMission
from vla_interfaces.msg import MissionEvent
from vla_interfaces.srv import Approve
from vla_planner.mission import MissionOutcome
from vla_ros import convert, topics
from vla_ros.clients import BlockingActionClient, BlockingServiceClient, Check, wait_until
from vla_ros.remote_robot import ObservationClient
from vla_ros.runtime.node_process import status_of


class MissionHandle:
    """A mission that was sent from here, as its events and its result tell it."""

    def __init__(self, send: Callable[..., Any], on_event: Callable[["MissionHandle", MissionEvent], None]) -> None:
        self.events: list[MissionEvent] = []
        self.status: Status | None = None  # once it has ended
        self.outcome = ""
        self._canceled = Cancellation()
        self._changed = threading.Condition()
        self._on_event = on_event
        threading.Thread(target=self._run, args=(send,), daemon=True).start()

    @property
    def state(self) -> str:
        if self.status is None:
            return "running"
        if self.status.ok:
            return "completed"
        return "stopped" if self.outcome == MissionOutcome.STOPPED else "failed"

    @property
    def awaits_confirmation(self) -> bool:
        return self.status is None and [event.kind for event in self.events[-1:]] == ["awaiting_confirmation"]

    def of_kind(self, kind: str) -> list[MissionEvent]:
        return [event for event in self.events if event.kind == kind]

    def wait_for(self, kind: str = "") -> None:
        """Returns at such an event, or at the end."""
        self.wait_until(lambda: bool(self.of_kind(kind)))

    def wait_until(self, condition: Callable[[], bool], timeout_s: float | None = None) -> None:
        """Returns once an event has made the condition true, or at the end."""
        with self._changed:
            self._changed.wait_for(lambda: self.status or condition(), timeout_s)

    def snapshot(self) -> tuple[list[MissionEvent], str, Status | None]:
        """The events, the state and the status, all of one moment."""
        with self._changed:
            return list(self.events), self.state, self.status

    def stop(self) -> None:
        """Returns once the arm holds and the bag is closed."""
        self._canceled.set()
        self.wait_for()

    def _run(self, send: Callable[..., Any]) -> None:
        try:
            result = send(self._canceled, self._on_feedback)
            status = convert.status_from(result.status)
            outcome = result.outcome
        except Exception as error:
            status = status_of(error)
            outcome = ""
        with self._changed:
            self.outcome = outcome or MissionOutcome.of(status.code)
            self.status = status
            self._changed.notify_all()

    def _on_feedback(self, feedback: RunMission.Feedback) -> None:
        with self._changed:
            self.events.append(feedback.event)
            self._on_event(self, feedback.event)
            self._changed.notify_all()


class GraphClient:
    """The clients through which an MCP server observes the robot and runs one mission at a time."""

    def __init__(self, node: Node, check: Check, frames_folder: Path) -> None:
        """`check` raises if the graph has broken. Frames are saved in `frames_folder`, for clients that want paths."""
        self.node = node
        self.check = check
        self.mission: MissionHandle | None = None  # the latest
        self.lock = threading.Lock()  # round looking at it and starting another
        self.observer = ObservationClient(node, check)
        self.approve = BlockingServiceClient(node, Approve, "approve", check)
        self.frames_folder = frames_folder
        self._run = BlockingActionClient(node, RunMission, "run_mission", check)
        self._confirm = BlockingServiceClient(node, SetBool, "confirm", check)
        self._vocabulary = ""
        topics.VOCABULARY.subscribe(node, lambda message: setattr(self, "_vocabulary", message.data))
        self._frames = topics.MISSION_FRAMES.subscribe(node, self._save)

    @property
    def busy(self) -> bool:
        return self.mission is not None and self.mission.status is None

    def vocabulary(self) -> str:
        wait_until(lambda: bool(self._vocabulary), "The mission server", self.check)
        return self._vocabulary

    def start(
        self,
        goal: str,
        approval: str,
        plan: Sequence[PlanStep] = (),
        on_event: Callable[[MissionHandle, MissionEvent], None] = lambda *_: None,
    ) -> MissionHandle:
        def send(canceled: Cancellation, feedback: Callable[[Any], None]) -> Any:
            self._run.wait(canceled)
            wait_until(lambda: self._frames.get_publisher_count() > 0, "The mission server", self.check)
            steps = [convert.step_message(step) for step in plan]
            return self._run(canceled, feedback, goal=goal, approval=approval, plan=steps)

        self.mission = MissionHandle(send, on_event)
        return self.mission

    def stop(self) -> None:
        if self.mission:
            self.mission.stop()

    def confirm(self) -> dict[str, Any]:
        """Tell the arm that a person has hold of what it holds out, so that it lets go. Ask the person first."""
        if not (self.mission and self.mission.awaits_confirmation and self._confirm(data=True).success):
            raise Ended("Nothing is being held out.")
        return {"status": "confirmed"}

    def paths(self, event: MissionEvent) -> list[str]:
        """Topics have no order between them, so a picture may come just after its event."""
        files = [self.frames_folder / Path(name).name for name in event.frames]
        wait_until(lambda: all(file.exists() for file in files), "A frame of the mission", self.check)
        return [str(file) for file in files]

    def _save(self, picture: CompressedImage) -> None:
        write_atomically(self.frames_folder / Path(picture.header.frame_id).name, bytes(picture.data))
