"""Grounding by id, for a model or a program that names objects itself. Each refusal says what would be accepted."""

from collections.abc import Sequence

from vla_core.language.spatial_relations import RELATION_WORDS, SECTIONS, Destination, placement_region
from vla_core.language.subgoals import JOINT_GOALS, Operate
from vla_core.lexicon import UNKNOWN_LABEL
from vla_core.scene import Scene, SceneObject
from vla_core.status import Refused

MAX_QUOTED_CHARACTERS = 80


def object_by_id(scene: Scene, name: str) -> SceneObject:
    if name not in scene.names:
        ids = ", ".join(item.name for item in scene.objects)
        raise Refused(f"There is no object '{name[:MAX_QUOTED_CHARACTERS]}'. The ids are: {ids}.")
    return scene[name]


def movable_by_id(scene: Scene, names: Sequence[str]) -> tuple[str, ...]:
    """The ids, each once."""
    for name in names:
        item = object_by_id(scene, name)
        if item.label == UNKNOWN_LABEL:
            raise Refused(f"{name} has no label, and is not moved until it is given one.")
        if not item.movable:
            raise Refused(f"The {item.label} is fixed in place.")
    return tuple(dict.fromkeys(names))


def destination_by_id(
    scene: Scene, things: Sequence[str], relation: str, targets: Sequence[str], section: str = ""
) -> Destination:
    """A place for `things`, in relation to other objects."""
    if relation not in RELATION_WORDS:
        raise Refused(f"`relation` is '{relation[:MAX_QUOTED_CHARACTERS]}'. It takes: {', '.join(RELATION_WORDS)}.")
    if section not in SECTIONS:
        raise Refused(f"`section` is '{section[:MAX_QUOTED_CHARACTERS]}'. It takes: {', '.join(SECTIONS[1:])}.")
    if relation == "at":
        raise Refused("The relation 'at' takes a point or an offset, not an object.")
    names = [object_by_id(scene, name).name for name in dict.fromkeys(targets)]
    if len(names) != (2 if relation == "between" else 1):
        raise Refused("The relation 'between' takes two targets, and every other relation one.")
    if both := set(names) & set(things):
        raise Refused(f"{both.pop()} cannot go {RELATION_WORDS[relation]} itself. An offset moves it from where it is.")
    drawers = [part.name for part in scene.parts(names[0]) if part.label == "drawer"]
    if relation == "in" and drawers and not section:
        raise Refused(f"Give the drawer of {names[0]} as the target: {', '.join(drawers)}.")
    destination = Destination(relation, names[0], section, other=names[1] if relation == "between" else "")
    placement_region(destination, scene, scene[things[0]])  # refuses a place that does not exist
    return destination


def operation_by_id(scene: Scene, part: str, state: str) -> Operate:
    item = object_by_id(scene, part)
    if not item.joint:
        parts = ", ".join(each.name for each in scene.parts(part)) or "none"
        raise Refused(f"{part} has no joint. Its moving parts: {parts}.")
    states = ("on", "off") if item.label == "knob" else ("open", "closed")
    if state not in states or (state, item.joint.kind) not in JOINT_GOALS:
        raise Refused(f"A {item.label} cannot be '{state[:MAX_QUOTED_CHARACTERS]}', only {' or '.join(states)}.")
    return Operate(part, state)
