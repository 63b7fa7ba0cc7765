"""The robot node: hosts any Robot, in lock-step or in real time."""

import time

from rclpy.node import Node

from vla_core import plugins
from vla_core.control.controller import Controller
from vla_core.episode import EpisodeTracker
from vla_core.robot import Robot
from vla_core.status import Refused
from vla_core.suite import EpisodeSetup, load_suite
from vla_interfaces.srv import Measure, Observe
from vla_ros.robot.commands import CommandServers
from vla_ros.robot.episodes import EpisodeServers
from vla_ros.robot.publishers import StatePublishers
from vla_ros.runtime.node_process import parameter, run_node, status_of, wall_timer
from vla_ros.servers import serve
from vla_ros.spec_json import spec_json
from vla_ros.visualization.viewer_feeds import ViewerFeeds

LOCKSTEP_BURST_S = 0.04  # of stepping, before other callbacks get a turn
WATCHDOG_PERIOD_S = 0.2  # between checks of the lease and the recorder, and between reports of progress
MAX_CATCH_UP_S = 0.2  # of delay that later steps make up for, in a lock-step run that is slowed for a viewer
MIN_PACING_PERIOD_S = 0.005
MAX_MEASURED_HEIGHT_PX = 2160


class RobotNode(Node):
    """Steps the controller, and serves `observe` and `measure`."""

    def __init__(self) -> None:
        super().__init__("robot")
        setup = EpisodeSetup(
            parameter(self, "suite", "desk_cleanup", "The suite whose scene is laid out first."),
            parameter(self, "task", 0, "The index of that scene's task."),
            parameter(self, "episode", 0, "The index of its start state."),
            parameter(self, "seed", 0, "The seed of its layout."),
        )
        lockstep = parameter(self, "lockstep", False, "Whether the world moves only while it has a command.")
        self._track = parameter(self, "track", "state", "What may be observed: state, masks or vision.")
        robot = self._load_robot(setup)

        self._controller = controller = Controller(robot, setup, lockstep)
        controller.max_chunk_age_s = parameter(
            self, "max_chunk_age", controller.max_chunk_age_s, "In real time, seconds from an observation to its chunk."
        )
        self._tracker = tracker = EpisodeTracker(controller)
        self._wake = self.create_guard_condition(self._run_lockstep).trigger if lockstep else lambda: None
        self._state_publishers = publishers = StatePublishers(self, controller, tracker)
        self._commands = CommandServers(self, controller, publishers, self._wake)
        self._episodes = EpisodeServers(self, controller, tracker, publishers, setup, self._track, self._wake)
        ViewerFeeds(self, controller, tracker, self._track, publishers.camera_worker)
        serve(self, Observe, "observe", self._observe)
        serve(self, Measure, "measure", self._measure)
        self._start_timers()
        self.get_logger().info(f"{robot.spec.name} is ready, in {'lock-step' if lockstep else 'real time'}.")

    def destroy_node(self) -> None:
        self._state_publishers.camera_worker.close()
        self._controller.robot.close()
        super().destroy_node()

    def _load_robot(self, setup: EpisodeSetup) -> Robot:
        suite = load_suite(setup.suite)
        suite.check(setup)
        plugin = parameter(self, "robot", suite.robot, "The robot plug-in to host.")
        options = parameter(self, "options", {}, "The plug-in's keyword arguments.")
        robot: Robot = plugins.load("robot", plugin)(**options)
        return robot

    def _start_timers(self) -> None:
        # A timer that ran late counts once, so the robot's own stalls are not held against a lease.
        wall_timer(self, WATCHDOG_PERIOD_S, self._watchdog)
        period_s = self._controller.robot.spec.action_space.period
        speed = parameter(self, "speed", 0.0, "In lock-step, the most robot seconds to a wall second; 0 for any.")
        self._wall_period_s = 0.0  # at least, between lock-step steps
        self._next_step_at = 0.0
        if not self._controller.lockstep:
            wall_timer(self, period_s, self._step)
        elif speed:
            self._wall_period_s = period_s / speed
            wall_timer(self, min(max(self._wall_period_s / 2, MIN_PACING_PERIOD_S), MAX_CATCH_UP_S), self._wake)

    def _run_lockstep(self) -> None:
        burst_ends_at = time.monotonic() + LOCKSTEP_BURST_S
        while (now := time.monotonic()) >= self._next_step_at and self._step():
            self._next_step_at = max(self._next_step_at, now - MAX_CATCH_UP_S) + self._wall_period_s
            if time.monotonic() > burst_ends_at:
                self._wake()
                return

    def _step(self) -> bool:
        """Returns whether the world moved."""
        if self._episodes.paused:
            self._controller.robot.keep_alive()
            return False
        if self._controller.is_step_due:
            self._state_publishers.flush()
        try:
            action = self._controller.advance()
            if action is not None:
                self._state_publishers.publish_step(action)
        except Exception as error:
            self._controller.arbiter.revoke(status_of(error))
            if not self._controller.lockstep:
                raise
            return False
        return action is not None

    def _watchdog(self) -> None:
        self._episodes.watch_recorder()
        self._commands.report_progress()
        if lapse := self._controller.arbiter.expire_lease(WATCHDOG_PERIOD_S):
            self.get_logger().warning(lapse.message)

    async def _observe(self, request: Observe.Request, response: Observe.Response) -> None:
        if request.scene and self._track != "state":
            raise Refused(f"The {self._track} track shows no object poses. Call `perceive`.")
        response.observation = self._state_publishers.observation()
        response.open_episode = self._episodes.open_episode
        every_camera = [camera.name for camera in self._controller.robot.spec.cameras if request.all_cameras]
        response.images = await self._state_publishers.images(every_camera or request.cameras)
        if request.scene:
            response.scene = self._state_publishers.scene()
            self._state_publishers.publish_scene(response.scene)

    async def _measure(self, request: Measure.Request, response: Measure.Response) -> None:
        if request.masks and self._track == "vision":
            raise Refused("The vision track shows no masks.")
        if request.min_height > MAX_MEASURED_HEIGHT_PX:
            raise Refused(f"min_height is {request.min_height} rows; the limit is {MAX_MEASURED_HEIGHT_PX}.")
        clock = self._controller.clock
        response.observation = self._state_publishers.observation()
        response.layout = self._tracker.layouts
        response.robot_spec = spec_json(self._controller.robot.spec)
        if not any((last.episode, last.step) == (clock.episode, clock.step) for last in request.last):
            response.sights = await self._state_publishers.depth_views(request.masks, request.min_height)


def main() -> None:
    run_node(RobotNode)


if __name__ == "__main__":
    main()
