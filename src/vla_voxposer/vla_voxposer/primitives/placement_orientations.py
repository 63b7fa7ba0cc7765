"""Orientation sampling for placement: the rotations in which an object may be put down, in tiers of preference."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.geometry import Array
from vla_core.language.spatial_relations import is_container
from vla_core.scene import SceneObject
from vla_voxposer.planning.poses import (
    DOWNWARD,
    EVERY_15_DEG,
    EVERY_90_DEG,
    PITCHES_RAD,
    UP,
    angle_between,
    angle_from_cosine,
    azimuth,
    rotation_about,
    unit,
)
from vla_voxposer.planning.ranking import cheapest_first
from vla_voxposer.primitives.resting_poses import RestingPoseSampler


@dataclass(frozen=True)
class OrientationLimits:
    """When an object is laid down, and how far it may be tipped."""

    slender_ratio: float = 1.2  # of height to least width, above which an object topples easily
    flat_ratio: float = 0.25  # of height to least width, under which an object that is let go tipped falls flat
    min_tip_rad: float = 0.02  # less is upright, which an earlier tier has tried
    max_tip_rad: float = 0.5  # outside a container; inside one there is no limit
    max_slender_tip_rad: float = 0.15
    flat_tips_deg: tuple[float, ...] = (10, 20, 30, 40, 50)
    dips_deg: tuple[float, ...] = (18, 32)
    drawer_overhang_m: float = 0.03  # that an object may stand above a drawer's rim
    headroom_margin_m: float = 0.02
    not_laid_penalty_rad: float = 0.6  # counted as tipping, for an object that is too tall and is not laid down


ORIENTATION_LIMITS = OrientationLimits()


def is_flat(item: SceneObject) -> bool:
    """As it lies now."""
    size = item.bounds.size
    return bool(size[2] < ORIENTATION_LIMITS.flat_ratio * size[:2].min())


class OrientationTier(NamedTuple):
    """Rotations (n, 3, 3) of an object, and how far each is tipped from how it should rest, in radians."""

    rotations: Array
    tip_angles: Array


class OrientationSampler:
    """Proposes rotations for the object of a `RestingPoseSampler`."""

    def __init__(self, resting: RestingPoseSampler) -> None:
        self._resting = resting
        self._region = region = resting.region
        size = resting.standing.bounds.size
        self._slender = size[2] > ORIENTATION_LIMITS.slender_ratio * size[:2].min()
        if region.support.joint and region.inside:
            max_height = region.depth + ORIENTATION_LIMITS.drawer_overhang_m
        else:
            max_height = region.headroom - ORIENTATION_LIMITS.headroom_margin_m
        # Under a shelf, or in a drawer that is to shut, a tall object is laid down; but not a mug, which would spill.
        self._too_tall = size[2] > max(max_height, size[:2].min()) and not is_container(resting.standing)
        # Turns about the vertical, the first of which aligns the object with its support.
        self._yaws = rotation_about("z", EVERY_15_DEG + region.support.heading - resting.standing.heading)

    def tiers(self, held: Array, in_hand: Array) -> Iterator[OrientationTier]:
        """First as the object should rest, then as the hand finds easier.

        `held` is the object's present rotation in the world frame, and `in_hand` that in the tool frame.
        """
        yield from self.untipped_tiers()
        if not self._resting.on_slope:
            yield self._tipped(held, in_hand)

    def untipped_tiers(self) -> Iterator[OrientationTier]:
        """The tiers that do not depend on the grasp."""
        if self._resting.on_slope:
            yield _tier(self._on_slope(), 0.0)
            return
        if self._too_tall:
            yield _tier(self._laid_down(), 0.0)
        yield _tier(self._standing(), self._standing_penalty())

    def _standing(self) -> Array:
        return self._yaws @ self._resting.upright

    def _standing_penalty(self) -> float:
        return ORIENTATION_LIMITS.not_laid_penalty_rad if self._too_tall else 0.0

    def _on_slope(self) -> Array:
        """Square to the slope; or, for a slender object that would topple, lying with its foot downhill."""
        normal = self._region.normal
        lean = np.arccos(normal[2])
        if self._slender:
            lean -= np.pi / 2
        tilt = Rotation.from_rotvec(lean * unit(np.cross(UP, normal))).as_matrix()
        return np.asarray(tilt @ self._yaws @ self._resting.upright)

    def _laid_down(self) -> Array:
        """On each of its four sides."""
        sides = rotation_about("z", self._resting.standing.heading + EVERY_90_DEG)
        lying = sides @ rotation_about("y", np.pi / 2) @ np.swapaxes(sides, 1, 2) @ self._resting.upright
        return (self._yaws[::2, None] @ lying).reshape(-1, 3, 3)

    def _tipped(self, held: Array, in_hand: Array) -> OrientationTier:
        limits = ORIENTATION_LIMITS
        rotations = self._yaws[::2] @ held
        if self._region.inside:
            rotations = np.concatenate([rotations, self._with_hand_outward(in_hand), self._dipped(held)])
            max_tip = np.pi
        elif is_flat(self._resting.standing):
            rotations = np.concatenate([rotations, self._levelled(held)])
            max_tip = np.radians(max(limits.flat_tips_deg)) + limits.min_tip_rad
        else:
            max_tip = limits.max_slender_tip_rad if self._slender else limits.max_tip_rad
        tip_angles = angle_from_cosine(rotations[:, 2] @ self._resting.upright[2])
        allowed = (tip_angles > limits.min_tip_rad) & (tip_angles < max_tip)
        return OrientationTier(rotations[allowed], tip_angles[allowed] + self._standing_penalty())

    def _levelled(self, held: Array) -> Array:
        """Part of the way from how it hangs to level. A plate that is held by its rim is laid down so."""
        own_up = held @ self._resting.upright[2]
        turns = angle_from_cosine(own_up[2]) - np.radians(ORIENTATION_LIMITS.flat_tips_deg)
        levelling = Rotation.from_rotvec(np.outer(turns, unit(np.cross(own_up, UP)))).as_matrix()
        return np.asarray((self._yaws[::2, None] @ levelling @ held).reshape(-1, 3, 3))

    def _with_hand_outward(self, in_hand: Array) -> Array:
        """However the object lies when the hand points down or away from the base. A pen enters its holder so."""
        facing = rotation_about("z", float(azimuth(self._resting.scene.spec, self._resting.aim)))
        pitched = facing @ rotation_about("y", -PITCHES_RAD) @ DOWNWARD
        return (pitched[:, None] @ rotation_about("z", EVERY_15_DEG)).reshape(-1, 3, 3) @ in_hand

    def _dipped(self, held: Array) -> Array:
        """Nearly upright, with one side dipped. A bowl passes so under the handles above its drawer."""
        sides = rotation_about("z", self._region.support.heading + EVERY_90_DEG)[:, None]
        dips = sides @ rotation_about("y", np.radians(ORIENTATION_LIMITS.dips_deg)) @ np.swapaxes(sides, -1, -2)
        standing = self._standing()
        near_held = standing[cheapest_first(angle_between(standing, held))[:9:4]]  # about 0, 30 and 60 degrees off
        return (dips.reshape(-1, 3, 3)[:, None] @ near_held).reshape(-1, 3, 3)


def _tier(rotations: Array, tip_angle: float) -> OrientationTier:
    return OrientationTier(rotations, np.full(len(rotations), tip_angle))
