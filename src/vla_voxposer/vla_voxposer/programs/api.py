"""The program API: all that a program can call. The docstrings of the calls are its manual, which a model reads."""

import inspect
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from pydantic import ConfigDict, ValidationError, validate_call

from vla_core.geometry import Bounds, vector3
from vla_core.language.by_id import destination_by_id, movable_by_id, object_by_id, operation_by_id
from vla_core.language.grammar import normalise
from vla_core.language.point_destinations import destination_at, offset_point
from vla_core.language.spatial_relations import Destination
from vla_core.language.subgoals import Give, GoHome, Hold, Put, Wave
from vla_core.phrases import PhraseResolver
from vla_core.scene import Scene, SceneObject
from vla_core.status import Refused
from vla_voxposer.composer import ProgramGoal, Subtask
from vla_voxposer.planning.value_maps import MotionConstraints, Zone
from vla_voxposer.primitives.move_to_zone import MoveToZone
from vla_voxposer.programs.arguments import (
    Avoid,
    Grips,
    Metres,
    Names,
    Point,
    Radius,
    Region,
    Speeds,
    Target,
    invalid_argument,
    listed,
)

MAX_SUBTASKS = 50
DECIMALS = 4  # of a length in metres
PROGRAM_CALLS = (
    "find",
    "find_all",
    "position",
    "size",
    "offset",
    "zone",
    "put",
    "push",
    "pick",
    "hand_over",
    "set_joint",
    "move",
    "wave",
    "go_home",
)


