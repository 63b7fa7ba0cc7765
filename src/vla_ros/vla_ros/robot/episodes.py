"""Opens and closes episodes, in step with the recorder."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from rclpy.node import Node
from rclpy.task import Future

from vla_core.control.controller import Controller
from vla_core.status import Code, Ended, Fault, Refused, Status
from vla_core.suite import EpisodeSetup, load_suite
from vla_interfaces import msg
from vla_interfaces.srv import EndEpisode, StartEpisode
from vla_ros import convert, topics
from vla_ros.robot.streams import StatePublishers
from vla_ros.runtime.node_process import wall_timer
from vla_ros.runtime.restarts import RestartListener
from vla_ros.servers import ThreadSafeFuture, serve
from vla_ros.spec_json import spec_json

RECORDER_PATIENCE = 60.0  # s on the wall's clock
NOT_RECORDING = msg.RecorderStatus(state=msg.RecorderStatus.CLOSED)


class EpisodeServers:
    def __init__(
        self,
        node: Node,
        controller: Controller,
        streams: StatePublishers,
        setup: EpisodeSetup,
        recorded: bool,
        track: str,
        wake: Callable[[], None],
    ) -> None:
        self._node, self._controller, self._streams, self._setup = node, controller, streams, setup
        self._recorded, self._wake = recorded, wake
        self._hides_scene = track != "state"
        self._withheld_scenes: list[msg.Scene] = []
        self._began_with_reset = False
        self._id, self._opener, self._scored, self._changing = "", "", False, False
        self._recorder, self._heard_at = NOT_RECORDING, time.monotonic()
        self._waiting: ThreadSafeFuture | None = None
        self._abandoning: Future | None = None
        self._start, self._end = topics.EPISODE_START.publisher(node), topics.EPISODE_END.publisher(node)
        topics.RECORDER_STATUS.subscribe(node, self._on_recorder)
        serve(node, StartEpisode, "start_episode", self._start_episode)
        serve(node, EndEpisode, "end_episode", self._end_episode)
        RestartListener.of(node).listen(self._on_restart)
        self._poll = wall_timer(node, 0.02, self._look_again)
        self._poll.cancel()

    @property
    def paused(self) -> bool:
        """The world must wait: a bag is opening or closing, or a lock-step run is too far ahead of it."""
        if self._changing:
            return True
        if not (self._id and self._recorded and self._controller.lockstep):
            return False
        return bool(self._streams.counts.total() - self._recorder.written >= topics.BACKLOG)

    def watch(self) -> None:
        if not self.paused:
            self._heard_at = time.monotonic()
        elif time.monotonic() - self._heard_at > RECORDER_PATIENCE:
            self._controller.revoke(Status(Code.ERROR, f"The recorder took nothing for {RECORDER_PATIENCE:g} s."))

    async def _start_episode(self, request: StartEpisode.Request, response: StartEpisode.Response) -> None:
        controller = self._controller
        if self._abandoning:
            await self._abandoning
        if self._id or controller.leases.held:
            # Without the id: it names the task, and the planner's process hears this.
            raise Ended("An episode is open." if self._id else "The robot has an owner.", Code.BUSY)
        if not re.fullmatch(r"\w[\w.-]{0,199}", request.id, re.ASCII):
            raise Refused(f"The episode id '{request.id}' cannot name a folder. Use letters, digits, '_', '-' and '.'.")
        if not 0 <= request.video_fps < float("inf"):
            raise Refused(f"video_fps is {request.video_fps}; it must be 0 or more.")
        setup = (
            EpisodeSetup(request.suite, request.task, request.episode, request.seed) if request.reset else self._setup
        )
        suite = load_suite(setup.suite)
        if request.reset:
            suite.check(setup)
            if controller.robot.spec.name not in (suite.robot, *suite.other_robots):
                raise Refused(f"{suite.name} needs the robot '{suite.robot}'; this is '{controller.robot.spec.name}'.")
            controller.reset(setup)
            self._setup = setup
            self._streams.describe()
        controller.join_world()
        response.instruction = request.instruction or controller.first_instruction or suite.instructions[setup.task]
        self._id, self._scored, self._recorder = request.id, request.scored, NOT_RECORDING
        self._opener = request.opener
        self._start.publish(
            msg.EpisodeStart(
                stamp=convert.stamp(controller.time),
                id=request.id,
                instruction=response.instruction,
                lockstep=controller.lockstep,
                robot_spec=spec_json(controller.robot.spec),
                **vars(setup),
            )
        )
        try:
            await self._recorder_is(lambda: self._recorder.state == self._recorder.RECORDING and self._all_matched())
        except Ended:
            self._id = ""
            raise
        scoring = replace(suite, max_steps=request.max_steps or suite.for_task(setup.task).max_steps)
        controller.begin_episode(scoring if request.scored else None)
        self._streams.counts.clear()
        self._streams.video_fps, self._streams.omit_frames = request.video_fps, request.omit_frames
        self._streams.step()
        self._began_with_reset = request.reset
        self._withheld_scenes = [self._streams.scene()]
        if not self._hides_scene:
            self._streams.publish_scene(self._withheld_scenes.pop())

    async def _end_episode(self, request: EndEpisode.Request, response: EndEpisode.Response) -> None:
        controller, streams = self._controller, self._streams
        if not self._id or self._changing:
            raise Refused("No episode is open.")
        controller.end_episode()
        streams.finish_video()
        self._publish_scenes()
        streams.video_fps, streams.omit_frames = 0.0, False
        scores = controller.robot.scores()
        self._end.publish(
            msg.EpisodeEnd(
                stamp=convert.stamp(controller.time),
                id=self._id,
                steps=controller.step,
                scored=self._scored,
                success=self._scored and controller.robot.succeeded(),
                first_success=controller.first_success,
                score_names=list(scores),
                scores=list(scores.values()),
                status=request.outcome,
                counts=[*(msg.TopicCount(topic=t, count=n) for t, n in streams.counts.items()), *request.counts],
            )
        )
        try:
            await self._recorder_is(lambda: self._recorder.state == self._recorder.CLOSED)
        finally:
            self._id = ""

    def _publish_scenes(self) -> None:
        """Off the state track, the true scene is for the bag alone, and goes out only once the episode is over.

        In a world that goes on, this episode's last scene is the next one's first. There, nobody else may hear it.
        """
        scenes = [*self._withheld_scenes, self._streams.scene()]
        self._withheld_scenes = []
        if self._hides_scene and not self._began_with_reset and self._streams.scene_is_overheard():
            self._node.get_logger().warning("Another node subscribes to `scene`, so this bag gets no true scene.")
            return
        for scene in scenes:
            self._streams.publish_scene(scene)

    def _on_restart(self, restart: msg.Restart) -> None:
        """A lease does not outlive it, because one of its holders may be the node that died."""
        why = Status(Code.ERROR, restart.message)
        self._controller.revoke(why)
        if self._id and restart.node == self._opener:
            self._abandoning = self._node.executor.create_task(self._abandon, why)

    async def _abandon(self, why: Status) -> None:
        with suppress(Ended):
            await self._end_episode(EndEpisode.Request(outcome=convert.status_message(why)), EndEpisode.Response())

    def _all_matched(self) -> bool:
        return self._streams.all_matched() and self._end.get_subscription_count() > 0

    async def _recorder_is(self, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + RECORDER_PATIENCE
        self._changing = True
        self._poll.reset()
        try:
            while self._recorded and not ready():
                if self._recorder.state == self._recorder.FAILED:
                    raise Fault(self._recorder.message)
                if time.monotonic() > deadline:
                    raise Fault(f"The recorder did not answer within {RECORDER_PATIENCE:g} s.")
                self._waiting = ThreadSafeFuture(self._node)
                await self._waiting.future
        finally:
            self._changing = False
            self._poll.cancel()
            self._wake()

    def _look_again(self) -> None:
        waiting, self._waiting = self._waiting, None
        if waiting:
            waiting.settle(None)

    def _on_recorder(self, status: msg.RecorderStatus) -> None:
        if status.id != self._id:
            return
        self._recorder, self._heard_at = status, time.monotonic()
        if status.state == status.FAILED:
            self._controller.revoke(Status(Code.ERROR, status.message))
        self._look_again()
        self._wake()
