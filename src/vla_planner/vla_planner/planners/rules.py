"""The rule-based planner: grounds a goal in the mission's first scene, and gives the steps that are still to do."""

from collections.abc import Sequence

from vla_core.cancellation import Cancellation
from vla_core.language.grounding import GoalGrounding, ground_parts
from vla_core.language.parser import is_put_down, parse, plainest_commands
from vla_core.language.refusals import NotRead
from vla_core.language.subgoals import moved_objects
from vla_core.language.syntax import NounPhrase, Transport
from vla_core.mission import MAX_PLAN_STEPS, Brief, History, Plan, PlanStep, Track, View
from vla_core.scene import Scene
from vla_core.shapes.grasp_state import in_hand
from vla_core.status import Refused
from vla_planner.planners.entries_by_name import entry_asked_word_for_word, plan_without_scene
from vla_planner.planners.progress import remaining_steps
from vla_planner.planners.step_writer import GoalStep, StepWriter
from vla_planner.planners.unnamed_objects import possible_clutter, unnamed_remark


class RulePlanner:
    """The built-in `Planner`. It reads the goal with the parser, and the state of the work from the scene."""

    track: Track = "state"
    needs_model = False

    def __init__(self, brief: Brief) -> None:
        self._vocabulary = brief.vocabulary
        self._is_open = brief.is_open or not brief.vocabulary
        self._takes_objects = brief.takes_objects

    def check(self, goal: str) -> None:
        if entry_asked_word_for_word(goal, self._vocabulary):
            return
        if is_put_down(goal):
            raise Refused("This robot's skill cannot put a load down by itself. Say where it is to go.")
        try:
            parse(goal)
        except NotRead:
            if self._is_open:
                raise
            entries = "".join(f"\n  {entry}" for entry in self._vocabulary)
            raise NotRead(
                f"The goal '{goal}' is outside the mission's vocabulary. Ask to clean the desk, or for any of:{entries}"
            ) from None

    def plan(self, goal: str, view: View, history: History, canceled: Cancellation) -> Plan:
        self.check(goal)
        first = history.first.scene
        if entry := entry_asked_word_for_word(goal, self._vocabulary):
            is_done = any(step.instruction == entry for step in history.done)
            plan = Plan(() if is_done else (PlanStep(entry, "single", "Asked for by name."),))
        elif first and view.scene:
            plan = self._plan_in_scene(goal, first, view.scene, view, history)
        else:
            plan = plan_without_scene(goal, self._vocabulary, history)
        if len(plan.steps) > MAX_PLAN_STEPS:
            raise Refused(f"The goal takes {len(plan.steps)} steps; the limit is {MAX_PLAN_STEPS}.")
        return plan

    def _plan_in_scene(self, goal: str, first: Scene, now: Scene, view: View, history: History) -> Plan:
        phrases = _phrases_to_move(goal)
        if any(phrase.count is None for phrase in phrases):  # "all" takes in what was hidden at first
            first = first.with_discoveries(now)
        try:
            grounding = ground_parts(goal, first, self._vocabulary)
        except Refused as refusal:
            return Plan(unmet=(str(refusal),))

        held = _held(view)
        writer = StepWriter(self._vocabulary, self._is_open, self._takes_objects, first, history.first.state)
        wanted: list[GoalStep] = []
        for stage in grounding.stages:
            wanted += _in_best_order([step for each in stage for step in writer.steps_for(each)], held, history)
        steps = remaining_steps(wanted, first, _held(history.first), now, held, history.done)

        is_for_everything = any(phrase.is_everything for phrase in phrases)
        unmet = [*map(str, grounding.absent), *_homeless(grounding, is_for_everything, now, held), *writer.unmet]
        remark = unnamed_remark(now) if is_for_everything else ""
        if remark and not (steps or history.done or history.failed):  # a desk full of strange things is not clean
            unmet.append(f"Nothing that could be named is out of place. {remark}")
        elif remark and not steps and (clutter := possible_clutter(now)):
            unmet.append(f"What could not be named may be out of place: {', '.join(clutter)}.")
        return Plan(tuple(steps), tuple(dict.fromkeys(unmet)), remark)


def _phrases_to_move(goal: str) -> list[NounPhrase]:
    return [thing for command in plainest_commands(goal) if isinstance(command, Transport) for thing in command.things]


def _held(view: View) -> list[str]:
    return [item.name for item in in_hand(view.scene, view.state)]


def _in_best_order(steps: Sequence[GoalStep], held: Sequence[str], history: History) -> list[GoalStep]:
    """What is in the hand cannot wait. What has failed goes last, when less is in its way."""

    def priority(each: GoalStep) -> tuple[bool, int]:
        failures = sum(failed.instruction == each.step.instruction for failed in history.failed)
        return set(held).isdisjoint(moved_objects(each.subgoal)), failures

    return sorted(steps, key=priority)


def _homeless(grounding: GoalGrounding, is_for_everything: bool, now: Scene, held: Sequence[str]) -> list[str]:
    """A load that has no home is put down first, and only then is it known to be out of place."""

    def lies_about(name: str) -> bool:
        return name in now.names and name not in held and not now.is_put_away(now[name])

    return [each.reason for each in grounding.homeless if not is_for_everything or any(map(lies_about, each.things))]
