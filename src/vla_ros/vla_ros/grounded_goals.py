"""Conversion between grounded goals and their messages. A message may come from any client, so it is checked."""

from math import isfinite

from geometry_msgs.msg import Point

from vla_core.language.spatial_relations import RELATION_WORDS, SECTIONS, Destination
from vla_core.language.subgoals import Give, GoHome, GroundedGoal, Hold, Hover, Operate, Put, Subgoal, Wave
from vla_core.status import Refused
from vla_interfaces import msg

MAX_OBJECTS = 200  # in each list of one goal
QUOTED_CHARACTERS = 40
JOINT_STATES = ("open", "closed", "on", "off")


def grounded_message(goal: GroundedGoal) -> msg.GroundedGoal:
    message = msg.GroundedGoal(avoiding=goal.avoiding, slowly=goal.slowly, left_alone=goal.left_alone)
    match goal.subgoal:
        case Put(things, destination, every, pushed):
            message.action = message.PUSH if pushed else message.PUT
            message.objects = things
            message.every = every
            message.destination = _destination_message(destination)
        case Give(things, every):
            message.action = message.GIVE
            message.objects = things
            message.every = every
        case Hold(things):
            message.action = message.HOLD
            message.objects = things
        case Operate(part, state):
            message.action = message.OPERATE
            message.objects = [part]
            message.state = state
        case Hover(target, height):
            message.action = message.HOVER
            message.objects = [target]
            message.height = float(height)
        case Wave():
            message.action = message.WAVE
        case GoHome():
            message.action = message.GO_HOME
    return message


def grounded_from(message: msg.GroundedGoal) -> GroundedGoal:
    """Raises `Refused` for a message that describes no goal."""
    if max(map(len, (message.objects, message.avoiding, message.left_alone))) > MAX_OBJECTS:
        raise Refused(f"A grounded goal may list at most {MAX_OBJECTS} objects.")
    return GroundedGoal(_subgoal_from(message), tuple(message.avoiding), message.slowly, tuple(message.left_alone))


def _subgoal_from(message: msg.GroundedGoal) -> Subgoal:
    match message.action, tuple(message.objects):
        case message.PUT | message.PUSH, things if things:
            destination = _destination_from(message.destination)
            return Put(things, destination, message.every, pushed=message.action == message.PUSH)
        case message.GIVE, things if things:
            return Give(things, message.every)
        case message.HOLD, things if things:
            return Hold(things)
        case message.OPERATE, (part,):
            return Operate(part, _one_of(JOINT_STATES, message.state, "state"))
        case message.HOVER, (target,):
            return Hover(target, _length(message.height, "height"))
        case message.WAVE, ():
            return Wave()
        case message.GO_HOME, ():
            return GoHome()
    raise Refused(f"There is no action '{message.action[:QUOTED_CHARACTERS]}' for {len(message.objects)} objects.")


def _destination_message(place: Destination) -> msg.Destination:
    message = msg.Destination(relation=place.relation, target=place.target, section=place.section, other=place.other)
    message.radius = float(place.radius)
    if place.point is not None:
        x, y, z = map(float, place.point)
        message.point = [Point(x=x, y=y, z=z)]
    return message


def _destination_from(message: msg.Destination) -> Destination:
    relation = _one_of(tuple(RELATION_WORDS), message.relation, "relation")
    section = _one_of(SECTIONS, message.section, "section")
    point = next(((each.x, each.y, each.z) for each in message.point), None)
    if (relation == "at") != (point is not None) or not all(map(isfinite, point or ())):
        raise Refused("The relation 'at' needs a finite point, and no other relation takes one.")
    if (relation == "between") != bool(message.other):
        raise Refused("The relation 'between' needs `other`, and no other relation takes it.")
    radius = _length(message.radius, "radius")
    return Destination(relation, message.target, section, message.other, point=point, radius=radius)


def _one_of(choices: tuple[str, ...], value: str, field: str) -> str:
    if value not in choices:
        listed = ", ".join(filter(None, choices))
        raise Refused(f"{field} is '{value[:QUOTED_CHARACTERS]}'; it must be one of {listed}.")
    return value


def _length(metres: float, field: str) -> float:
    if not (isfinite(metres) and metres >= 0):
        raise Refused(f"{field} is {metres}; it must be 0 or more metres.")
    return metres
