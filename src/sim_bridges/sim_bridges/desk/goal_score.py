"""Success check for the goals of scene files and generated desks, from true poses and contacts."""

from collections.abc import Mapping
from dataclasses import dataclass

import mujoco
import numpy as np
from scipy.spatial import Delaunay

from sim_bridges.desk.score import MAX_RESTING_SPEED_M_S
from sim_bridges.mujoco_world.objects import bodies_touching, mujoco_pose
from vla_core.geometry import Array
from vla_description.desk import Desk
from vla_description.parts import Prop, solid_outline

MAX_UNMOVED_M = 0.02  # of an object's centre of mass, from where it began
MIN_DEPTH_INSIDE_M = 0.005  # of an object's lowest point, under its container's rim


@dataclass(frozen=True)
class Goal:
    """An instruction, with the names of the objects that it moves and of their place."""

    instruction: str
    objects: tuple[str, ...]
    place: str
    inside: bool  # otherwise on it


def item_centres(data: mujoco.MjData, setting: Desk) -> dict[str, Array]:
    return {item.name: data.body(item.name).xipos.copy() for item in setting.items}


def moved_items(before: Mapping[str, Array], after: Mapping[str, Array]) -> set[str]:
    return {name for name in before if np.linalg.norm(after[name] - before[name]) > MAX_UNMOVED_M}


def is_in_place(model: mujoco.MjModel, data: mujoco.MjData, setting: Desk, goal: Goal) -> bool:
    """Whether each of the goal's objects is at rest over its place, borne by it alone, and free of the arm."""
    props = {prop.name: prop for prop in (*setting.furniture, *setting.items)}
    place_outline = _outline(data, props[goal.place])
    over_place = Delaunay(place_outline[:, :2])
    borne = _borne_by(model, data, goal.place, setting)
    for name in goal.objects:
        centre = data.body(name).xipos
        is_over = over_place.find_simplex(centre[:2]) >= 0 and centre[2] > place_outline[:, 2].min()
        is_inside = _outline(data, props[name])[:, 2].min() < place_outline[:, 2].max() - MIN_DEPTH_INSIDE_M
        is_moving = np.linalg.norm(data.joint(name).qvel[:3]) > MAX_RESTING_SPEED_M_S
        if name not in borne or not is_over or is_moving or (goal.inside and not is_inside):
            return False
    return True


def _outline(data: mujoco.MjData, prop: Prop) -> Array:
    body = data.body(prop.name)
    return mujoco_pose(body.xpos, body.xquat).apply(solid_outline(prop.parts))


def _borne_by(model: mujoco.MjModel, data: mujoco.MjData, place: str, setting: Desk) -> set[str]:
    """The items that touch the place, or are in a heap that does, and touch neither the table nor the arm."""

    def touching(name: str) -> set[str]:
        return {model.body(body).name for body in bodies_touching(model, data, name)}

    candidates = {item.name for item in setting.items} - touching("desk") - touching("base_link")
    borne: set[str] = set()
    newest = {place}
    while newest:
        newest = candidates.intersection(set().union(*map(touching, newest))) - borne
        borne |= newest
    return borne
