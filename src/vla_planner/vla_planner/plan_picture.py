"""The picture of a plan, for approval: each step's objects and destinations, outlined on a camera's frame."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from vla_core.geometry import Array, Pose, Vector3
from vla_core.language.grounding import ground
from vla_core.language.spatial_relations import RELATION_WORDS
from vla_core.language.subgoals import Give, Hold, Hover, Operate, Put, Subgoal
from vla_core.mission import PlanStep
from vla_core.overlay import (
    BACKGROUND_STYLE,
    DESTINATION_STYLE,
    OBJECT_STYLE,
    Outline,
    OutlineStyle,
    draw_outlines,
    silhouette,
)
from vla_core.scene import Scene, SceneObject
from vla_core.status import Ended, Refused


@dataclass(frozen=True)
class StepRole:
    """The part that an object has in a step."""

    name: str
    style: OutlineStyle
    prefix: str = ""  # of its label in the caption, such as "in"
    foot: Vector3 | None = None  # it is drawn standing at this point, and not where it is


def step_roles(step: PlanStep, scene: Scene) -> list[StepRole]:
    """From the step's data; without any, as the skill would read it. Raises `Ended` if it does not fit the scene."""
    if step.program and not step.grounded:
        raise Refused("Nothing says which objects this program is about.")
    goals = [step.grounded] if step.grounded else ground(step.instruction, scene)
    roles = [role for goal in goals for role in _roles(goal.subgoal, scene, step.completion_mode == "until_clear")]
    roles += [StepRole(name, BACKGROUND_STYLE, "leave") for goal in goals for name in goal.left_alone]
    return [role for role in roles if role.name in scene.names]


def plan_picture(
    rgb: np.ndarray,
    intrinsics: Array,
    camera_pose: Pose,
    scene: Scene,
    steps: Mapping[int, PlanStep],
    names: bool,
    marked: Collection[str] = (),
) -> np.ndarray:
    """`steps` are by their numbers. With `names`, every object is outlined with the name that a correction takes.

    `marked` are objects that stand out though no step has them, such as those that a question was about.
    """
    numbers: dict[StepRole, list[int]] = defaultdict(list, {StepRole(name, OBJECT_STYLE): [] for name in marked})
    notes = []
    for number, step in steps.items():
        try:
            for role in dict.fromkeys(step_roles(step, scene)):
                numbers[role].append(number)
        except Ended:  # such as words that only a learned policy understands
            notes.append(f"Step {number} is not outlined")

    outlines = []
    for role in sorted(numbers, key=lambda role: role.style != OBJECT_STYLE):
        item = scene[role.name]
        if role.foot is not None:
            item = replace(item, pose=item.pose.moved(np.subtract(role.foot, item.foot)))
        called = _name_and_label(item) if names else item.label
        caption = f"{', '.join(map(str, numbers[role]))}: {role.prefix} {called}" if numbers[role] else called
        outlines.append(Outline(silhouette(item, intrinsics, camera_pose, rgb.shape), caption, role.style))
        if not outlines[-1].mask.any():
            notes.append(f"Out of view: {caption}")
    if names:
        for item in scene.without(*(role.name for role in numbers)).objects:
            if not item.is_furniture:
                mask = silhouette(item, intrinsics, camera_pose, rgb.shape)
                outlines.append(Outline(mask, item.name, BACKGROUND_STYLE))
    return draw_outlines(rgb, outlines, notes)


def _name_and_label(item: SceneObject) -> str:
    """The name alone where it spells the label, as `paper_ball_2` does."""
    is_spelt = item.name.rstrip("_0123456789") == item.label.replace(" ", "_")
    return item.name if is_spelt else f"{item.label} ({item.name})"


def _roles(subgoal: Subgoal, scene: Scene, repeats: bool) -> Iterator[StepRole]:
    match subgoal:
        case Put():
            place = subgoal.destination
            things = subgoal.waiting(scene) or list(subgoal.things)
            yield from _moved(things, every=subgoal.every or repeats)
            if place.point is not None:
                yield StepRole(things[0], DESTINATION_STYLE, "new place of", place.point)
                return
            for target in filter(None, (place.target, place.other)):
                yield StepRole(target, DESTINATION_STYLE, RELATION_WORDS[place.relation])
        case Give():
            yield from _moved(list(subgoal.things), every=subgoal.every or repeats)
        case Hold():
            yield from _moved(list(subgoal.things), every=False)
        case Operate():
            yield StepRole(subgoal.part, OBJECT_STYLE)
        case Hover():
            yield StepRole(subgoal.target, DESTINATION_STYLE, "over")


def _moved(names: list[str], every: bool) -> list[StepRole]:
    """Where the skill may choose one of several, each is shown."""
    prefix = "" if every or len(names) == 1 else "any"
    return [StepRole(name, OBJECT_STYLE, prefix) for name in names]
