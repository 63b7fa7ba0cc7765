"""Hosts a Robot, on either clock."""

import json
import time

from rclpy.node import Node

from vla_core import plugins
from vla_core.control.controller import Controller
from vla_core.status import Refused
from vla_core.suite import EpisodeSetup, load_suite
from vla_interfaces.srv import Measure, Observe
from vla_ros.counted_publisher import is_recorded
from vla_ros.robot.commands import CommandServers
from vla_ros.robot.episodes import EpisodeServers
from vla_ros.robot.streams import StatePublishers
from vla_ros.runtime.node_process import parameter, run_node, status_of, wall_timer
from vla_ros.servers import serve
from vla_ros.spec_json import spec_json
from vla_ros.visualization.viewer_feeds import ViewerFeeds

BURST = 0.04  # s of lock-step between looks at the inbox
WATCH = 0.2  # s between checks of the lease, and between reports of progress
CATCH_UP = 0.2  # s of delay that later steps make up for, in a lock-step run that is slowed for a viewer


class RobotNode(Node):
    def __init__(self) -> None:
        super().__init__("robot")
        setup = EpisodeSetup(
            parameter(self, "suite", "desk_cleanup", "The suite whose scene is laid out first."),
            parameter(self, "task", 0, "The index of that scene's task."),
            parameter(self, "episode", 0, "The index of its start state."),
            parameter(self, "seed", 0, "The seed of its layout."),
        )
        suite = load_suite(setup.suite)
        suite.check(setup)
        lockstep = parameter(self, "lockstep", False, "Whether the world moves only while it has a command.")
        recorded = is_recorded(self)
        plugin = parameter(self, "robot", suite.robot, "The robot plug-in to host.")
        options = parameter(self, "options", "{}", "The plug-in's keyword arguments, as JSON.")
        self._track = parameter(self, "track", "state", "What may be observed: state, masks or vision.")
        robot = plugins.load("robot", plugin)(**json.loads(options))
        self._controller = controller = Controller(robot, setup, lockstep)
        self._wake = self.create_guard_condition(self._run_lockstep).trigger if lockstep else lambda: None
        self._streams = StatePublishers(self, controller, recorded)
        self._commands = CommandServers(self, controller, self._streams, self._wake)
        self._episodes = EpisodeServers(self, controller, self._streams, setup, recorded, self._track, self._wake)
        ViewerFeeds(self, controller, self._track)
        serve(self, Observe, "observe", self._observe)
        serve(self, Measure, "measure", self._measure)
        # A timer that ran late counts once, so the robot's own stalls are not held against a lease.
        wall_timer(self, WATCH, self._watch)
        period = robot.spec.action_space.period
        speed = parameter(self, "speed", 0.0, "In lock-step, the most robot seconds to a wall second; 0 for any.")
        self._pace, self._due_at = period / speed if speed and lockstep else 0.0, 0.0
        if self._pace:
            wall_timer(self, min(max(self._pace / 2, 0.005), CATCH_UP), self._wake)
        if not lockstep:
            wall_timer(self, period, self._step)
        self.get_logger().info(f"{robot.spec.name} is ready, in {'lock-step' if lockstep else 'real time'}.")

    def destroy_node(self) -> None:
        self._controller.robot.close()
        super().destroy_node()

    def _run_lockstep(self) -> None:
        until = time.monotonic() + BURST
        while (now := time.monotonic()) >= self._due_at and self._step():
            self._due_at = max(self._due_at, now - CATCH_UP) + self._pace
            if time.monotonic() > until:
                self._wake()
                return

    def _step(self) -> bool:
        if self._episodes.paused:
            return False
        if self._controller.due:
            self._streams.flush()
        try:
            action = self._controller.advance()
            if action is not None:
                self._streams.step(action)
        except Exception as error:
            self._controller.revoke(status_of(error))
            if not self._controller.lockstep:
                raise
            return False
        return action is not None

    def _watch(self) -> None:
        self._episodes.watch()
        self._commands.report_progress()
        if lapse := self._controller.watch(WATCH):
            self.get_logger().warning(lapse.message)

    def _observe(self, request: Observe.Request, response: Observe.Response) -> None:
        if request.scene and self._track != "state":
            raise Refused(f"The {self._track} track shows no object poses. Call `perceive`.")
        response.observation = self._streams.observation()
        every = [camera.name for camera in self._controller.robot.spec.cameras if request.all_cameras]
        response.images = self._streams.images(every or request.cameras)
        if request.scene:
            response.scene = self._streams.scene()
            self._streams.publish_scene(response.scene)

    def _measure(self, request: Measure.Request, response: Measure.Response) -> None:
        if request.masks and self._track == "vision":
            raise Refused("The vision track shows no masks.")
        controller = self._controller
        response.observation, response.layout = self._streams.observation(), controller.layouts
        response.robot_spec = spec_json(controller.robot.spec)
        if not any((last.episode, last.step) == (controller.episode, controller.step) for last in request.last):
            response.sights = self._streams.sights(request.masks)


def main() -> None:
    run_node(RobotNode)


if __name__ == "__main__":
    main()
