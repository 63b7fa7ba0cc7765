"""A model's steps as data: their JSON form, and their grounding in the scene by object ids."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from vla_core.language.by_id import destination_by_id, movable_by_id, object_by_id, operation_by_id
from vla_core.language.point_destinations import destination_at, offset_point
from vla_core.language.spatial_relations import RELATION_WORDS, SECTIONS, Destination
from vla_core.language.subgoals import Give, GoHome, GroundedGoal, Hold, Put, Subgoal, Wave
from vla_core.lexicon import UNKNOWN_LABEL
from vla_core.models import replies
from vla_core.scene import Scene
from vla_core.status import Refused
from vla_perception.user_labels import MAX_LABEL_CHARACTERS, normalise_label

MAX_IDS = 50  # in one list
MAX_COORDINATE_M = 100
JOINT_STATES = {"open": "open", "close": "closed", "turn_on": "on", "turn_off": "off"}  # by action
GESTURES: dict[str, Subgoal] = {"wave": Wave(), "go_home": GoHome()}
ACTIONS = ("put", "push", "hand_over", "pick_up", *JOINT_STATES, *GESTURES)


class StepData(BaseModel):
    """A step as the model writes it. The descriptions go into its prompt, and into the errors sent back to it."""

    model_config = ConfigDict(allow_inf_nan=False)

    action: str = Field(description=f"one of {', '.join(ACTIONS)}; put needs no pick_up before it")
    objects: list[str] = Field(
        default=[],
        max_length=MAX_IDS,
        description="a list of the ids to act on, all of them; to open, close or turn, one drawer, door or knob",
    )
    relation: str = Field(default="", description=f"for put and push, one of {', '.join(RELATION_WORDS)}")
    targets: list[str] = Field(
        default=[], max_length=2, description="a list with the id that the relation is to, or two ids for between"
    )
    section: str = Field(default="", description=f"for a part of the target, one of {', '.join(SECTIONS[1:])}")
    point: list[float] = Field(
        default=[], max_length=3, description="with the relation at: [x, y] in metres, where one object is to stand"
    )
    right: float = Field(
        default=0.0,
        ge=-MAX_COORDINATE_M,
        le=MAX_COORDINATE_M,
        description="with the relation at, in place of a point: metres to the right (negative: to the left) of where "
        "the object stood when the goal was given, or of the target if there is one",
    )
    front: float = Field(
        default=0.0,
        ge=-MAX_COORDINATE_M,
        le=MAX_COORDINATE_M,
        description="likewise, metres to the front (negative: to the back)",
    )
    avoid: list[str] = Field(
        default=[], max_length=MAX_IDS, description="a list of the ids that the hand must keep well away from"
    )
    slowly: bool = Field(default=False, description="true or false")

    @classmethod
    def read(cls, fields: Mapping[str, Any]) -> "StepData":
        """A field that is null counts as left out. Raises `Refused`."""
        try:
            return cls.model_validate({name: value for name, value in fields.items() if value is not None})
        except ValidationError as invalid:
            raise _wrong_field(str(invalid.errors()[0]["loc"][0])) from None


def step_manual() -> str:
    return "\n".join(f'"{name}": {field.description}.' for name, field in StepData.model_fields.items())


def ids_schema(scene: Scene, max_items: int = MAX_IDS) -> dict[str, Any]:
    ids = [item.name for item in scene.objects]
    return {"type": "array", "items": replies.choice(*ids), "maxItems": min(max_items, len(ids))}


def step_fields(scene: Scene, *other_actions: str) -> dict[str, dict[str, Any]]:
    """The JSON schema of each field."""
    return {
        "action": replies.choice(*ACTIONS, *other_actions),
        "objects": ids_schema(scene),
        "relation": replies.choice("", *RELATION_WORDS),
        "targets": ids_schema(scene, max_items=2),
        "section": replies.choice(*SECTIONS),
        "point": {"type": "array", "items": {"type": "number"}, "maxItems": 3},
        "right": {"type": "number"},
        "front": {"type": "number"},
        "avoid": ids_schema(scene),
        "slowly": {"type": "boolean"},
    }


def labels_schema(scene: Scene) -> dict[str, Any]:
    entry = replies.record(id=ids_schema(scene)["items"], label=replies.text(MAX_LABEL_CHARACTERS))
    return {"type": "array", "items": entry, "maxItems": len(scene.objects)}


def read_ids(value: Any, field: str, scene: Scene) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
        raise Refused(f'"{field}" must be a list of ids.')
    return tuple(object_by_id(scene, name).name for name in dict.fromkeys(value))


def read_labels(value: Any, scene: Scene) -> dict[str, str]:
    """By id. An object that has a label keeps it: a person may have given it."""
    if not isinstance(value, list) or not all(map(_is_label_entry, value)):
        raise Refused('"labels" must be a list of objects, each with an "id" and a "label".')
    unnamed = [entry for entry in value if object_by_id(scene, entry["id"]).label == UNKNOWN_LABEL]
    try:
        return {entry["id"]: normalise_label(entry["label"]) for entry in unnamed}
    except ValueError as problem:
        raise Refused(f'In "labels": {problem}.') from None


def with_labels(scene: Scene, labels: Mapping[str, str]) -> Scene:
    """As perception will give it once it has been told of them."""
    named = {name: replace(scene[name], label=label, movable=True) for name, label in labels.items()}
    return Scene(tuple(named.get(item.name, item) for item in scene.objects))


def ground_step(step: StepData, scene: Scene, first: Scene, moved_before: Collection[str]) -> GroundedGoal:
    """`first` is the scene when the goal was given. Earlier steps of the plan move `moved_before` out of the way."""
    return GroundedGoal(_subgoal(step, scene, first, moved_before), read_ids(step.avoid, "avoid", scene), step.slowly)


def _subgoal(step: StepData, scene: Scene, first: Scene, moved_before: Collection[str]) -> Subgoal:
    if step.action not in ACTIONS:
        raise _wrong_field("action")
    if step.action in GESTURES:
        return GESTURES[step.action]
    if not step.objects:
        raise _wrong_field("objects")
    if step.action in ("pick_up", *JOINT_STATES) and len(step.objects) > 1:
        raise Refused(f'{step.action} takes one id in "objects".')
    if step.action in JOINT_STATES:
        return operation_by_id(scene, step.objects[0], JOINT_STATES[step.action])
    things = movable_by_id(scene, step.objects)
    if step.action == "pick_up":
        return Hold(things)
    if step.action == "hand_over":
        return Give(things, every=True)
    if step.point or step.right or step.front:
        destination = _point_destination(step, scene, first, moved_before)
    else:
        destination = destination_by_id(scene, things, step.relation, step.targets, step.section)
    return Put(things, destination, every=True, pushed=step.action == "push")


def _point_destination(step: StepData, scene: Scene, first: Scene, moved_before: Collection[str]) -> Destination:
    """An offset counts from the first scene, so that a second plan does not move the object twice as far."""
    name, *others = step.objects
    if step.relation not in ("at", "") or others or (step.point and (step.right or step.front)):
        raise Refused('Either a "point" or an offset goes with the relation "at", and with one id in "objects".')
    if step.point and (len(step.point) == 1 or max(map(abs, step.point)) > MAX_COORDINATE_M):
        raise _wrong_field("point")
    origin = first[name] if name in first.names else scene[name]
    if step.targets and step.targets[0] != name:
        origin = object_by_id(scene, step.targets[0])
    point = step.point or offset_point(origin, step.right, step.front)
    return destination_at(point, scene.without(*set(moved_before) - {name}), [name])


def _is_label_entry(entry: Any) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("id"), str) and isinstance(entry.get("label"), str)


def _wrong_field(name: str) -> Refused:
    return Refused(f'"{name}" takes {StepData.model_fields[name].description}.')
