"""The robot node of a graph that a person watches. In lock-step it takes the same steps, slowly enough to be seen."""

import time

from vla_ros.robot.node import RobotNode
from vla_ros.robot.views import Views
from vla_ros.running import parameter, run_node, wall_timer

CATCH_UP = 0.2  # s of delay that later steps make up for


class WatchedRobotNode(RobotNode):
    def __init__(self) -> None:
        super().__init__()
        Views(self, self._controller, self._track)
        speed = parameter(self, "speed", 0.0)  # robot seconds in one of the wall's, at most; 0 for no limit
        self._pace = (
            self._controller.robot.spec.action_space.period / speed if speed and self._controller.lockstep else 0
        )
        self._due_at = 0.0
        if self._pace:
            wall_timer(self, min(max(self._pace / 2, 0.005), CATCH_UP), self._wake)

    def _step(self) -> bool:
        if (now := time.monotonic()) < self._due_at:
            return False
        if (stepped := super()._step()) and self._pace:
            self._due_at = max(self._due_at, now - CATCH_UP) + self._pace
        return stepped


def main() -> None:
    run_node(WatchedRobotNode)


if __name__ == "__main__":
    main()
