"""Nudging: a short, straight push that takes an object the last of the way, after the hand has let go of it."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array
from vla_core.language.spatial_relations import Destination, placement_region
from vla_core.scene import SceneObject
from vla_voxposer.motion_executor import ExecutionFailed, MotionExecutor, NoMotionFound
from vla_voxposer.planning.body_points import object_cloud
from vla_voxposer.planning.poses import HORIZONTAL, UP, translated
from vla_voxposer.primitives.push_paths import foot_at_destination
from vla_voxposer.primitives.pushing import is_low, push_by


@dataclass(frozen=True)
class NudgeLimits:
    """When an object is nudged."""

    min_offset_m: float = 0.03  # from its best resting place
    min_jamming_offset_m: float = 0.01  # likewise, for one that leans on the wall of a drawer and stands above it
    max_offset_m: float = 0.1
    max_step_m: float = 0.008  # between its base and that place
    path_rise_m: float = 0.006  # at which its way is checked, so that the floor is no obstacle
    path_checks: int = 8


NUDGE_LIMITS = NudgeLimits()


def nudge(executor: MotionExecutor, name: str, destination: Destination) -> bool:
    """Push the object to its best resting place if it lies a little way off, and say whether that was tried."""
    item = executor.scene[name]
    if item.evidence != "seen" or not is_low(item):
        return False
    try:
        offset = _offset_to_correct(executor, item, destination)
        if offset is None:
            return False
        executor.begin_phase(f"nudging {name}")
        with suppress(ExecutionFailed):  # the next observation tells how far it got
            push_by(executor, item, offset)
    except NoMotionFound:
        return False
    executor.withdraw(round(executor.gripper_width, 2), UP)
    return True


def _offset_to_correct(executor: MotionExecutor, item: SceneObject, destination: Destination) -> Array | None:
    limits = NUDGE_LIMITS
    region = placement_region(destination, executor.scene, item)
    jams_drawer = bool(region.support.joint) and item.bounds.high[2] > region.support.bounds.high[2]
    if destination.radius or (region.inside and not jams_drawer):  # anywhere in a zone or a container will do
        return None
    if abs(region.aim[2] - item.foot[2]) > limits.max_step_m:
        return None
    offset = (foot_at_destination(executor, item, destination) - item.foot) * HORIZONTAL
    min_offset = limits.min_jamming_offset_m if jams_drawer else limits.min_offset_m
    if not min_offset < np.linalg.norm(offset) < limits.max_offset_m:
        return None
    shifts = np.linspace(0, offset, limits.path_checks)[1:] + limits.path_rise_m * UP
    others = executor.planning_scene(item.name, region.support.name).solids
    is_free = others.along(object_cloud(item.shapes), translated(item.pose.matrix, shifts))[-1] > 0
    return offset if is_free else None
