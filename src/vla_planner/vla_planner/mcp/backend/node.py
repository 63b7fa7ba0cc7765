"""Takes the place of the robot node and the skill, and unless told otherwise of the verifier."""

import json
import os
import time

from rclpy.node import Node
from std_msgs.msg import Header

from vla_core.status import Code, Ended, Fault, Refused, Status
from vla_interfaces import msg
from vla_interfaces.action import ExecuteSkill
from vla_interfaces.srv import Checkpoint, EndEpisode, Halt, Observe, Settle, StartEpisode, Verify
from vla_planner.mcp.backend import COMMAND, SUITE
from vla_planner.mcp.backend.goal_check import goal_verdict
from vla_planner.mcp.backend.session import BackendSession
from vla_planner.mcp.backend.tasks import WATCH, BackendTasks
from vla_ros import convert, topics
from vla_ros.clients import wait_until
from vla_ros.counted_publisher import is_recorded
from vla_ros.runtime.node_process import parameter, run_node, wall_timer
from vla_ros.servers import ActiveGoal, in_thread, serve_action, serve_blocking, serve_stop

CAMERAS = ("main", "wrist")


class BackendNode(Node):
    def __init__(self) -> None:
        self._session = BackendSession(json.loads(os.environ[COMMAND]))
        super().__init__("mcp_backend")
        self._tasks = tasks = BackendTasks(self._session)
        self._recorded, self._episode, self._recorder = is_recorded(self), "", msg.RecorderStatus()
        self._start, self._end = topics.EPISODE_START.publisher(self), topics.EPISODE_END.publisher(self)
        topics.RECORDER_STATUS.subscribe(self, lambda status: setattr(self, "_recorder", status))
        topics.HEARTBEAT.subscribe(self, lambda message: tasks.leases.heard(message.data))
        wall_timer(self, WATCH, tasks.watch)
        serve_stop(self, tasks.stop, tasks.resume)
        serve_blocking(self, Halt, "halt", lambda request, _: tasks.dismiss(request.lease_owner))
        serve_blocking(self, Checkpoint, "checkpoint", lambda request, _: time.sleep(request.seconds))
        serve_blocking(self, Settle, "settle", self._settle)
        serve_blocking(self, Observe, "observe", self._observe)
        serve_blocking(self, StartEpisode, "start_episode", self._start_episode)
        serve_blocking(self, EndEpisode, "end_episode", self._end_episode)
        if parameter(self, "verifies", True, "Whether the back end's own verifier serves `verify`."):
            serve_blocking(self, Verify, "verify", self._verify)
        serve_action(self, ExecuteSkill, "execute_skill", lambda goal: in_thread(self, lambda: self._execute(goal)))

    def destroy_node(self) -> None:
        self._tasks.close()
        super().destroy_node()

    def _execute(self, goal: ActiveGoal) -> Status:
        asked = goal.request
        mode = asked.completion_mode or "single"
        self._tasks.run(asked.instruction, mode, asked.lease_owner, asked.timeout, goal.canceled)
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
        cameras, stamp = CAMERAS if request.all_cameras else request.cameras, convert.stamp(time.time())
        response.observation.header.stamp = stamp
        response.images = [
            convert.image_message(Header(stamp=stamp, frame_id=convert.optical_frame(camera)), pixels)
            for camera, pixels in (self._session.frames(cameras) if cameras else {}).items()
        ]

    def _start_episode(self, request: StartEpisode.Request, response: StartEpisode.Response) -> None:
        if self._episode:
            raise Ended("An episode is open.", Code.BUSY)
        if request.scored:
            raise Refused("No simulator stands behind an MCP back end to score an episode.")
        stamp, response.instruction = convert.stamp(time.time()), request.instruction
        self._recorder = msg.RecorderStatus()
        self._start.publish(msg.EpisodeStart(stamp=stamp, id=request.id, suite=SUITE, instruction=request.instruction))
        self._await_recorder(request.id, msg.RecorderStatus.RECORDING)
        self._episode = request.id

    def _end_episode(self, request: EndEpisode.Request, _: EndEpisode.Response) -> None:
        episode, self._episode = self._episode, ""
        if not episode:
            raise Refused("No episode is open.")
        stamp = convert.stamp(time.time())
        self._end.publish(msg.EpisodeEnd(stamp=stamp, id=episode, status=request.outcome, counts=request.counts))
        self._await_recorder(episode, msg.RecorderStatus.CLOSED)

    def _await_recorder(self, episode: str, state: int) -> None:
        def there() -> bool:
            status = self._recorder
            if (status.id, status.state) == (episode, status.FAILED):
                raise Fault(status.message)
            return (status.id, status.state) == (episode, state) and self._end.get_subscription_count() > 0

        if self._recorded:
            wait_until(there, "The recorder's answer")


def main() -> None:
    run_node(BackendNode)


if __name__ == "__main__":
    main()
