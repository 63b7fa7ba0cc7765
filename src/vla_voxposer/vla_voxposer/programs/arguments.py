"""The arguments of the program API: their types, and error messages that say what each one takes."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from vla_core.language.by_id import MAX_QUOTED_CHARACTERS
from vla_core.language.spatial_relations import RELATION_WORDS, SECTIONS

MAX_NAMES = 50  # in one argument
MAX_ZONES = 16  # for each map of one call

Metres = Annotated[float, Field(ge=-100, le=100)]
Radius = Annotated[float, Field(ge=0, le=100)]
Point = tuple[Metres, Metres, Metres]
Region = tuple[Point, Point, Radius]  # what `zone` returns
Names = str | Annotated[list[str], Field(min_length=1, max_length=MAX_NAMES)]
Target = Names | Point | tuple[Metres, Metres] | Region
Avoid = Annotated[list[Region], Field(max_length=MAX_ZONES)]
Speeds = Annotated[list[tuple[Region, Annotated[float, Field(ge=0.05, le=1)]]], Field(max_length=MAX_ZONES)]
Grips = Annotated[list[tuple[Region, Literal["open", "closed"]]], Field(max_length=MAX_ZONES)]

ARGUMENT_FORMS = {
    "phrase": 'words, such as "the red cup"',
    "name": "one object's id",
    "part": "the id of a drawer, door or knob",
    "things": f"an object's id, or a list of 1 to {MAX_NAMES} ids",
    "relation": f"one of {', '.join(RELATION_WORDS)}",
    "target": 'an object\'s id; for "between", a list of two; for "at", a point [x, y, z] or a zone round one',
    "section": f"one of {', '.join(SECTIONS[1:])}",
    "any_one": "True or False",
    "state": '"open", "closed", "on" or "off"',
    "around": "an object's id, or a point [x, y, z] in metres",
    "radius": "a number of metres, 0 or more",
    "right": "a number of metres",
    "front": "a number of metres",
    "affordance": "a zone, such as zone([0.3, 0, 0.2], 0.01)",
    "rotation": "a direction, such as [0, 0, -1]",
    "avoidance": f"a list of at most {MAX_ZONES} zones",
    "velocity": f"a list of at most {MAX_ZONES} pairs of a zone and a share of the usual speed, from 0.05 to 1",
    "gripper": f'a list of at most {MAX_ZONES} pairs of a zone and "open" or "closed"',
}


def invalid_argument(invalid: ValidationError, arguments: dict[str, object]) -> str:
    """For the first of the `arguments`, which were passed by keyword, that does not have its type."""
    parameter = str(invalid.errors()[0]["loc"][0])
    given = repr(arguments[parameter])[:MAX_QUOTED_CHARACTERS]
    return f"`{parameter}` takes {ARGUMENT_FORMS[parameter]}. It was given {given}."


def listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
