"""The robot node's command servers: the lease, chunks, waypoints and the stop."""

from collections.abc import Callable
from functools import partial

from rclpy.node import Node

from vla_core.control.chunk_splicing import ChunkTiming
from vla_core.control.controller import Controller
from vla_core.status import Code, Ended, Status, StatusCallback
from vla_interfaces.action import FollowWaypoints
from vla_interfaces.msg import ActionChunk
from vla_interfaces.srv import Acquire, Checkpoint, ExecuteChunk, Halt, Release, Settle
from vla_ros import convert, topics
from vla_ros.robot.publishers import StatePublishers
from vla_ros.servers import ActiveGoal, ThreadSafeFuture, announce_stops, serve, serve_action, serve_stop
from vla_ros.spec_json import spec_json


class CommandServers:
    """Binds a controller to ROS. `wake` has a lock-step robot take its next steps."""

    def __init__(
        self, node: Node, controller: Controller, publishers: StatePublishers, wake: Callable[[], None]
    ) -> None:
        self._node = node
        self._controller = controller
        self._publishers = publishers
        self._wake = wake
        self._waypoint_goal: ActiveGoal | None = None
        self._waypoints_reported = 0
        self._refusals = topics.REFUSALS.publisher(node)

        arbiter = controller.arbiter
        topics.HEARTBEAT.subscribe(node, lambda message: arbiter.leases.heard(message.data))
        topics.ACTION_CHUNK.subscribe(node, self._on_chunk)
        serve(node, Acquire, "acquire", self._acquire)
        serve(node, Release, "release", lambda request, _: arbiter.release(request.lease))
        serve(node, ExecuteChunk, "execute_chunk", self._execute_chunk)
        serve_action(node, FollowWaypoints, "follow_waypoints", self._follow)
        serve(node, Halt, "halt", lambda request, _: arbiter.dismiss(request.lease_owner))
        serve(node, Checkpoint, "checkpoint", self._checkpoint)
        serve(node, Settle, "settle", self._settle)
        if arbiter.hardware_latch:  # its driver serves `stop` and `resume`
            arbiter.on_hardware_stop = announce_stops(node, bool(arbiter.hardware_latch.cause))
        else:
            serve_stop(node, arbiter.stop, arbiter.resume)

    def report_progress(self) -> None:
        follower = self._controller.commands.follower
        if self._waypoint_goal and follower and follower.reached != self._waypoints_reported:
            self._waypoints_reported = follower.reached
            self._waypoint_goal.feedback(FollowWaypoints.Feedback(reached=follower.reached))

    def _acquire(self, request: Acquire.Request, response: Acquire.Response) -> None:
        response.lease = self._controller.arbiter.acquire(
            request.holders, request.timeout, request.stall_timeout, request.intervention
        )
        self._controller.robot.limit_grip(request.grip_effort)
        response.robot_spec = spec_json(self._controller.robot.spec)
        response.action = convert.doubles(self._controller.setpoint.action)
        response.frame_buffer = self._publishers.frame_buffer().address

    async def _checkpoint(self, request: Checkpoint.Request, _: Checkpoint.Response) -> None:
        await self._run(partial(self._controller.arbiter.set_checkpoint, request.lease_owner, request.seconds))

    async def _settle(self, request: Settle.Request, _: Settle.Response) -> None:
        await self._run(partial(self._controller.settle, request.seconds))

    def _on_chunk(self, chunk: ActionChunk) -> None:
        try:
            self._submit(chunk, 0, lambda _: None)
            self._wake()
        except Ended as refusal:
            self._node.get_logger().error(f"Chunk refused: {refusal}", throttle_duration_sec=1.0)
            self._refusals.publish(convert.status_message(refusal.status))

    def _submit(self, chunk: ActionChunk, reply_after: int, on_done: StatusCallback) -> None:
        timing = ChunkTiming(chunk.splice, chunk.blend, chunk.delay, reply_after, chunk.concludes)
        self._controller.submit(chunk.lease, chunk.episode, chunk.step, convert.actions_from(chunk), on_done, timing)

    async def _run(self, command: Callable[[StatusCallback], None]) -> None:
        """Starts a command and waits for its end. Raises unless that is OK."""
        done = ThreadSafeFuture(self._node)
        command(done.set_result)
        self._wake()
        (await done.future).check()

    async def _execute_chunk(self, request: ExecuteChunk.Request, response: ExecuteChunk.Response) -> None:
        chunk = request.chunk
        self._publishers.require_cameras(request.cameras)
        try:
            if request.reply_after and not chunk.actions:
                await self._run(partial(self._controller.continue_chunk, chunk.lease, request.reply_after))
            else:
                await self._run(partial(self._submit, chunk, request.reply_after))
        except Ended as ended:
            response.succeeded = ended.status.code is Code.EPISODE_OVER and self._controller.robot.succeeded()
            raise
        queue = self._controller.commands.chunk
        response.progress = queue.progress
        response.skipped = queue.skipped
        response.held = queue.held
        response.observation = self._publishers.observation()
        if request.shared:
            response.offsets = await self._publishers.shared_images(request.cameras)
        else:
            response.images = await self._publishers.images(request.cameras)

    async def _follow(self, goal: ActiveGoal) -> Status:
        controller = self._controller
        done = ThreadSafeFuture(self._node)
        controller.follow(goal.request.lease, convert.waypoints_from(goal.request.waypoints), done.set_result)
        follower = controller.commands.follower

        def cancel() -> None:
            if controller.commands.follower is follower:
                controller.halt(Status(Code.CANCELED, "Canceled. The robot holds its pose."))

        self._waypoint_goal = goal
        self._waypoints_reported = 0
        self._publishers.publish_waypoints([waypoint.pose for waypoint in goal.request.waypoints])
        self._wake()
        with goal.canceled.calling(cancel):
            status: Status = await done.future
        return status
