"""The robot's clock."""

from dataclasses import dataclass


@dataclass
class RobotClock:
    """Time as the robot's own steps count it. Observations and chunks carry `episode` and `step` as their id."""

    time_s: float = 0.0  # never goes back
    episode: int = 0  # counted since the robot started
    step: int = 0  # within that episode

    def tick(self, period_s: float) -> None:
        self.step += 1
        self.time_s += period_s

    def next_episode(self) -> None:
        self.episode += 1
        self.step = 0
