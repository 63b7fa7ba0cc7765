"""The trial schedule: rounds in which each policy gets the same scene once."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vla_eval.sweeps.episode_runner import Job


@dataclass(frozen=True)
class Trial:
    """A place in the schedule. Its policy is drawn only when it runs, so no file and no seed foretells it."""

    number: int  # from 1
    id: str
    job: Job
    earlier_in_round: tuple[str, ...]  # the ids of the trials in the same scene
    first_of_task: str

    @property
    def reference(self) -> str:
        """The trial whose picture the scene is laid out by. Empty for a task's first."""
        earlier = self.earlier_in_round[0] if self.earlier_in_round else self.first_of_task
        return "" if earlier == self.id else earlier


def schedule(jobs: Sequence[Job], policy_count: int) -> Iterator[Trial]:
    """A round for each job. An id names the place in the round, and never the policy."""
    first_of_task: dict[int, str] = {}
    for round_index, job in enumerate(jobs):
        ids = [f"{job.id}-{place + 1}" for place in range(policy_count)] if policy_count > 1 else [job.id]
        first = first_of_task.setdefault(job.setup.task, ids[0])
        for place, bag_id in enumerate(ids):
            yield Trial(round_index * policy_count + place + 1, bag_id, job, tuple(ids[:place]), first)


def draw_policy(policies: Sequence[str], had_their_turn: Sequence[str]) -> str:
    return secrets.choice([policy for policy in policies if policy not in had_their_turn])
