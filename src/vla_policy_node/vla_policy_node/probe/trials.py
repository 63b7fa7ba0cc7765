"""Trials of corrected profiles on a few of a run's own episodes, in a simulator in this process."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from scipy.stats import fisher_exact

from vla_core.cancellation import Cancellation
from vla_core.control.controller import Controller
from vla_core.episode import EpisodeTracker
from vla_core.robot import Robot
from vla_core.status import Code, Ended
from vla_core.suite import EpisodeSetup, Suite
from vla_policy_node.executor import ChunkExecutor, InferenceCall, Pacing
from vla_policy_node.local_robot_client import LocalRobotClient
from vla_policy_node.pipeline import Pipeline
from vla_policy_node.probe.mistakes import Mistake
from vla_policy_node.profiles.profile import Profile

SCREENING_EPISODES = 3  # a profile that succeeds in none of them is not tried on the rest
SIGNIFICANCE_LEVEL = 0.05


@dataclass
class TrialRunner:
    """Runs one model on the same episodes with one profile after another."""

    robot: Robot
    suite: Suite
    episodes: Sequence[tuple[EpisodeSetup, str]]  # with their instructions
    pipeline: Pipeline
    pacing: Pacing
    canceled: Cancellation
    first_calls: list[InferenceCall] = field(
        default_factory=list
    )  # of the episodes that ran with the pipeline's own profile

    def count_successes(self, profile: Profile, screening_episodes: int = SCREENING_EPISODES) -> tuple[int, int]:
        """The numbers of episodes that succeeded, and that ran."""
        successes = 0
        for tried, (setup, instruction) in enumerate(self.episodes):
            if tried >= screening_episodes and not successes:
                return 0, tried
            if self._run_episode(profile, setup, instruction):
                successes += 1
        return successes, len(self.episodes)

    def _run_episode(self, profile: Profile, setup: EpisodeSetup, instruction: str) -> bool:
        controller = Controller(self.robot, setup, lockstep=True)
        episode = EpisodeTracker(controller)
        episode.begin(replace(self.suite.for_task(setup.task), ends_on_success=True))
        executor = ChunkExecutor(replace(self.pipeline, profile=profile), self.pacing, strict=False)
        calls: list[InferenceCall] = []
        try:
            client = LocalRobotClient(controller)
            executor.run(client, instruction or episode.first_instruction, self.canceled, calls.append)
        except Ended as ended:
            if ended.status.code not in (Code.EPISODE_OVER, Code.FAILED):
                raise
        if profile is self.pipeline.profile:
            self.first_calls += calls[:1]
        return self.robot.succeeded()


def likeliest_mistakes(
    trials: TrialRunner, baseline: int, mistakes: Iterable[Mistake], report: Callable[[str], None]
) -> list[Mistake]:
    """The mistakes whose correction succeeds most often, if that is significantly more than `baseline` times."""
    results = []
    for mistake in mistakes:
        successes, tried = trials.count_successes(mistake.corrected)
        report(f"  {successes} of {tried} if mended  {mistake.name}")
        results.append((successes, mistake))
    best = max(successes for successes, _ in results)
    total = len(trials.episodes)
    p_value = fisher_exact([[best, total - best], [baseline, total - baseline]], "greater").pvalue
    return [mistake for successes, mistake in results if successes == best and p_value < SIGNIFICANCE_LEVEL]
