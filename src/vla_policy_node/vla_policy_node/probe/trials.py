"""Tries each mistake's remedy on a few of the run's own episodes, in a simulator in this process."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from scipy.stats import fisher_exact

from vla_core.cancellation import Cancellation
from vla_core.control.controller import Controller
from vla_core.robot import Robot
from vla_core.status import Code, Ended
from vla_core.suite import EpisodeSetup, Suite
from vla_policy_node.executor import Call, ChunkExecutor, Pacing
from vla_policy_node.local_robot_client import LocalRobotClient
from vla_policy_node.pipeline import Pipeline
from vla_policy_node.probe.mistakes import Mistake
from vla_policy_node.profiles.profile import Profile

GLANCE = 3  # episodes in which a remedy must succeed once, to be tried on the rest
CHANCE = 0.05


@dataclass
class TrialRunner:
    robot: Robot
    suite: Suite
    episodes: Sequence[tuple[EpisodeSetup, str]]  # with their instructions
    pipeline: Pipeline
    pacing: Pacing
    canceled: Cancellation
    first_calls: list[Call] = field(default_factory=list)  # of the episodes that ran with the profile as it is

    def successes(self, profile: Profile, glance: int = GLANCE) -> tuple[int, int]:
        """And the episodes that ran."""
        succeeded = 0
        for tried, episode in enumerate(self.episodes):
            if tried >= glance and not succeeded:
                return 0, tried
            succeeded += self._succeeds(profile, *episode)
        return succeeded, len(self.episodes)

    def _succeeds(self, profile: Profile, setup: EpisodeSetup, instruction: str) -> bool:
        controller, calls = Controller(self.robot, setup, lockstep=True), list[Call]()
        controller.begin_episode(replace(self.suite.for_task(setup.task), ends_on_success=True))
        executor = ChunkExecutor(replace(self.pipeline, profile=profile), self.pacing, strict=False)
        try:
            executor.run(
                LocalRobotClient(controller), instruction or controller.first_instruction, self.canceled, calls.append
            )
        except Ended as ended:
            if ended.status.code not in (Code.EPISODE_OVER, Code.FAILED):
                raise
        if profile is self.pipeline.profile:
            self.first_calls += calls[:1]
        return self.robot.succeeded()


def likeliest(
    bench: TrialRunner, baseline: int, mistakes: Iterable[Mistake], tell: Callable[[str], None]
) -> list[Mistake]:
    """Those whose remedy does best, if that is better than `baseline` successes by more than chance."""
    scores, total = [], len(bench.episodes)
    for mistake in mistakes:
        succeeded, tried = bench.successes(mistake.mended)
        tell(f"  {succeeded} of {tried} if mended  {mistake.name}")
        scores.append((succeeded, mistake))
    best = max(score for score, _ in scores)
    table = [[best, total - best], [baseline, total - baseline]]
    return [mistake for score, mistake in scores if score == best and fisher_exact(table, "greater").pvalue < CHANCE]
