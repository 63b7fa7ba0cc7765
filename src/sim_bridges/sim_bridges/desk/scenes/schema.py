"""The schema of a scene file (see docs/scenes.md). Lengths are in metres, and angles in degrees."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from vla_core.config.config_schema import ConfigSection, unit
from vla_core.config.spelling import did_you_mean
from vla_description import desk, piper
from vla_description.catalogue import KINDS
from vla_description.palette import NAMED_COLOURS
from vla_description.textures import TABLE_PATTERNS

MAX_OBJECTS = 40
MAX_PARTS = 40
MAX_GOALS = 100
MIN_LENGTH_M = 0.001
MAX_LENGTH_M = 1.0
MIN_CAMERA_RANGE_M = 0.1
SHAPE_KEYS = ("model", "box", "cylinder", "sphere", "container", "mesh", "parts")
RESERVED_NAMES = frozenset(("world", "desk", "visitor", *(link.name for link in piper.LINKS), *piper.FINGER_JOINTS))
RESERVED_NAMES |= {joint.name for joint in piper.CHAIN.joints}


def _parse_colour(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    name = given.strip().casefold()
    if re.fullmatch(r"#[0-9a-f]{6}", name):
        return tuple(channel / 255 for channel in bytes.fromhex(name[1:]))
    if name not in NAMED_COLOURS:
        hint = did_you_mean(name, NAMED_COLOURS) or f' Use "#rrggbb", or one of: {", ".join(NAMED_COLOURS)}.'
        raise ValueError(f"'{given}' is not a colour.{hint}")
    return NAMED_COLOURS[name]


def _lower_case_words(given: Any) -> Any:
    return " ".join(given.casefold().split()) if isinstance(given, str) else given


def _as_name(given: Any) -> Any:
    return re.sub(r"[\s-]+", "_", given.strip().casefold()) if isinstance(given, str) else given


def _ascending(ends: tuple[float, float]) -> tuple[float, float]:
    return min(ends), max(ends)


Length = Annotated[float, Field(ge=MIN_LENGTH_M, le=MAX_LENGTH_M), unit("metres")]
Coordinate = Annotated[float, Field(ge=-3, le=3), unit("metres")]
Point = Annotated[tuple[Coordinate, ...], Field(min_length=3, max_length=3)]
Interval = Annotated[tuple[Coordinate, ...], Field(min_length=2, max_length=2), AfterValidator(_ascending)]
Angle = Annotated[float, Field(ge=-360, le=360), unit("degrees")]
Channel = Annotated[float, Field(ge=0, le=1), unit("a share of full brightness")]
Rgb = Annotated[tuple[Channel, Channel, Channel], BeforeValidator(_parse_colour)]
FileName = Annotated[str, Field(pattern=r"^[^\x00]*$", max_length=1000)]
Words = Annotated[str, BeforeValidator(_lower_case_words)]
Name = Annotated[str, BeforeValidator(_as_name)]


class SceneSection(ConfigSection):
    """A mapping in a scene file."""

    @model_validator(mode="before")
    @classmethod
    def _accept_color(cls, values: Any) -> Any:
        if not isinstance(values, dict) or "colour" in values:
            return values
        return {"colour" if key == "color" else key: value for key, value in values.items()}

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_empty(cls, given: Any) -> Any:
        """An unquoted #rrggbb is a comment, and would leave the default in force."""
        if given is None:
            raise ValueError("It has no value")
        return given


class ShapeEntry(SceneSection):
    """One shape, with its look."""

    model: Words = ""
    box: Annotated[tuple[Length, ...], Field(min_length=3, max_length=3)] = ()
    cylinder: Annotated[tuple[Length, ...], Field(min_length=2, max_length=2)] = ()  # diameter and height
    sphere: Length = 0.0  # diameter
    container: Annotated[tuple[Length, ...], Field(min_length=2, max_length=3)] = ()  # inside; the height is last
    mesh: FileName = ""
    texture: FileName = ""
    collision: Literal["hull", "box", "cylinder", "container", "round_container"] = "hull"
    colour: Rgb | None = None
    scale: float = Field(1.0, ge=1e-4, le=100)
    rotation: Annotated[tuple[Angle, ...], Field(min_length=3, max_length=3)] = (0, 0, 0)  # about x, then y, then z

    @field_validator("model")
    @classmethod
    def _in_catalogue(cls, model: str) -> str:
        if model not in KINDS:
            hint = did_you_mean(model, KINDS) or f" The models are: {', '.join(sorted(KINDS))}."
            raise ValueError(f"There is no model '{model}'.{hint}")
        return model

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        keys = [key for key in SHAPE_KEYS if key in type(self).model_fields]
        given = [key for key in keys if getattr(self, key)]
        if len(given) != 1:
            found = f", not {' and '.join(given)}" if given else ""
            raise ValueError(f"Give one of the keys {', '.join(keys)}{found}")
        for key in ("texture", "collision"):
            if key in self.model_fields_set and not self.mesh:
                raise ValueError(f"`{key}` applies to a `mesh` only")
        if self.texture and self.colour:
            raise ValueError("Give a `colour` or a `texture`, not both")
        return self


class PartEntry(ShapeEntry):
    """One shape of an object that has several."""

    offset: Point = (0, 0, 0)  # of the middle of its underside