class ProgramApi:
    """The functions of one program's run. They query one snapshot of the scene and record sub-tasks; nothing moves."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._resolver = PhraseResolver(scene)
        self.subtasks: list[Subtask] = []
        self.sources: list[str] = []  # for each sub-task, its call with literal arguments

    def find(self, phrase: str) -> str:
        """The id of the one object that a phrase such as "the bowl next to the plate" picks out."""
        return self._resolver.one(normalise(phrase)).name

    def find_all(self, phrase: str) -> list[str]:
        """The ids of all that it picks out."""
        return [item.name for item in self._resolver.candidates(normalise(phrase)).items]

    def position(self, name: str) -> list[float]:
        """The middle of the object's box, in metres: +x is the front, +y the right and +z up."""
        return [round(float(value), DECIMALS) for value in self._object(name).bounds.centre]

    def size(self, name: str) -> list[float]:
        """The sides of that box."""
        return [round(float(value), DECIMALS) for value in self._object(name).bounds.size]

    def offset(self, name: str, right: Metres = 0.0, front: Metres = 0.0) -> list[float]:
        """The point that many metres from where the object stands now. Negative is to the left, or the back."""
        return list(offset_point(self._object(name), right, front))

    def zone(self, around: str | Point, radius: Radius) -> Region:
        """All within `radius` of an object or of a point [x, y, z]. Value maps are painted with zones."""
        bounds = self._object(around).bounds if isinstance(around, str) else Bounds(around, around)
        return vector3(np.round(bounds.low, DECIMALS)), vector3(np.round(bounds.high, DECIMALS)), radius

    def put(
        self,
        things: Names,
        relation: str,
        target: Target,
        section: str = "",
        any_one: bool = False,
        avoidance: Avoid | None = None,
        velocity: Speeds | None = None,
    ) -> None:
        """Carry one or several objects to a place, opening it first if it is shut; with any_one, just one of them.

        relation: in, on, under, beside, front, back, left, right, between with two targets, or at.
        With at, the target is a point [x, y, z] or a zone round one, and the object is stood on the surface under it.
        section: top, shelf, bottom, middle, front, back, left or right, for a part of the target.
        avoidance: zones to keep the hand out of. velocity: pairs of a zone and a share of the usual speed.
        """
        names = self._movable(things)
        destination = self._destination(names, relation, target, section)
        self._add_subtask(Put(names, destination, every=not any_one), avoidance, velocity)

    def push(
        self,
        things: Names,
        relation: str,
        target: Target,
        section: str = "",
        any_one: bool = False,
        avoidance: Avoid | None = None,
        velocity: Speeds | None = None,
    ) -> None:
        """As put, but a low object is slid there, if no step is in its way."""
        names = self._movable(things)
        destination = self._destination(names, relation, target, section)
        self._add_subtask(Put(names, destination, every=not any_one, pushed=True), avoidance, velocity)

    def pick(self, things: Names, avoidance: Avoid | None = None, velocity: Speeds | None = None) -> None:
        """Lift one of the objects, and keep hold of it. put needs no pick before it."""
        self._add_subtask(Hold(self._movable(things)), avoidance, velocity)

    def hand_over(
        self, things: Names, any_one: bool = False, avoidance: Avoid | None = None, velocity: Speeds | None = None
    ) -> None:
        """Hold each object out to a person, and let go when they confirm."""
        self._add_subtask(Give(self._movable(things), every=not any_one), avoidance, velocity)

    def set_joint(self, part: str, state: str, avoidance: Avoid | None = None, velocity: Speeds | None = None) -> None:
        """Get a drawer or door "open" or "closed", or a knob "on" or "off"."""
        self._add_subtask(operation_by_id(self._scene, part, state), avoidance, velocity)

    def move(
        self,
        affordance: Region,
        rotation: Point | None = None,
        avoidance: Avoid | None = None,
        velocity: Speeds | None = None,
        gripper: Grips | None = None,
    ) -> None:
        """Bring the hand into a zone. rotation: the direction that it is to point in, such as [0, 0, -1].

        gripper: pairs of a zone and "open" or "closed", for while the hand is in that zone.
        """
        if rotation is not None and not any(rotation):
            raise Refused("rotation must be a direction, not [0, 0, 0].")
        self._add_subtask(MoveToZone(_zone(affordance), rotation), avoidance, velocity, gripper)

    def wave(self) -> None:
        """Wave to the person."""
        self._add_subtask(Wave())

    def go_home(self, avoidance: Avoid | None = None, velocity: Speeds | None = None) -> None:
        """Return the arm to its home posture. The hand must be empty."""
        self._add_subtask(GoHome(), avoidance, velocity)

    def calls(self) -> dict[str, Callable[..., Any]]:
        """The functions by name, with their arguments checked."""
        return {name: partial(self._checked_call, name) for name in PROGRAM_CALLS}

    def _checked_call(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        """Raises `ValueError`, which the sandbox passes on to the program."""
        try:
            by_name = _signature(name).bind(*arguments, **keywords).arguments
        except TypeError as mismatch:
            raise ValueError(f"{name}: {mismatch}. The call is {name}{_signature(name)}.") from None
        subtasks_before = len(self.subtasks)
        try:
            result = _validating(name)(self, **by_name)
        except ValidationError as invalid:
            raise ValueError(f"{name}: {invalid_argument(invalid, by_name)}") from None
        except Refused as refusal:
            raise ValueError(f"{name}: {refusal}") from None
        if len(self.subtasks) > subtasks_before:
            literals = [*map(repr, arguments), *(f"{keyword}={value!r}" for keyword, value in keywords.items())]
            self.sources.append(f"{name}({', '.join(literals)})")
        return result

    def _object(self, name: str) -> SceneObject:
        return object_by_id(self._scene, name)

    def _movable(self, things: str | list[str]) -> tuple[str, ...]:
        return movable_by_id(self._scene, listed(things))

    def _destination(self, things: tuple[str, ...], relation: str, target: Target, section: str) -> Destination:
        if not isinstance(target, tuple):
            return destination_by_id(self._scene, things, relation, listed(target), section)
        if relation not in ("at", "on") or section:
            raise Refused('A point or a zone takes the relation "at", and no section.')
        return self._point_destination(things, target)

    def _point_destination(self, things: tuple[str, ...], target: tuple[Any, ...]) -> Destination:
        point = target
        radius = 0.0
        if isinstance(target[0], tuple):  # a zone
            point, far_corner, radius = target
            if point != far_corner:
                raise Refused('A zone to put things in must be round a point. Near an object is the relation "beside".')
        if len(things) > 1 and not radius:
            raise Refused("A point has room for one object. For several, give a zone.")
        return destination_at(point, self._scene, things, radius)

    def _add_subtask(
        self,
        subgoal: ProgramGoal,
        avoidance: Avoid | None = None,
        velocity: Speeds | None = None,
        gripper: Grips | None = None,
    ) -> None:
        if len(self.subtasks) == MAX_SUBTASKS:
            raise Refused(f"A program may give at most {MAX_SUBTASKS} sub-tasks.")
        constraints = MotionConstraints(
            avoidance=tuple(_zone(region) for region in avoidance or ()),
            velocity=tuple((_zone(region), share) for region, share in velocity or ()),
            gripper=tuple((_zone(region), 1.0 if state == "open" else 0.0) for region, state in gripper or ()),
        )
        self.subtasks.append(Subtask(subgoal, constraints))


def manual() -> str:
    """Each call's signature and docstring, for a model's prompt."""
    return "\n".join(_manual_entry(name) for name in PROGRAM_CALLS)


def _manual_entry(name: str) -> str:
    description = " ".join(str(inspect.getdoc(getattr(ProgramApi, name))).split())
    return f"{name}{_signature(name)}\n  {description}"


@cache
def _signature(name: str) -> inspect.Signature:
    """As a program sees it: without `self` and the types."""
    _, *parameters = inspect.signature(getattr(ProgramApi, name)).parameters.values()
    return inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters])


@cache
def _validating(name: str) -> Callable[..., Any]:
    return validate_call(config=ConfigDict(allow_inf_nan=False))(getattr(ProgramApi, name))  # type: ignore[no-any-return]


def _zone(region: Region) -> Zone:
    low, high, radius = region
    return Zone(Bounds(vector3(low), vector3(high)), radius)
