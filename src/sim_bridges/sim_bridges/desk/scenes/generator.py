"""The generator of varied desks. Each is a scene file's content, with one goal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import cos, degrees, pi, radians, sin
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from scipy.spatial.distance import pdist

from sim_bridges.desk.scenes import layout
from sim_bridges.desk.scenes.asset_files import AssetFiles
from sim_bridges.desk.scenes.props import object_prop
from sim_bridges.desk.scenes.schema import ObjectEntry
from sim_bridges.desk.suite import DEVELOPMENT_SUITE, HELD_OUT_SUITE
from vla_core.geometry import Pose
from vla_description import desk
from vla_description.catalogue import KINDS
from vla_description.parts import Prop, solid_outline

Entry = dict[str, Any]
T = TypeVar("T")


@dataclass(frozen=True)
class Place:
    """A container or surface of the catalogue, as a goal's destination."""

    model: str
    preposition: str
    room_m: float  # the longest object that it takes
    yaws_deg: tuple[float, float] = (-180, 180)  # from the direction away from the arm


@dataclass(frozen=True)
class KindSet:
    """The kinds from which a suite's desks are drawn."""

    objects: tuple[str, ...]
    places: tuple[Place, ...]


# The two sets share no kind. Nothing in perception may be tuned on the second.
KIND_SETS = {
    DEVELOPMENT_SUITE: KindSet(
        (
            *("apple", "banana", "battery", "calculator", "die", "light bulb", "marker", "milk carton"),
            *("mug", "phone", "screwdriver", "sponge", "stapler", "tape roll", "tennis ball", "toy brick"),
        ),
        (Place("tray", "on", 0.19), Place("basket", "in", 0.17), Place("bowl", "in", 0.11), Place("plate", "on", 0.15)),
    ),
    HELD_OUT_SUITE: KindSet(
        (
            *("baseball", "carrot", "computer mouse", "eraser", "flashlight", "glue stick", "hammer", "jam jar"),
            *("lemon", "padlock", "paper cup", "pear", "puzzle cube", "remote control", "rubber duck", "toy car"),
        ),
        (
            Place("cardboard box", "in", 0.17),
            Place("cutting board", "on", 0.19, (-60, 60)),
            Place("bucket", "in", 0.11),
            Place("saucepan", "in", 0.135, (-60, 60)),
        ),
    ),
}
# Kinds that are mostly of one colour, so that a colour tells two of them apart.
TWIN_KINDS = ("apple", "computer mouse", "die", "flashlight", "mug", "tape roll", "toy brick", "toy car")
TABLES = (
    {"colour": "#bd9161", "pattern": "wood"},
    {"colour": "#dcc49a", "pattern": "wood"},
    {"colour": "#6e4a2f", "pattern": "wood"},
    {"colour": "#e4e4e0", "pattern": "plain"},
    {"colour": "#8c9196", "pattern": "speckled"},
    {"colour": "#3b3e44", "pattern": "speckled"},
    {"colour": "#4f7a63", "pattern": "plain"},
    {"colour": "#7d9cc0", "pattern": "checked"},
)
OBJECT_COUNTS = (4, 5, 6)
OBJECT_SCALES = (0.88, 1.1)
PLACE_SCALES = (1.0, 1.15)
PLACE_RADII_M = (0.36, 0.42)  # from the base; one place stands on each side
PLACE_BEARINGS_DEG = (58, 72)
TWIN_SHARE = 0.5  # of the desks whose goal moves one of TWIN_KINDS
TOUCHING_SHARE = 0.5  # of the desks: two of their objects touch
TOUCHING_GAP_M = 0.001
APPROACH_START_M = 0.25  # from its neighbour, whence a touching object is slid towards it
APPROACH_STEPS = 12


