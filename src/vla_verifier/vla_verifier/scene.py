"""The scene verifier, for the `state` track: whether objects and joints are where a step or the goal wants them."""

from vla_core.cancellation import Cancellation
from vla_core.language.subgoals import persistent_subgoals
from vla_core.mission import Brief, Track, Verdict, VerificationQuery
from vla_verifier.goal_check import GoalCheck
from vla_verifier.postconditions import Postcondition, goals_of, required_count, scene_of
from vla_verifier.side_effects import not_left_alone


class SceneVerifier:
    """Checks a step's postconditions in the present scene, against the baseline."""

    track: Track = "state"
    needs_model = False

    def __init__(self, brief: Brief) -> None:
        self._goal_check = GoalCheck(brief.vocabulary)

    def check(self, goal: str) -> None:
        self._goal_check.require_readable(goal)

    def judge(self, question: VerificationQuery, canceled: Cancellation) -> Verdict:
        if question.moment == "goal":
            return self._goal_check.verdict(question)
        goals = goals_of(question.step, scene_of(question.before))
        if disturbed := not_left_alone(goals, question.before, question.now):
            return Verdict("failed", f"What was to be left alone has moved: {', '.join(disturbed)}.", final=True)
        subgoals = [goal.subgoal for goal in goals]
        # The last one is always checked, and an earlier one only if its effect should still be there.
        last = subgoals[-1]
        earlier = [subgoal for subgoal in persistent_subgoals(subgoals) if subgoal is not last]
        conditions = [Postcondition.of(subgoal, required_count(question.step)) for subgoal in (*earlier, last)]
        verdicts = [condition.verdict(question.before, question.now) for condition in conditions]
        for verdict in verdicts:
            if verdict.verdict != "completed":
                return verdict
        return Verdict("completed", " ".join(verdict.reason for verdict in verdicts))
