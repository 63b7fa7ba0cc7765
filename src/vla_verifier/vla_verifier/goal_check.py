"""The whole-goal check: the user's own words hold, nothing else was moved, and the hand is empty."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from vla_core.language.parser import is_readable
from vla_core.language.subgoals import GoHome, GroundedGoal, Hold, Hover, Operate, Put, Wave
from vla_core.mission import PlanStep, Verdict, VerificationQuery, View, goal_of
from vla_core.scene import Scene
from vla_core.status import Refused
from vla_verifier.goal_conditions import read_goal_here
from vla_verifier.hand import names_in_hand
from vla_verifier.postconditions import Postcondition, cannot_see, completed_if, goals_of, required_count, scene_of
from vla_verifier.side_effects import lost_unasked, moved_unasked, not_left_alone, vanished


class GoalCheck:
    """The last check of a mission. It takes the goal and not the plan, so a plan that misses the goal cannot pass."""

    def __init__(self, vocabulary: Sequence[str]) -> None:
        self._vocabulary = vocabulary

    def require_readable(self, goal: str) -> None:
        if not is_readable(goal):
            raise Refused(f"The scene verifier could not check the goal '{goal}'. Reword it, or use --verifier vlm.")

    def verdict(self, question: VerificationQuery) -> Verdict:
        goal = question.step.instruction
        now = question.now
        baseline = scene_of(question.before).with_discoveries(scene_of(now))
        before = replace(question.before, scene=baseline)
        verified = _conditions_of_steps(question.done, baseline)
        goal_is_the_plan = question.grounded_goal is None and bool(question.done) and goal == goal_of(question.done)
        try:
            parts = [] if goal_is_the_plan else self._parts(question, baseline)
        except Refused as refusal:
            return Verdict("continue", f"The goal is not met. {refusal}")
        asked = _merged(verified if goal_is_the_plan else [Postcondition.of(part.subgoal, 1) for part in parts])

        if disturbed := not_left_alone(parts, question.before, now):
            return Verdict("failed", f"What was to be left alone has moved: {', '.join(disturbed)}.", final=True)

        for index, condition in enumerate(asked):
            verdict = _condition_verdict(condition, asked[index + 1 :], verified, before, now)
            if verdict.verdict != "completed":
                return replace(verdict, reason=f"The goal is not met: {verdict.reason}")
        if unasked := moved_unasked(asked, verified, question.before, now):
            return Verdict("failed", f"More was moved than the goal asks for: {', '.join(unasked)}.", final=True)
        if lost := lost_unasked(asked, question.before, now):
            return Verdict("continue", f"More may have been moved than the goal asks for. {cannot_see(lost)}")
        if gone := vanished([*asked, *verified], question.before, now):
            return Verdict("continue", f"The verifier cannot see {', '.join(gone)} any more.")
        loads = names_in_hand(now)
        if loads and not _may_hold(loads[0], asked, before):
            return Verdict("continue", f"The hand still holds the {scene_of(now)[loads[0]].label}.")
        all_in_view = all(item.evidence == "seen" for item in scene_of(now).objects)
        others = "nothing else was moved" if all_in_view else "nothing else was seen to move"
        return Verdict("completed", f"All that the goal asks for is so, and {others}.")

    def _parts(self, question: VerificationQuery, baseline: Scene) -> Sequence[GroundedGoal]:
        if question.grounded_goal is not None:
            return question.grounded_goal
        return read_goal_here(question.step.instruction, self._vocabulary, baseline, scene_of(question.now))


def _conditions_of_steps(steps: Sequence[PlanStep], baseline: Scene) -> list[Postcondition]:
    conditions = []
    for step in steps:
        with suppress(Refused):  # its words made sense only in the middle of the mission
            goals = goals_of(step, baseline)
            conditions += [Postcondition.of(grounded.subgoal, required_count(step)) for grounded in goals]
    return conditions


def _merged(conditions: Sequence[Postcondition]) -> list[Postcondition]:
    """Equal subgoals become one, in the place of the last, with their counts added: "a pen" twice is two pens."""
    merged: list[Postcondition] = []
    for condition in conditions:
        for earlier in [each for each in merged if each.subgoal == condition.subgoal]:
            merged.remove(earlier)
            count = earlier.count + condition.count if earlier.count and condition.count else None
            condition = Postcondition(condition.subgoal, count)
        merged.append(condition)
    return merged


def _condition_verdict(
    condition: Postcondition, later: Sequence[Postcondition], verified: Sequence[Postcondition], before: View, now: View
) -> Verdict:
    """What leaves no trace, or is undone by a later part of the goal, counts if a verified step did it."""
    if isinstance(condition.subgoal, Wave):
        waves = sum(isinstance(step.subgoal, Wave) for step in verified)
        return completed_if(waves >= (condition.count or 1), f"The arm waved {waves} times.")
    if isinstance(condition.subgoal, GoHome):
        went_home = any(isinstance(step.subgoal, GoHome) for step in verified)
        return completed_if(went_home, f"The arm has {'' if went_home else 'not '}gone home.")
    objects_move_again = any(set(condition.objects) & set(each.objects) for each in later)
    hand_moves_again = bool(later) and isinstance(condition.subgoal, Hold | Hover)
    if not (objects_move_again or hand_moves_again):
        return condition.verdict(before, now)
    if any(_achieves(step, condition) for step in verified):
        return Verdict("completed", "A step did it.")
    return condition.verdict(before, before)  # it may have held from the start


def _achieves(step: Postcondition, asked: Postcondition) -> bool:
    done = step.subgoal
    wanted = asked.subgoal
    if isinstance(wanted, Operate | Hover) or type(done) is not type(wanted):
        return done == wanted
    if isinstance(done, Put) and isinstance(wanted, Put) and done.destination != wanted.destination:
        return False
    return bool(set(step.objects) & set(asked.objects))


def _may_hold(load: str, asked: Sequence[Postcondition], before: View) -> bool:
    """Whether the goal ends with picking the load up, or only moves a hand that held it already."""
    handling = [condition for condition in asked if not isinstance(condition.subgoal, Hover | GoHome)]
    if not handling:
        return bool(asked) and load in names_in_hand(before)
    return isinstance(handling[-1].subgoal, Hold) and load in handling[-1].objects
