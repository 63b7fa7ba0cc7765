"""The ways into the controller: leases, chunks, waypoints and the stop."""

from collections.abc import Callable
from functools import partial

from rclpy.node import Node

from vla_core.control.chunk_splicing import ChunkTiming
from vla_core.control.controller import Arrived, Controller
from vla_core.status import Code, Ended, Status
from vla_interfaces.action import FollowWaypoints
from vla_interfaces.msg import ActionChunk
from vla_interfaces.srv import Acquire, Checkpoint, ExecuteChunk, Halt, Release, Settle
from vla_ros import convert, topics
from vla_ros.robot.streams import StatePublishers
from vla_ros.servers import ActiveGoal, ThreadSafeFuture, announce_stops, serve, serve_action, serve_stop
from vla_ros.spec_json import spec_json


class CommandServers:
    def __init__(self, node: Node, controller: Controller, streams: StatePublishers, wake: Callable[[], None]) -> None:
        self._node, self._controller, self._streams, self._wake = node, controller, streams, wake
        self._goal: ActiveGoal | None = None
        self._reached = 0
        self._refusals = topics.REFUSALS.publisher(node)
        topics.HEARTBEAT.subscribe(node, lambda message: controller.leases.heard(message.data))
        topics.ACTION_CHUNK.subscribe(node, self._on_chunk)
        serve(node, Acquire, "acquire", self._acquire)
        serve(node, Release, "release", lambda request, _: controller.release(request.lease))
        serve(node, ExecuteChunk, "execute_chunk", self._execute_chunk)
        serve_action(node, FollowWaypoints, "follow_waypoints", self._follow)
        serve(node, Halt, "halt", lambda request, _: controller.dismiss(request.lease_owner))
        serve(node, Checkpoint, "checkpoint", lambda r, _: self._until(controller.checkpoint, r.lease_owner, r.seconds))
        serve(node, Settle, "settle", lambda request, _: self._until(controller.settle, request.seconds))
        if controller.latch:
            controller.on_stop = announce_stops(node, bool(controller.latch.cause))
        else:
            serve_stop(node, controller.stop, controller.resume)

    def report_progress(self) -> None:
        follower = self._controller.follower
        if self._goal and follower and follower.reached != self._reached:
            self._reached = follower.reached
            self._goal.feedback(FollowWaypoints.Feedback(reached=self._reached))

    def _acquire(self, request: Acquire.Request, response: Acquire.Response) -> None:
        response.lease = self._controller.acquire(request.holders, request.timeout, request.stall_timeout)
        response.robot_spec = spec_json(self._controller.robot.spec)
        response.action = convert.doubles(self._controller.action)
        response.frame_buffer = self._streams.frame_buffer().address

    def _on_chunk(self, chunk: ActionChunk) -> None:
        try:
            self._submit(chunk, 0, lambda _: None)
            self._wake()
        except Ended as refusal:
            self._node.get_logger().error(f"Chunk refused: {refusal}", throttle_duration_sec=1.0)
            self._refusals.publish(convert.status_message(refusal.status))

    def _submit(self, chunk: ActionChunk, reply_after: int, arrived: Arrived) -> None:
        timing = ChunkTiming(chunk.splice, chunk.blend, chunk.delay, reply_after, chunk.concludes)
        self._controller.submit(chunk.lease, chunk.episode, chunk.step, convert.actions_from(chunk), arrived, timing)

    async def _until(self, command: Callable[..., None], *arguments: object) -> None:
        arrival = ThreadSafeFuture(self._node)
        command(*arguments, arrival.settle)
        self._wake()
        (await arrival.future).check()

    async def _execute_chunk(self, request: ExecuteChunk.Request, response: ExecuteChunk.Response) -> None:
        chunk, controller = request.chunk, self._controller
        self._streams.require_cameras(request.cameras)
        if request.reply_after and not chunk.actions:
            await self._until(
                partial(controller.go_on, timing=ChunkTiming(reply_after=request.reply_after)), chunk.lease
            )
        else:
            await self._until(self._submit, chunk, request.reply_after)
        queue = controller.queue
        response.progress, response.skipped, response.held = queue.progress, queue.skipped, queue.held
        response.observation = self._streams.observation()
        if request.shared:
            response.offsets = self._streams.shared_images(request.cameras)
        else:
            response.images = self._streams.images(request.cameras)

    async def _follow(self, goal: ActiveGoal) -> Status:
        arrival, controller = ThreadSafeFuture(self._node), self._controller
        controller.follow(goal.request.lease, convert.waypoints_from(goal.request.waypoints), arrival.settle)
        follower = controller.follower

        def cancel() -> None:
            if controller.follower is follower:
                controller.halt(Status(Code.CANCELED, "Canceled. The robot holds its pose."))

        self._goal, self._reached = goal, 0
        self._streams.waypoints([waypoint.pose for waypoint in goal.request.waypoints])
        self._wake()
        with goal.canceled.calling(cancel):
            status: Status = await arrival.future
        return status
