"""The arm interface of a waypoint skill."""

from collections.abc import Callable, Sequence
from typing import Protocol

from vla_core.control.controller import Controller
from vla_core.control.waypoint_follower import Waypoint
from vla_core.robot import RobotState
from vla_core.scene import Scene
from vla_core.spec import RobotSpec
from vla_core.status import Code, Ended, Status

HANDOVER_UNCONFIRMED = "The hand-over was not confirmed, so the arm keeps hold."


class Arm(Protocol):
    """All that a waypoint skill may do with the robot."""

    spec: RobotSpec
    uses_cameras: bool  # whether its scenes come from perception, so that another view may correct them

    def look(self) -> tuple[RobotState, Scene]: ...

    def follow(self, waypoints: Sequence[Waypoint]) -> None:
        """Return on arrival; raise `Ended` otherwise."""

    def await_confirmation(self) -> None:
        """Hold still until a person says that they have hold of the load; raise `Ended` if none does."""


class LocalArm:
    """An Arm in this process, through the same guard, for trying a skill without a graph."""

    uses_cameras = False

    def __init__(self, controller: Controller, confirm: Callable[[], bool] = bool) -> None:
        self._confirm = confirm
        self.spec = controller.robot.spec
        self._controller = controller
        self._lease = controller.arbiter.acquire(["local"])

    def look(self) -> tuple[RobotState, Scene]:
        return self._controller.state, self._controller.robot.scene()

    def follow(self, waypoints: Sequence[Waypoint]) -> None:
        results: list[Status] = []
        self._controller.follow(self._lease, waypoints, results.append)
        while not results:
            self._controller.advance()
        results[0].check()

    def await_confirmation(self) -> None:
        if not self._confirm():
            raise Ended(HANDOVER_UNCONFIRMED, Code.CANCELED)
