"""The robot node's episode servers, which open and close episodes in step with the recorder."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from rclpy.node import Node
from rclpy.task import Future

from vla_core.control.controller import Controller
from vla_core.episode import EpisodeTracker
from vla_core.status import Code, Ended, Refused, Status
from vla_core.suite import EpisodeSetup, Suite, load_suite
from vla_interfaces import msg
from vla_interfaces.srv import EndEpisode, ReportCounts, ResetScene, StartEpisode
from vla_ros import convert, topics
from vla_ros.counted_publisher import count_messages, is_recorded
from vla_ros.ground_truth import condition_messages, trace_messages
from vla_ros.robot.publishers import StatePublishers
from vla_ros.robot.recorder_link import RecorderLink
from vla_ros.runtime.restarts import RestartListener
from vla_ros.servers import serve
from vla_ros.spec_json import spec_json

EPISODE_ID = re.compile(r"\w[\w.-]{0,199}", re.ASCII)


@dataclass
class _OpenEpisode:
    number: int
    request: StartEpisode.Request
    withheld_scenes: list[msg.Scene] = field(default_factory=list)
    reported_counts: Counter[str] = field(default_factory=Counter)  # of what other nodes published


class EpisodeServers:
    """Serves `start_episode`, `end_episode` and `report_counts`. An episode is closed by the node that opened it."""

    def __init__(
        self,
        node: Node,
        controller: Controller,
        tracker: EpisodeTracker,
        publishers: StatePublishers,
        setup: EpisodeSetup,
        track: str,
        wake: Callable[[], None],
    ) -> None:
        self._node = node
        self._controller = controller
        self._tracker = tracker
        self._publishers = publishers
        self._setup = setup
        self._hides_scene = track != "state"
        self._open: _OpenEpisode | None = None
        self._abandoning: Future | None = None
        self._start = topics.EPISODE_START.publisher(node)
        self._end = topics.EPISODE_END.publisher(node)
        self._recorder = RecorderLink(node, is_recorded(node), wake, controller.arbiter.revoke)
        serve(node, StartEpisode, "start_episode", self._start_episode)
        serve(node, ResetScene, "reset_scene", self._reset_scene)
        serve(node, EndEpisode, "end_episode", self._end_episode)
        serve(node, ReportCounts, "report_counts", self._report_counts)
        RestartListener.of(node).listen(self._on_restart)

    @property
    def open_episode(self) -> int:
        """Its number, or 0."""
        return self._open.number if self._open else 0

    @property
    def paused(self) -> bool:
        """The world must wait: a bag is opening or closing, or a lock-step run is too far ahead of it."""
        if self._recorder.is_awaited:
            return True
        return self._controller.lockstep and self._recorder.is_behind(self._publishers.counts.total())

    def watch_recorder(self) -> None:
        self._recorder.watch(self.paused)

    async def _start_episode(self, request: StartEpisode.Request, response: StartEpisode.Response) -> None:
        if self._abandoning:
            await self._abandoning
        self._check_start(request)
        suite = self._lay_out(_setup_of(request)) if request.reset else load_suite(self._setup.suite)
        self._tracker.join_world()
        task = self._setup.task
        response.instruction = request.instruction or self._tracker.first_instruction or suite.instructions[task]

        self._recorder.expect(request.id)
        self._publish_start(request.id, response.instruction, suite.category(task))
        try:
            await self._recorder.wait_for(msg.RecorderStatus.RECORDING, self._all_matched)
        except Ended:
            self._recorder.bag_id = ""
            raise

        protocol = replace(suite, max_steps=request.max_steps or suite.for_task(task).max_steps)
        self._tracker.begin(protocol if request.scored else None)
        self._open = _OpenEpisode(self._controller.clock.episode, request)
        self._publishers.begin_episode(request.video_fps, request.omit_frames)
        if self._hides_scene:
            self._open.withheld_scenes.append(self._publishers.scene())
        else:
            self._publishers.publish_scene(self._publishers.scene())

    def _reset_scene(self, request: ResetScene.Request, _: ResetScene.Response) -> None:
        """With no suite, the next start state of the present task."""
        self._require_idle()
        self._controller.arbiter.require_running()
        self._lay_out(_setup_of(request) if request.suite else _next_setup(self._setup))

    def _require_idle(self) -> None:
        if self._recorder.bag_id:
            raise Ended("An episode is open.", Code.BUSY)  # without its id, which names the task
        if self._controller.arbiter.leases.held:
            raise Ended("The robot has an owner.", Code.BUSY)

    def _check_start(self, request: StartEpisode.Request) -> None:
        self._require_idle()
        if not EPISODE_ID.fullmatch(request.id):
            raise Refused(f"The episode id '{request.id}' cannot name a folder. Use letters, digits, '_', '-' and '.'.")
        if not 0 <= request.video_fps < float("inf"):
            raise Refused(f"video_fps is {request.video_fps}; it must be 0 or more.")

    def _lay_out(self, setup: EpisodeSetup) -> Suite:
        suite = load_suite(setup.suite)
        suite.check(setup)
        robot = self._controller.robot.spec.name
        if robot not in (suite.robot, *suite.other_robots):
            raise Refused(f"{suite.name} needs the robot '{suite.robot}'; this is '{robot}'.")
        self._tracker.lay_out(setup)
        self._setup = setup
        self._publishers.publish_description()
        return suite

    def _publish_start(self, bag_id: str, instruction: str, category: str) -> None:
        start = msg.EpisodeStart(
            stamp=convert.stamp(self._controller.stamp_s),
            id=bag_id,
            instruction=instruction,
            category=category,
            lockstep=self._controller.lockstep,
            robot_spec=spec_json(self._controller.robot.spec),
            **vars(self._setup),
        )
        self._start.publish(start)

    def _all_matched(self) -> bool:
        return self._publishers.all_matched() and self._end.get_subscription_count() > 0

    def _report_counts(self, request: ReportCounts.Request, _: ReportCounts.Response) -> None:
        if self._open and request.episode == self._open.number:
            self._open.reported_counts.update({each.topic: each.count for each in request.counts})

    async def _end_episode(self, request: EndEpisode.Request, _: EndEpisode.Response) -> None:
        if self._open is None:
            raise Refused("No episode is open.")
        episode = self._open
        self._open = None
        await self._close(episode, request.outcome)

    async def _close(self, episode: _OpenEpisode, outcome: msg.Status) -> None:
        try:
            self._tracker.end()
            await self._publishers.end_episode()
            self._publish_scenes(episode)
            self._publish_end(episode, outcome)
            await self._recorder.wait_for(msg.RecorderStatus.CLOSED)
        finally:
            self._recorder.bag_id = ""

    def _publish_scenes(self, episode: _OpenEpisode) -> None:
        """Off the state track, the true scene is for the bag alone, and goes out only once the episode is over.

        In a world that goes on, this episode's last scene is the next one's first. There, nobody else may hear it.
        """
        if self._hides_scene and not episode.request.reset and self._publishers.has_listener(topics.SCENE):
            self._node.get_logger().warning("Another node subscribes to `scene`, so this bag gets no true scene.")
            return
        for scene in (*episode.withheld_scenes, self._publishers.scene()):
            self._publishers.publish_scene(scene)

    def _publish_end(self, episode: _OpenEpisode, outcome: msg.Status) -> None:
        robot = self._controller.robot
        scores = robot.scores()
        end = msg.EpisodeEnd(
            stamp=convert.stamp(self._controller.stamp_s),
            id=episode.request.id,
            steps=self._controller.clock.step,
            scored=episode.request.scored,
            success=episode.request.scored and robot.succeeded(),
            first_success=self._tracker.first_success,
            score_names=list(scores),
            scores=list(scores.values()),
            start_problems=robot.start_problems(),
            conditions=condition_messages(robot.goal_conditions() if episode.request.scored else ()),
            traces=trace_messages(self._tracker.object_samples),
            status=outcome,
            counts=count_messages(self._publishers.counts + episode.reported_counts),
        )
        self._end.publish(end)

    def _on_restart(self, restart: msg.Restart) -> None:
        """No lease outlives a restart, because one of its holders may be the node that died."""
        why = Status(Code.ERROR, restart.message)
        self._controller.arbiter.revoke(why)
        episode = self._open
        if episode and restart.node == episode.request.opener:
            self._open = None
            self._abandoning = self._node.executor.create_task(self._abandon, episode, why)

    async def _abandon(self, episode: _OpenEpisode, why: Status) -> None:
        with suppress(Ended):
            await self._close(episode, convert.status_message(why))


def _setup_of(request: StartEpisode.Request | ResetScene.Request) -> EpisodeSetup:
    return EpisodeSetup(request.suite, request.task, request.episode, request.seed)


def _next_setup(setup: EpisodeSetup) -> EpisodeSetup:
    suite = load_suite(setup.suite)
    episode = (setup.episode + 1) % suite.for_task(setup.task).max_episodes
    return replace(setup, episode=episode, seed=setup.seed + 1 if suite.seed_per_episode else setup.seed)