def generate_desk(suite: str, seed: int, episode: int) -> Entry:
    kinds = KIND_SETS[suite]
    random = np.random.default_rng([seed, episode])
    models = random.choice(kinds.objects, _one_of(random, OBJECT_COUNTS), replace=False).tolist()
    objects = [_draw_entry(random, model, OBJECT_SCALES) for model in models]
    target = objects[0]
    if target["model"] in TWIN_KINDS and random.random() < TWIN_SHARE:
        objects[-1] = _draw_twin(random, target)

    length_m = pdist(solid_outline(_prop(target).parts)[:, :2]).max()
    roomiest_m = max(place.room_m for place in kinds.places)
    destination = _one_of(random, [place for place in kinds.places if place.room_m >= min(length_m, roomiest_m)])
    other_place = _one_of(random, [place for place in kinds.places if place != destination])
    sides = random.permutation([-1, 1]).tolist()
    places = [_draw_place(random, place, side) for place, side in zip((destination, other_place), sides, strict=True)]

    objects = [objects[index] for index in random.permutation(len(objects))]
    _lay_out(random, objects, [_prop(place) for place in places])
    label = _prop(target).label
    goal = {
        "instruction": f"Put the {label} {destination.preposition} the {destination.model}.",
        "objects": [label],
        f"{destination.preposition}to": destination.model,
    }
    return {"table": dict(_one_of(random, TABLES)), "objects": [*places, *objects], "goals": [goal]}


def _one_of(random: np.random.Generator, options: Sequence[T]) -> T:
    return options[int(random.integers(len(options)))]


def _prop(entry: Entry) -> Prop:
    parsed = ObjectEntry.model_validate(entry)
    return object_prop(parsed.words, parsed, AssetFiles(Path()))


def _draw_entry(random: np.random.Generator, model: str, scales: tuple[float, float]) -> Entry:
    return {"model": model, "colour": _one_of(random, KINDS[model].colours), "scale": round(random.uniform(*scales), 2)}


def _draw_twin(random: np.random.Generator, target: Entry) -> Entry:
    """Another of the target's kind. The two get different colours, which their labels name."""
    twin = _draw_entry(random, target["model"], OBJECT_SCALES)
    colours = [colour for colour in KINDS[target["model"]].colours if colour != "grey"]  # too like white and black
    for entry, colour in zip((target, twin), random.choice(colours, 2, replace=False).tolist(), strict=True):
        entry.update(colour=colour, label=f"{colour} {entry['model']}")
    return twin


def _draw_place(random: np.random.Generator, place: Place, side: int) -> Entry:
    bearing = side * random.uniform(*PLACE_BEARINGS_DEG)
    yaw = bearing + random.uniform(*place.yaws_deg)
    pose = desk.around_base(random.uniform(*PLACE_RADII_M), radians(bearing), radians(yaw))
    return _draw_entry(random, place.model, PLACE_SCALES) | {"fixed": True} | _pose_entry(pose)


def _lay_out(random: np.random.Generator, objects: list[Entry], places: list[Prop]) -> None:
    """Give each object its pose. On some desks the second touches the first."""
    props = [_prop(entry) for entry in objects]
    anywhere = ObjectEntry.model_validate(objects[0])
    has_touching_pair = random.random() < TOUCHING_SHARE

    def draw(item: Prop, placed: list[Prop]) -> Pose | None:
        item = replace(item, pose=layout.sample_pose(random, anywhere))
        if has_touching_pair and len(placed) == 1:
            item = _slid_against(item, placed[0], random.uniform(-pi, pi))
            inner, outer = layout.SEEDED_RADII_M
            in_reach = inner <= np.linalg.norm(item.pose.position) <= outer
            return item.pose if in_reach and layout.is_clear(item, places) else None
        return item.pose if layout.is_clear(item, (*places, *placed)) else None

    for entry, prop in zip(objects, desk.scatter(props, draw), strict=True):
        entry.update(_pose_entry(prop.pose))


def _slid_against(item: Prop, neighbour: Prop, bearing: float) -> Prop:
    outwards = np.array([cos(bearing), sin(bearing), 0])
    item = replace(item, pose=Pose(neighbour.pose.moved(APPROACH_START_M * outwards).xyz, item.pose.xyzw))
    for _ in range(APPROACH_STEPS):
        item = replace(item, pose=item.pose.moved((TOUCHING_GAP_M - layout.gap_between(item, neighbour)) * outwards))
    return item


def _pose_entry(pose: Pose) -> Entry:
    yaw = np.arctan2(pose.rotation[1, 0], pose.rotation[0, 0])
    return {"position": [round(value, 4) for value in pose.xyz[:2]], "yaw": round(degrees(yaw), 1)}
