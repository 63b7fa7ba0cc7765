"""Open-vocabulary plans, for a mission that allows any instruction: a step for each thing that the goal asks."""

from collections import Counter
from dataclasses import replace

import numpy as np

from vla_core.colours import HUES
from vla_core.language.grounding import GroundedGoal, ground
from vla_core.language.spatial_relations import RELATION_WORDS, Destination
from vla_core.language.subgoals import Give, Hold, Hover, Operate, Put, Subgoal, persistent_subgoals
from vla_core.mission import MAX_PLAN_STEPS, History, Plan, PlanStep, View
from vla_core.phrases import POSITIONS, matching
from vla_core.scene import Scene
from vla_core.shapes.grasp_state import in_hand
from vla_core.status import Refused

OPERATION_VERBS = {"open": "Open", "closed": "Close", "on": "Turn on", "off": "Turn off"}


def plan_open_vocabulary(goal: str, view: View, history: History) -> Plan:
    first = history.first.scene
    now = view.scene
    if first is None or now is None:
        raise Refused("This robot gives no object poses, so list its skills in tasks.yaml, or plan with a model.")
    try:
        parts = [
            replace(part, subgoal=_with_one_object(part.subgoal, first, history.first)) for part in ground(goal, first)
        ]
    except Refused as refusal:
        return Plan(unmet=(str(refusal),))
    if len(parts) > MAX_PLAN_STEPS:
        raise Refused(f"The goal takes {len(parts)} steps; the limit is {MAX_PLAN_STEPS}.")

    must_last = persistent_subgoals([part.subgoal for part in parts])
    verified = Counter(history.done)
    steps: list[PlanStep] = []
    for part in parts:
        step = PlanStep(sentence(part, first), "single", "A part of the goal.")
        holds = _holds(part.subgoal, now, view)
        if verified[step]:
            verified[step] -= 1
            needed = part.subgoal in must_last and not holds
        else:
            needed = bool(steps) or not holds  # an earlier step may undo it
        if needed:
            steps.append(step)
    return Plan(tuple(steps))


def _holds(subgoal: Subgoal, scene: Scene, view: View) -> bool:
    if isinstance(subgoal, Put):
        if any(item.evidence == "missing" for item in scene.objects if item.name in subgoal.things):
            return False
        return not subgoal.waiting(scene, [item.name for item in in_hand(scene, view.state)])
    return isinstance(subgoal, Operate) and subgoal.done(scene)


def _with_one_object(subgoal: Subgoal, scene: Scene, view: View) -> Subgoal:
    """Where any one of several will do, the nearest is chosen, so that a second plan means the same one."""
    if not (isinstance(subgoal, Hold) or (isinstance(subgoal, Put | Give) and not subgoal.every)):
        return subgoal
    hand = view.state.tool_pose.position if view.state else np.zeros(3)
    held = [item.name for item in in_hand(scene, view.state)]
    waiting = subgoal.waiting(scene, held) if isinstance(subgoal, Put) else []
    nearest = min(waiting or subgoal.things, key=lambda name: float(np.linalg.norm(scene[name].centroid - hand)))
    return replace(subgoal, things=(nearest,))


def sentence(part: GroundedGoal, scene: Scene) -> str:
    """An instruction that grounds to this part of the goal again."""

    def named(*names: str) -> str:
        return " and ".join(_phrase(name, scene) for name in names)

    match subgoal := part.subgoal:
        case Put(things, place):
            targets = [place.target, place.other] if place.other else [place.target]
            words = f"{'Push' if subgoal.pushed else 'Put'} {named(*things)} {_relation(place)} {named(*targets)}"
        case Give(things):
            words = f"Hand me {named(*things)}"
        case Hold(things):
            words = f"Pick up {named(*things)}"
        case Operate(name, state):
            words = f"{OPERATION_VERBS[state]} {named(name)}"
        case Hover(target, height):
            words = f"Move {100 * height:g} cm above {named(target)}"
        case _:
            words = "Wave"
    if part.slowly:
        words += " slowly"
    if part.avoiding:
        words += f", avoiding {named(*part.avoiding)}"
    return f"{words}."


def _relation(place: Destination) -> str:
    if place.section in ("top", "shelf"):
        return "on top of" if place.section == "top" else "on the shelf of"
    return (
        f"{RELATION_WORDS[place.relation]} the {place.section} part of"
        if place.section
        else RELATION_WORDS[place.relation]
    )


def _phrase(name: str, scene: Scene) -> str:
    """Plain words if they will go on meaning just this object, and else its name."""
    item = scene[name]
    owner = f" of {_phrase(item.parent, scene)}" if item.parent else ""
    positions = ("", *(f"{position} " for position in POSITIONS if not item.movable))
    # How dark a grey looks changes with the light, so only a hue that no other of its kind has will do.
    others = [other for other in scene.objects if other.label == item.label and other is not item]
    own_hues = set(HUES).difference(*(other.colours for other in others))
    adjectives = (*positions, *(f"{colour} " for colour in item.colours[:1] if colour in own_hues))
    phrases = (f"the {adjective}{item.label}{owner}" for adjective in adjectives)
    return next((phrase for phrase in phrases if matching(scene, phrase) == [item]), name)
