"""Unloading: a plan begins by putting down what a stopped or failed mission left in the hand."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from vla_core.cancellation import Cancellation
from vla_core.language.entries import ground_entries
from vla_core.language.grounding import ground
from vla_core.language.parser import is_put_down, plainest_commands, sole_command
from vla_core.language.spatial_relations import Destination, is_at, is_container, is_tray
from vla_core.language.subgoals import GroundedGoal, Hold, Hover, Put, moved_objects
from vla_core.language.syntax import Lift, PutDown, Reach
from vla_core.language.wording import sentence
from vla_core.mission import History, Plan, Planner, PlanStep, View
from vla_core.phrases import matching
from vla_core.robot import RobotState
from vla_core.scene import Scene, SceneObject
from vla_core.shapes.grasp_state import in_hand, is_gripped
from vla_core.status import Refused

PUT_IT_DOWN = "Put it down."  # accepted as a goal or a given step, whatever the vocabulary

Look = Callable[[], tuple[RobotState, Scene]]


class UnloadingPlanner:
    """Wraps any planner, for a skill that can put a load down. `look` serves a planner that is shown no scene."""

    def __init__(self, planner: Planner, vocabulary: Sequence[str], look: Look) -> None:
        self.track = planner.track
        self._planner = planner
        self._look = look
        self._vocabulary = vocabulary

    def check(self, goal: str) -> None:
        if not is_put_down(goal):
            self._planner.check(goal)

    def check_given(self, steps: Sequence[PlanStep]) -> None:
        """Nobody may add to a caller's own plan, so one that a load stands in the way of is refused."""
        state, scene = self._look()
        for load in in_hand(scene, state)[:1]:
            if not _takes_over(steps[0], load, scene):
                raise Refused(f"The hand holds the {load.label}. Send '{PUT_IT_DOWN}' on its own first.")

    def plan(self, goal: str, view: View, history: History, canceled: Cancellation) -> Plan:
        command = sole_command(goal)
        named_load = command.load if isinstance(command, PutDown) else None
        plan = Plan() if isinstance(command, PutDown) else self._planner.plan(goal, view, history, canceled)
        state, scene = (view.state, view.scene) if view.state and view.scene else self._look()
        load = next(iter(in_hand(scene, state)), None)
        if named_load and not (history.done or load in matching(scene, named_load)):
            return Plan(unmet=(f"The hand does not hold the {named_load.text}.",))
        if load is None or not _is_in_the_way(load, scene, goal, plan, history):
            return plan
        put = GroundedGoal(Put((load.name,), self._destination(load, scene, state)))
        step = PlanStep(sentence(put, scene), "single", "It is still in the hand.", put)
        return replace(plan, steps=(step, *plan.steps))

    def _destination(self, load: SceneObject, scene: Scene, state: RobotState) -> Destination:
        """Where it rests already; else a spare tray, if no skill would fetch it from the table; else the table."""
        others = [item for item in scene.objects if item.name != load.name]
        if not is_gripped(load, state.tool_pose, state.gripper_width):
            for item in sorted(others, key=lambda item: -item.bounds.low[2]):
                if is_at(load, place := Destination("in" if is_container(item) else "on", item.name), scene):
                    return place
        placements = [entry for entry in ground_entries(self._vocabulary, scene) if entry.destination]
        if placements and not any(load.name in entry.things for entry in placements):
            reserved = [entry.destination.target for entry in placements if entry.destination]
            for tray in others:
                if tray.name not in reserved and _is_empty_tray(tray, others):
                    return Destination("in", tray.name)
        tables = [item for item in others if item.is_furniture and item.bounds.high[2] < load.bounds.high[2]]
        if not tables:
            raise Refused(f"The hand holds the {load.label}, and there is no table under it. Say where to put it.")
        table = min(tables, key=lambda item: abs(item.bounds.high[2] - load.foot[2]))
        return Destination("on", table.name)


def _is_empty_tray(tray: SceneObject, objects: Sequence[SceneObject]) -> bool:
    return is_tray(tray) and not any(item is not tray and item.is_at("in", tray) for item in objects)


def _is_in_the_way(load: SceneObject, scene: Scene, goal: str, plan: Plan, history: History) -> bool:
    if plan.steps:
        return not _takes_over(plan.steps[0], load, scene)
    if plan.unmet and not history.done:  # an impossible goal moves nothing
        return False
    if history.done and (last := history.done[-1].grounded):
        return not isinstance(last.subgoal, Hold | Hover)
    commands = plainest_commands(history.done[-1].instruction if history.done else goal)
    return not (commands and isinstance(commands[-1], Lift | Reach))


def _takes_over(step: PlanStep, load: SceneObject, scene: Scene) -> bool:
    """Whether the step can begin with this load in the hand."""
    try:
        first = (step.grounded or ground(step.instruction, scene)[0]).subgoal
    except Refused:  # words for a model that writes programs
        return load.label.split()[-1] in step.instruction.casefold()
    return isinstance(first, Hover) or load.name in moved_objects(first)
