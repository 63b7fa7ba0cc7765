"""The back-end node: takes the place of the robot node and the skill, and unless told otherwise of the verifier."""

import json
import os
import time
from collections import Counter

from rclpy.node import Node
from std_msgs.msg import Header

from vla_core.status import Code, Ended, Fault, Refused, Status
from vla_interfaces import msg
from vla_interfaces.action import ExecuteSkill
from vla_interfaces.srv import Checkpoint, EndEpisode, Halt, Observe, ReportCounts, Settle, StartEpisode, Verify
from vla_planner.mcp.backend import COMMAND, SUITE
from vla_planner.mcp.backend.goal_check import goal_verdict
from vla_planner.mcp.backend.session import BackendSession
from vla_planner.mcp.backend.tasks import STATUS_POLL_S, BackendTasks
from vla_ros import convert, topics
from vla_ros.clients import wait_until
from vla_ros.counted_publisher import count_messages, is_recorded
from vla_ros.runtime.node_process import parameter, run_node, wall_timer
from vla_ros.servers import ActiveGoal, in_thread, serve, serve_action, serve_blocking, serve_stop

BACKEND_CAMERAS = ("main", "wrist")


class BackendNode(Node):
    """Serves the graph's interfaces with the tools of an MCP robot back end."""

    def __init__(self) -> None:
        self._session = BackendSession(json.loads(os.environ[COMMAND]))
        super().__init__("mcp_backend")
        self._tasks = tasks = BackendTasks(self._session)
        self._recorded = is_recorded(self)
        self._bag_id = ""  # empty between episodes
        self._episodes_opened = 0
        self._counts: Counter[str] = Counter()
        self._recorder = msg.RecorderStatus()
        self._start = topics.EPISODE_START.publisher(self)
        self._end = topics.EPISODE_END.publisher(self)
        topics.RECORDER_STATUS.subscribe(self, self._on_recorder_status)
        topics.HEARTBEAT.subscribe(self, lambda message: tasks.leases.heard(message.data))
        wall_timer(self, STATUS_POLL_S, tasks.expire_lease)
        serve_stop(self, tasks.stop, tasks.resume)
        serve_blocking(self, Halt, "halt", lambda request, _: tasks.dismiss(request.lease_owner))
        serve_blocking(self, Checkpoint, "checkpoint", lambda request, _: time.sleep(request.seconds))
        serve_blocking(self, Settle, "settle", self._settle)
        serve_blocking(self, Observe, "observe", self._observe)
        serve_blocking(self, StartEpisode, "start_episode", self._start_episode)
        serve_blocking(self, EndEpisode, "end_episode", self._end_episode)
        serve(self, ReportCounts, "report_counts", self._report_counts)
        if parameter(self, "verifies", True, "Whether the back end's own verifier serves `verify`."):
            serve_blocking(self, Verify, "verify", self._verify)
        serve_action(self, ExecuteSkill, "execute_skill", lambda goal: in_thread(self, lambda: self._execute(goal)))

    def destroy_node(self) -> None:
        self._tasks.close()
        super().destroy_node()

    def _execute(self, goal: ActiveGoal) -> Status:
        request = goal.request
        mode = request.completion_mode or "single"
        self._tasks.run(request.instruction, mode, request.lease_owner, request.timeout, goal.canceled)
        return Status()

    def _verify(self, request: Verify.Request, response: Verify.Response) -> None:
        if request.moment == request.GOAL:
            verdict = goal_verdict(request.step.instruction, [convert.step_from(step) for step in request.done])
        else:
            verdict = self._tasks.verdict(request.moment)
        response.verdict = convert.verdict_message(verdict)

    def _settle(self, request: Settle.Request, _: Settle.Response) -> None:
        self._tasks.require_free()
        time.sleep(request.seconds)

    def _observe(self, request: Observe.Request, response: Observe.Response) -> None:
        cameras = BACKEND_CAMERAS if request.all_cameras else request.cameras
        stamp = convert.stamp(time.time())
        response.observation.header.stamp = stamp
        response.open_episode = self._episodes_opened if self._bag_id else 0
        response.images = [
            convert.image_message(Header(stamp=stamp, frame_id=convert.optical_frame(camera)), pixels)
            for camera, pixels in (self._session.frames(cameras) if cameras else {}).items()
        ]

    def _start_episode(self, request: StartEpisode.Request, response: StartEpisode.Response) -> None:
        if self._bag_id:
            raise Ended("An episode is open.", Code.BUSY)
        if request.scored:
            raise Refused("No simulator stands behind an MCP back end to score an episode.")
        response.instruction = request.instruction
        self._recorder = msg.RecorderStatus()
        stamp = convert.stamp(time.time())
        self._start.publish(msg.EpisodeStart(stamp=stamp, id=request.id, suite=SUITE, instruction=request.instruction))
        self._await_recorder(request.id, msg.RecorderStatus.RECORDING)
        self._counts.clear()
        self._episodes_opened += 1
        self._bag_id = request.id

    def _report_counts(self, request: ReportCounts.Request, _: ReportCounts.Response) -> None:
        if request.episode == self._episodes_opened:
            self._counts.update({each.topic: each.count for each in request.counts})

    def _end_episode(self, request: EndEpisode.Request, _: EndEpisode.Response) -> None:
        bag_id = self._bag_id
        self._bag_id = ""
        if not bag_id:
            raise Refused("No episode is open.")
        stamp = convert.stamp(time.time())
        counts = count_messages(self._counts)
        self._end.publish(msg.EpisodeEnd(stamp=stamp, id=bag_id, status=request.outcome, counts=counts))
        self._await_recorder(bag_id, msg.RecorderStatus.CLOSED)

    def _on_recorder_status(self, status: msg.RecorderStatus) -> None:
        self._recorder = status

    def _await_recorder(self, bag_id: str, state: int) -> None:
        def has_state() -> bool:
            status = self._recorder
            if (status.id, status.state) == (bag_id, status.FAILED):
                raise Fault(status.message)
            return (status.id, status.state) == (bag_id, state) and self._end.get_subscription_count() > 0

        if self._recorded:
            wait_until(has_state, "The recorder's answer")


def main() -> None:
    run_node(BackendNode)


if __name__ == "__main__":
    main()
