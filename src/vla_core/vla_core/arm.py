"""All that a waypoint skill may do with the robot."""

from collections.abc import Sequence
from typing import Protocol

from vla_core.control import Controller
from vla_core.follower import Waypoint
from vla_core.robot import RobotState
from vla_core.scene import Scene
from vla_core.spec import RobotSpec
from vla_core.status import Status


class Arm(Protocol):
    spec: RobotSpec

    def look(self) -> tuple[RobotState, Scene]: ...

    def follow(self, waypoints: Sequence[Waypoint]) -> None:
        """Return on arrival; raise `Ended` otherwise."""


class LocalArm:
    """An Arm in this process, through the same guard, for trying a skill without a graph."""

    def __init__(self, controller: Controller) -> None:
        self.spec = controller.robot.spec
        self._controller = controller
        self._lease = controller.acquire(["local"])

    def look(self) -> tuple[RobotState, Scene]:
        return self._controller.state, self._controller.robot.scene()

    def follow(self, waypoints: Sequence[Waypoint]) -> None:
        results: list[Status] = []
        self._controller.follow(self._lease, waypoints, results.append)
        while not results:
            self._controller.advance()
        results[0].check()
