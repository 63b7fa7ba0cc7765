"""The scene verifier, for the `state` track: whether objects and joints are where a step or the goal wants them."""

from vla_core.cancellation import Cancellation
from vla_core.language.grounding import ground
from vla_core.language.subgoals import persistent_subgoals
from vla_core.mission import Brief, Track, Verdict, VerificationQuery
from vla_verifier.goal_check import GoalCheck
from vla_verifier.postconditions import Postcondition, required_count, scene_of


class SceneVerifier:
    """Grounds an instruction in the baseline scene, and checks its postconditions in the present one."""

    track: Track = "state"
    needs_model = False

    def __init__(self, brief: Brief) -> None:
        self._goal_check = GoalCheck(brief.vocabulary)

    def check(self, goal: str) -> None:
        self._goal_check.require_readable(goal)

    def judge(self, question: VerificationQuery, canceled: Cancellation) -> Verdict:
        if question.moment == "goal":
            return self._goal_check.verdict(question)
        subgoals = [grounded.subgoal for grounded in ground(question.step.instruction, scene_of(question.before))]
        # The last one is always checked, and an earlier one only if its effect should still be there.
        last = subgoals[-1]
        earlier = [subgoal for subgoal in persistent_subgoals(subgoals) if subgoal is not last]
        conditions = [Postcondition.of(subgoal, required_count(question.step)) for subgoal in (*earlier, last)]
        verdicts = [condition.verdict(question.before, question.now) for condition in conditions]
        for verdict in verdicts:
            if verdict.verdict != "completed":
                return verdict
        return Verdict("completed", " ".join(verdict.reason for verdict in verdicts))
