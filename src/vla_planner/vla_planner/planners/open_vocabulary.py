"""The built-in planner's plan for a mission that allows any instruction: a step for each thing that the goal asks."""

from collections import Counter
from dataclasses import replace

import numpy as np

from vla_core.geometry import Array
from vla_core.language.grounding import GroundedGoal, ground
from vla_core.language.spatial_relations import WORDS, Destination
from vla_core.language.subgoals import Give, Hold, Hover, Operate, Put, Subgoal, lasting
from vla_core.mission import MAX_STEPS, History, Plan, PlanStep, View
from vla_core.phrases import POSITIONS, matching
from vla_core.scene import Scene
from vla_core.shapes.grasp_state import in_hand
from vla_core.status import Refused

VERBS = {"open": "Open", "closed": "Close", "on": "Turn on", "off": "Turn off"}


def plan_freely(goal: str, view: View, history: History) -> Plan:
    first, now = history.first.scene, view.scene
    if first is None or now is None:
        raise Refused("This robot gives no object poses, so list its skills in tasks.yaml, or plan with a model.")
    hand = history.first.state.tool_pose.position if history.first.state else np.zeros(3)
    held_at_first = [item.name for item in in_hand(first, history.first.state)]
    try:
        errands = [
            replace(errand, chore=_settled(errand.chore, first, hand, held_at_first)) for errand in ground(goal, first)
        ]
    except Refused as refusal:
        return Plan(unmet=(str(refusal),))
    if len(errands) > MAX_STEPS:
        raise Refused(f"The goal takes {len(errands)} steps; the limit is {MAX_STEPS}.")
    kept, done, steps = lasting([errand.chore for errand in errands]), Counter(history.done), list[PlanStep]()
    held = [item.name for item in in_hand(now, view.state)]
    for errand in errands:
        step, chore = PlanStep(sentence(errand, first), "single", "A part of the goal."), errand.chore
        if isinstance(chore, Put):
            holds = not chore.waiting(now, held)
        else:
            holds = isinstance(chore, Operate) and chore.done(now)
        done[step] -= 1
        if (chore in kept and not holds) if done[step] >= 0 else (steps or not holds):
            steps.append(step)
    return Plan(tuple(steps))


def _settled(chore: Subgoal, scene: Scene, hand: Array, held: list[str]) -> Subgoal:
    """Where any one of several will do, the nearest is chosen, so that a second plan means the same one."""
    if isinstance(chore, Hold) or (isinstance(chore, Put | Give) and not chore.every):
        waiting = chore.waiting(scene, held) if isinstance(chore, Put) else []
        nearest = min(waiting or chore.things, key=lambda name: float(np.linalg.norm(scene[name].centroid - hand)))
        return replace(chore, things=(nearest,))
    return chore


def sentence(errand: GroundedGoal, scene: Scene) -> str:
    def named(*names: str) -> str:
        return " and ".join(_phrase(name, scene) for name in names)

    match chore := errand.chore:
        case Put(things, place):
            words = f"{'Push' if chore.pushed else 'Put'} {named(*things)} {_relation(place)} "
            words += named(place.target, *filter(None, [place.other]))
        case Give(things):
            words = f"Hand me {named(*things)}"
        case Hold(things):
            words = f"Pick up {named(*things)}"
        case Operate(part, state):
            words = f"{VERBS[state]} {named(part)}"
        case Hover(target, height):
            words = f"Move {100 * height:g} cm above {named(target)}"
        case _:
            words = "Wave"
    return f"{words}{' slowly' * errand.slowly}{f', avoiding {named(*errand.avoiding)}' * bool(errand.avoiding)}."


def _relation(place: Destination) -> str:
    if place.section in ("top", "shelf"):
        return "on top of" if place.section == "top" else "on the shelf of"
    return WORDS[place.relation] + f" the {place.section} part of" * bool(place.section)


def _phrase(name: str, scene: Scene) -> str:
    """Plain words if they will go on meaning just this object, and else its name."""
    item = scene[name]
    owner = f" of {_phrase(item.parent, scene)}" if item.parent else ""
    positions = ("", *(f"{position} " for position in POSITIONS if not item.movable))
    phrases = (f"the {position}{item.label}{owner}" for position in positions)
    return next((phrase for phrase in phrases if matching(scene, phrase) == [item]), name)
