"""Progress: which of a goal's steps are still to do, by the scene as it is and by the steps that were verified."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from vla_core.language.subgoals import Give, Operate, Put, moved_objects
from vla_core.mission import PlanStep
from vla_core.scene import Scene
from vla_planner.planners.step_writer import GoalStep


def remaining_steps(
    wanted: Sequence[GoalStep],
    first: Scene,
    first_held: Sequence[str],
    now: Scene,
    held: Sequence[str],
    done: Sequence[PlanStep],
) -> list[PlanStep]:
    verified = Counter(step.instruction for step in done)
    repeats: Counter[str] = Counter()
    remaining: list[GoalStep] = []
    for index, each in enumerate(wanted):
        subgoal = each.subgoal
        instruction = each.step.instruction
        repeat = repeats[instruction]  # "two pens" is one step twice
        repeats[instruction] += 1
        is_verified = repeat < verified[instruction]
        waiting = _waiting(each, now, held)
        is_moved_on = any(_moves_the_same(later, each) for later in wanted[index + 1 :])
        if not isinstance(subgoal, Put | Give | Operate):
            needed = not is_verified
        elif is_verified and (is_moved_on or isinstance(subgoal, Give)):
            needed = False
        elif not is_verified and any(_may_undo(earlier, each) for earlier in remaining):
            needed = True
        elif isinstance(subgoal, Operate):
            needed = not subgoal.done(now)
        elif subgoal.every or len(subgoal.things) == 1:
            needed = bool(waiting) and (not remaining or remaining[-1] != each)
        else:
            achieved = _achieved(subgoal, waiting, first, first_held, now)
            needed = achieved <= repeat < achieved + len(waiting)
        if needed:
            remaining.append(each)
    return [_with_rationale(each, _waiting(each, now, held)) for each in remaining]


def _waiting(each: GoalStep, now: Scene, held: Sequence[str]) -> list[str]:
    """For an entry, an object that the cameras have lost counts as moved, or another would be taken in its place."""
    subgoal = each.subgoal
    present = [item for item in now.objects if item.name in moved_objects(subgoal)]
    lost = [item.name for item in present if item.evidence == "missing" and item.name not in held]
    names = subgoal.waiting(now, held) if isinstance(subgoal, Put) else [item.name for item in present]
    names = [name for name in names if name not in lost]
    return names if each.is_entry else names + lost


def _achieved(subgoal: Put | Give, waiting: Sequence[str], first: Scene, first_held: Sequence[str], now: Scene) -> int:
    """How many of the objects have got there since the mission began. What was handed over has left the scene."""
    if isinstance(subgoal, Give):
        return len(subgoal.things) - len(waiting)
    return max(0, len(now.names.intersection(subgoal.waiting(first, first_held))) - len(waiting))


def _moves_the_same(step: GoalStep, other: GoalStep) -> bool:
    is_repeat = step.step.instruction == other.step.instruction
    return not (is_repeat or set(moved_objects(step.subgoal)).isdisjoint(moved_objects(other.subgoal)))


def _may_undo(earlier: GoalStep, later: GoalStep) -> bool:
    """Whether the later step may be needed after the earlier one, although the scene meets it now."""
    goal = later.subgoal
    if isinstance(goal, Operate):  # a placement opens what is in its way
        return True
    moves_the_target = isinstance(goal, Put) and goal.destination.target in moved_objects(earlier.subgoal)
    return moves_the_target or _moves_the_same(earlier, later)


def _with_rationale(each: GoalStep, waiting: Sequence[str]) -> PlanStep:
    if not (each.is_entry and waiting and isinstance(each.subgoal, Put | Give)):
        return each.step
    state = "Out of place" if isinstance(each.subgoal, Put) else "At hand"
    return replace(each.step, rationale=f"{state}: {', '.join(waiting)}.")
