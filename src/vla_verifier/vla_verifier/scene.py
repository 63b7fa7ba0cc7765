"""A verifier for the `state` track: it looks at whether objects and joints are where the step or goal wants them."""

from vla_core.cancellation import Cancellation
from vla_core.language.grounding import ground
from vla_core.language.subgoals import lasting
from vla_core.mission import Brief, Track, Verdict, VerificationQuery
from vla_verifier.goal_check import GoalCheck
from vla_verifier.postconditions import Postcondition, scene_of


class SceneVerifier:
    track: Track = "state"
    needs_model = False

    def __init__(self, brief: Brief) -> None:
        self._goal_check = GoalCheck(brief.vocabulary)

    def check(self, goal: str) -> None:
        self._goal_check.require_readable(goal)

    def judge(self, question: VerificationQuery, canceled: Cancellation) -> Verdict:
        if question.moment == "goal":
            return self._goal_check.verdict(question)
        *earlier, last = (errand.chore for errand in ground(question.step.instruction, scene_of(question.before)))
        count = 1 if question.step.completion_mode == "single" else None
        chores = [chore for chore in lasting([*earlier, last]) if chore is not last]
        verdicts = [Postcondition.of(chore, count).verdict(question.before, question.now) for chore in (*chores, last)]
        unfinished = [verdict for verdict in verdicts if verdict.verdict != "completed"]
        return unfinished[0] if unfinished else Verdict("completed", " ".join(verdict.reason for verdict in verdicts))
