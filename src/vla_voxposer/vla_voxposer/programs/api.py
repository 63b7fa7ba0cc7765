"""The program API: all that a program can call. The docstrings of the calls are its manual, which a model reads."""

import inspect
from collections.abc import Callable
from functools import cache, partial
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, ValidationError, validate_call

from vla_core.geometry import Bounds, vector3
from vla_core.language.grammar import Wave, normalise
from vla_core.language.spatial_relations import RELATION_WORDS, SECTIONS, Destination, placement_region
from vla_core.language.subgoals import JOINT_GOALS, Give, Hold, Operate, Put
from vla_core.phrases import PhraseResolver
from vla_core.scene import Scene, SceneObject
from vla_core.status import Refused
from vla_voxposer.composer import ProgramGoal, Subtask
from vla_voxposer.planning.value_maps import MotionConstraints, Zone
from vla_voxposer.primitives.move_to_zone import MoveToZone

MAX_SUBTASKS = 50
MAX_ZONES = 16  # for each map of one call
Metres = Annotated[float, Field(ge=-100, le=100)]
Point = tuple[Metres, Metres, Metres]
Region = tuple[Point, Point, Annotated[float, Field(ge=0, le=100)]]  # what `zone` returns
Names = str | Annotated[list[str], Field(min_length=1, max_length=MAX_SUBTASKS)]
Avoid = Annotated[list[Region], Field(max_length=MAX_ZONES)]
Speeds = Annotated[list[tuple[Region, Annotated[float, Field(ge=0.05, le=1)]]], Field(max_length=MAX_ZONES)]
Grips = Annotated[list[tuple[Region, Literal["open", "closed"]]], Field(max_length=MAX_ZONES)]
PROGRAM_CALLS = (
    "find",
    "find_all",
    "position",
    "size",
    "zone",
    "put",
    "push",
    "pick",
    "hand_over",
    "set_joint",
    "move",
    "wave",
)


class ProgramApi:
    """The functions of one program's run. They query one snapshot of the scene and record sub-tasks; nothing moves."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._resolver = PhraseResolver(scene)
        self.subtasks: list[Subtask] = []

    def find(self, phrase: str) -> str:
        """The name of the one object that a phrase such as "the bowl next to the plate" picks out."""
        return self._resolver.one(normalise(phrase)).name

    def find_all(self, phrase: str) -> list[str]:
        """The names of all that it picks out."""
        return [item.name for item in self._resolver.candidates(normalise(phrase)).items]

    def position(self, name: str) -> list[float]:
        """The middle of the object's box, in metres: +x is the front, +y the right and +z up."""
        return [round(float(value), 4) for value in self._object(name).bounds.centre]

    def size(self, name: str) -> list[float]:
        """The sides of that box."""
        return [round(float(value), 4) for value in self._object(name).bounds.size]

    def zone(self, around: str | Point, radius: Annotated[float, Field(ge=0, le=100)]) -> Region:
        """All within `radius` of an object or of a point [x, y, z]. Value maps are painted with zones."""
        bounds = self._object(around).bounds if isinstance(around, str) else Bounds(around, around)
        return bounds.low, bounds.high, radius

    def put(
        self,
        things: Names,
        relation: str,
        target: Names,
        section: str = "",
        any_one: bool = False,
        avoidance: Avoid | None = None,
        velocity: Speeds | None = None,
    ) -> None:
        """Carry one or several objects to a place, opening it first if it is shut; with any_one, just one of them.

        relation: in, on, under, beside, front, back, left, right, or between with two targets.
        section: top, shelf, bottom, middle, front, back, left or right, for a part of the target.
        avoidance: zones to keep the hand out of. velocity: pairs of a zone and a share of the usual speed.
        """
        subgoal = Put(self._movable(things), self._destination(things, relation, target, section), every=not any_one)
        self._add_subtask(subgoal, avoidance, velocity)

    def push(
        self,
        things: Names,
        relation: str,
        target: Names,
        section: str = "",
        any_one: bool = False,
        avoidance: Avoid | None = None,
        velocity: Speeds | None = None,
    ) -> None:
        """As put, but a low object is slid there, if no step is in its way."""
        names = self._movable(things)
        destination = self._destination(things, relation, target, section)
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
        item = self._object(part)
        if not item.joint:
            parts = ", ".join(each.name for each in self._scene.parts(part)) or "none"
            raise Refused(f"{part} has no joint. Its moving parts: {parts}.")
        states = ("on", "off") if item.label == "knob" else ("open", "closed")
        if state not in states or (state, item.joint.kind) not in JOINT_GOALS:
            raise Refused(f"A {item.label} cannot be '{state[:20]}'.")
        self._add_subtask(Operate(part, state), avoidance, velocity)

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

    def calls(self) -> dict[str, Callable[..., Any]]:
        """The functions by name, with their arguments checked."""
        return {name: partial(self._checked_call, name) for name in PROGRAM_CALLS}

    def _checked_call(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        """Raises `ValueError`, which the sandbox passes on to the program."""
        try:
            return _validating(name)(self, *arguments, **keywords)
        except ValidationError as invalid:
            problem = invalid.errors()[0]
            raise ValueError(f"{name}, argument {problem['loc'][0]}: {problem['msg']}.") from None
        except Refused as refusal:
            raise ValueError(str(refusal)) from None

    def _object(self, name: str) -> SceneObject:
        names = [item.name for item in self._scene.objects]
        if name not in names:
            raise Refused(f"There is no object '{name[:80]}'. The names are: {', '.join(names)}.")
        return self._scene[name]

    def _movable(self, things: str | list[str]) -> tuple[str, ...]:
        for name in _listed(things):
            if not self._object(name).movable:
                raise Refused(f"The {self._object(name).label} is fixed in place.")
        return _listed(things)

    def _destination(
        self, things: str | list[str], relation: str, target: str | list[str], section: str
    ) -> Destination:
        targets = [self._object(name).name for name in _listed(target)]
        if relation not in RELATION_WORDS or section not in SECTIONS:
            raise Refused(f"The relations are {', '.join(RELATION_WORDS)}; the sections are {', '.join(SECTIONS[1:])}.")
        target_count = 2 if relation == "between" else 1
        if len(targets) != target_count:
            raise Refused("between takes two targets, and every other relation one.")
        if both := set(targets) & set(_listed(things)):
            raise Refused(f"{both.pop()} cannot go {RELATION_WORDS[relation]} itself.")
        destination = Destination(relation, targets[0], section, *targets[1:])
        placement_region(
            destination, self._scene, self._object(_listed(things)[0])
        )  # refuses a place that does not exist
        return destination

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
    method = getattr(ProgramApi, name)
    _, *parameters = inspect.signature(method).parameters.values()
    signature = ", ".join(str(parameter.replace(annotation=parameter.empty)) for parameter in parameters)
    description = " ".join(str(inspect.getdoc(method)).split())
    return f"{name}({signature})\n  {description}"


@cache
def _validating(name: str) -> Callable[..., Any]:
    return validate_call(config=ConfigDict(allow_inf_nan=False))(getattr(ProgramApi, name))  # type: ignore[no-any-return]


def _listed(names: str | list[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))


def _zone(region: Region) -> Zone:
    low, high, radius = region
    return Zone(Bounds(vector3(low), vector3(high)), radius)
