"""Wording: a grounded goal as a plain sentence, for the person who approves it and for a policy that reads words."""

import numpy as np

from vla_core.colours import HUES
from vla_core.language.grammar import POSITIONS
from vla_core.language.spatial_relations import DIRECTIONS, RELATION_WORDS, Destination
from vla_core.language.subgoals import Give, GoHome, GroundedGoal, Hold, Hover, Operate, Put
from vla_core.phrases import matching
from vla_core.scene import Scene

OPERATION_VERBS = {"open": "Open", "closed": "Close", "on": "Turn on", "off": "Turn off"}
MAX_SIDEWAYS_M = 0.005  # of an offset that is worded as one direction


def sentence(goal: GroundedGoal, scene: Scene) -> str:
    """If it leaves no choice of objects, and names no point by its coordinates, it grounds to the same goal again."""

    def named(*names: str, every: bool = True) -> str:
        kind = f"every {scene[names[0]].label}"
        if every and len(names) > 1 and {item.name for item in matching(scene, kind)} == set(names):
            return kind
        return (" and " if every else " or ").join(phrase_for(name, scene) for name in names)

    match goal.subgoal:
        case Put(things, place, every, pushed) if place.point is not None:
            words = f"{'Push' if pushed else 'Move'} {named(*things, every=every)} {_to_point(things, place, scene)}"
        case Put(things, place, every, pushed):
            targets = " and ".join(named(name) for name in (place.target, place.other) if name)
            words = f"{'Push' if pushed else 'Put'} {named(*things, every=every)} {_relation(place)} {targets}"
        case Give(things, every):
            words = f"Hand me {named(*things, every=every)}"
        case Hold(things):
            words = f"Pick up {named(*things, every=False)}"
        case Operate(name, state):
            words = f"{OPERATION_VERBS[state]} {named(name)}"
        case Hover(target, height):
            words = f"Move {100 * height:g} cm above {named(target)}"
        case GoHome():
            words = "Go home"
        case _:
            words = "Wave"
    if goal.slowly:
        words += " slowly"
    if goal.avoiding:
        words += f", avoiding {named(*goal.avoiding)}"
    return f"{words}."


def phrase_for(name: str, scene: Scene) -> str:
    """Plain words if they will go on meaning just this object, and else its name."""
    item = scene[name]
    owner = f" of {phrase_for(item.parent, scene)}" if item.parent else ""
    positions = ("", *(f"{position} " for position in POSITIONS if not item.movable))
    # How dark a grey looks changes with the light, so only a hue that no other of its kind has will do.
    others = [other for other in scene.objects if other.label == item.label and other is not item]
    own_hues = set(HUES).difference(*(other.colours for other in others))
    adjectives = (*positions, *(f"{colour} " for colour in item.colours[:1] if colour in own_hues))
    phrases = (f"the {adjective}{item.label}{owner}" for adjective in adjectives)
    return next((phrase for phrase in phrases if matching(scene, phrase) == [item]), name)


def _relation(place: Destination) -> str:
    if place.section in ("top", "shelf"):
        return "on top of" if place.section == "top" else "on the shelf of"
    relation = RELATION_WORDS[place.relation]
    return f"{relation} the {place.section} part of" if place.section else relation


def _to_point(things: tuple[str, ...], place: Destination, scene: Scene) -> str:
    assert place.point is not None
    offset = (place.point - scene[things[0]].foot) * (1, 1, 0)
    for side, direction in DIRECTIONS.items():
        distance = float(offset @ direction)
        is_straight = distance > 0 and np.linalg.norm(offset - distance * direction) < MAX_SIDEWAYS_M
        if is_straight and len(things) == 1 and not place.radius:
            return f"{round(100 * distance):g} cm to the {side}"
    support = f" on {phrase_for(place.target, scene)}" if place.target else ""
    return f"to the point ({place.point[0]:.2f}, {place.point[1]:.2f}){support}"