class RegionEntry(SceneSection):
    """A rectangle on the table."""

    x: Interval
    y: Interval


class ObjectEntry(ShapeEntry):
    """An object. Without a `position`, each episode draws one."""

    label: Annotated[Words, Field(max_length=60)] = ""
    name: Annotated[Name, Field(max_length=60)] = ""
    parts: Annotated[tuple[PartEntry, ...], Field(max_length=MAX_PARTS)] = ()
    mass: Annotated[float, Field(ge=0.001, le=10), unit("kilograms")] = 0.0
    fixed: bool = False
    position: Annotated[tuple[Coordinate, ...], Field(min_length=2, max_length=3)] = ()
    region: RegionEntry | None = None
    yaw: Angle | None = None

    @property
    def words(self) -> str:
        return self.label or self.model

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not re.fullmatch(r"[^\W_][\w '-]*", self.words):
            raise ValueError("Give it a `label` of plain words, such as 'red mug'")
        if not re.fullmatch(r"\w*", self.name):
            raise ValueError("A `name` takes letters, digits and underscores")
        if self.position and self.region:
            raise ValueError("Give a `position` or a `region`, not both")
        if self.fixed and not self.position:
            raise ValueError("A fixed object needs a `position`")
        if self.fixed and self.mass:
            raise ValueError("A fixed object takes no `mass`")
        if self.position[2:] and self.position[2] < 0:
            raise ValueError("Its `position` is under the table, whose top is at z = 0")
        if self.position:
            _require_on_table(self.position[:1], self.position[1:2])
        if self.region:
            _require_on_table(self.region.x, self.region.y)
        return self


def _require_on_table(*coordinates: tuple[float, ...]) -> None:
    for axis, values, centre, half_size in zip("xy", coordinates, desk.TOP_CENTRE_M, desk.TOP_HALF_SIZE_M, strict=True):
        if any(abs(value - centre) > half_size for value in values):
            span = f"{centre - half_size:g} to {centre + half_size:g}"
            raise ValueError(f"It is off the table, whose {axis} runs from {span} m")


class TableEntry(SceneSection):
    """The look of the table's top."""

    colour: Rgb = desk.WOOD
    pattern: Words = "plain"
    texture: FileName = ""

    @model_validator(mode="after")
    def _one_look(self) -> Self:
        if self.pattern not in ("plain", *TABLE_PATTERNS):
            raise ValueError(f"The `pattern` is one of plain, {', '.join(TABLE_PATTERNS)}")
        if self.texture and self.pattern != "plain":
            raise ValueError("Give a `pattern` or a `texture`, not both")
        return self


class CameraEntry(SceneSection):
    """The main camera."""

    position: Point
    look_at: Point
    fovy: Annotated[float, Field(ge=10, le=120), unit("degrees")] = desk.MAIN_CAMERA.fovy_deg

    @model_validator(mode="after")
    def _sees_the_table(self) -> Self:
        if self.position[2] < max(self.look_at[2], 0) + MIN_CAMERA_RANGE_M:
            raise ValueError(f"The camera must be {MIN_CAMERA_RANGE_M} m or more above the table and its `look_at`")
        return self


class GoalEntry(SceneSection):
    """An instruction, and what the simulator scores it by."""

    instruction: Annotated[str, Field(pattern=r"\S", max_length=500)]
    objects: Annotated[tuple[Name, ...], Field(min_length=1)]
    into: Name = ""
    onto: Name = ""

    @model_validator(mode="before")
    @classmethod
    def _explain_on(cls, values: Any) -> Any:
        if isinstance(values, dict) and {"true", "in"} & set(values):  # YAML reads the key `on` as true
            raise ValueError("Name the place with `into` or `onto`")
        return values

    @field_validator("objects", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if bool(self.into) == bool(self.onto):
            raise ValueError("Name one place, with `into` or `onto`")
        return self


class SceneFile(SceneSection):
    """A desk and its goals."""

    table: TableEntry = TableEntry()
    camera: CameraEntry | None = None
    objects: Annotated[tuple[ObjectEntry, ...], Field(min_length=1, max_length=MAX_OBJECTS)]
    goals: Annotated[tuple[GoalEntry, ...], Field(max_length=MAX_GOALS)] = ()

    @property
    def names(self) -> list[str]:
        """Of the objects. Those that have none take their label's, with a number if several share it."""
        stems = [entry.name or re.sub(r"\W+", "_", entry.words) for entry in self.objects]
        return [
            stem if entry.name or stems.count(stem) == 1 else f"{stem}_{stems[: index + 1].count(stem)}"
            for index, (entry, stem) in enumerate(zip(self.objects, stems, strict=True))
        ]

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        names = self.names
        for name in names:
            if names.count(name) > 1 or name in RESERVED_NAMES:
                raise ValueError(f"The name '{name}' is taken. Give that object another `name`")
        for goal in self.goals:
            place = goal.into or goal.onto
            for name in (*goal.objects, place):
                if name not in names:
                    hint = did_you_mean(name, names) or f" The names are: {', '.join(names)}."
                    raise ValueError(f"The goal '{goal.instruction}' names '{name}', which is not an object.{hint}")
            for name in goal.objects:
                if name == place or self.objects[names.index(name)].fixed:
                    raise ValueError(f"The goal '{goal.instruction}' moves '{name}', which is fixed or is its place")
        return self
