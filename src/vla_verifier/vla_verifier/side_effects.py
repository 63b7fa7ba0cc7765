"""Side effects: the objects that a mission has moved although its goal did not ask for that."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from vla_core.geometry import Bounds
from vla_core.language.subgoals import Give, GroundedGoal
from vla_core.mission import View
from vla_core.scene import Scene, SceneObject
from vla_verifier.hand import names_in_hand
from vla_verifier.postconditions import Postcondition, scene_of
from vla_verifier.relations import is_inside, rests_on

MIN_DISPLACEMENT_M = 0.05  # of an object's centre; less is a nudge, or the cameras' error


def moved_unasked(
    asked: Sequence[Postcondition], verified: Sequence[Postcondition], before: View, now: View
) -> list[str]:
    """Their names. If more objects of a kind have moved than were asked for, all of those count."""
    baseline = scene_of(before)
    scene = scene_of(now)
    moved = _moved_names(baseline, scene, verified)
    held_at_start = set(names_in_hand(before))

    quotas: Counter[tuple[str, ...]] = Counter()
    for condition in asked:
        quotas[condition.objects] += condition.count or len(condition.objects)
    allowed = set(held_at_start)
    for objects, quota in quotas.items():
        if len(set(objects).intersection(moved) - held_at_start) <= quota:
            allowed.update(objects)
    carriers = [item for item in baseline.objects if item.name in allowed or item.joint]
    return [name for name in moved if name not in allowed and not _moved_with_carrier(baseline[name], carriers, scene)]


def not_left_alone(goals: Sequence[GroundedGoal], before: View, now: View) -> list[str]:
    """The names of the objects that were to stay where they are, and have not."""
    protected = {name for goal in goals for name in goal.left_alone}
    return [name for name in _moved_names(scene_of(before), scene_of(now), ()) if name in protected]


def lost_unasked(asked: Sequence[Postcondition], before: View, now: View) -> list[SceneObject]:
    """The loose objects, other than those that the goal is about, whose place the cameras have come to see empty."""
    lost_before = [item.name for item in scene_of(before).objects if item.evidence == "missing"]
    others = scene_of(now).without(*lost_before, *(name for condition in asked for name in condition.objects))
    return [item for item in others.objects if item.movable and item.evidence == "missing"]


def vanished(conditions: Sequence[Postcondition], before: View, now: View) -> list[str]:
    """The names of the loose objects that have left the scene, and that none of the conditions hands over."""
    handed_over = [name for each in conditions if isinstance(each.subgoal, Give) for name in each.objects]
    gone = scene_of(before).without(*scene_of(now).names, *handed_over)
    return [item.name for item in gone.objects if item.movable and item.evidence != "missing"]


def _moved_names(baseline: Scene, now: Scene, verified: Sequence[Postcondition]) -> list[str]:
    """An object that has left the scene counts only if a step handed it over."""
    handed_over = {name for step in verified if isinstance(step.subgoal, Give) for name in step.objects}

    def has_moved(item: SceneObject) -> bool:
        if item.name not in now.names:
            return item.name in handed_over
        later = now[item.name]
        return (item.movable or later.movable) and _is_displaced(item.bounds, later.bounds)

    return [item.name for item in baseline.objects if has_moved(item)]


def _is_displaced(before: Bounds, now: Bounds) -> bool:
    """Bounds that have only grown or shrunk, as the cameras saw more of their object, are not displaced."""
    far = np.linalg.norm(now.centre - before.centre) > MIN_DISPLACEMENT_M
    return bool(far and not (now.contains(before.centre) or before.contains(now.centre)))


def _moved_with_carrier(item: SceneObject, carriers: Sequence[SceneObject], now: Scene) -> bool:
    """Whether it was in or on a drawer, or something that was asked to move, and still is."""
    return item.name in now.names and any(
        relation(item, carrier) and relation(now[item.name], now[carrier.name])
        for carrier in carriers
        for relation in (is_inside, rests_on)
        if carrier.name != item.name and carrier.name in now.names
    )
