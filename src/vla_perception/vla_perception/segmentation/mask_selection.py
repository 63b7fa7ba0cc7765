"""Mask selection: depth tells which of a segmenter's nested proposals are whole objects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from vla_perception.segmentation.height_image import HeightImage
from vla_perception.segmentation.segmenter import MaskProposal

MAX_INSTANCES = 255


@dataclass(frozen=True)
class ObjectMaskThresholds:
    """What a proposal must be to count as an object at all."""

    min_score: float = 0.4
    min_part_share: float = 0.1  # of its largest connected part, for another to be kept
    min_pixels: int = 30
    min_area_m2: float = 1.5e-4
    min_wanted_share: float = 0.6  # of its pixels that have a reading
    max_foreign_share: float = 0.4  # that are neither wanted nor the table: the robot, the floor or a known object
    # A mask that is mostly at the table's height is a flat object only if it is a little higher than its surroundings.
    min_flat_score: float = 0.8
    min_flat_rise_m: float = 0.0025
    max_flat_area_m2: float = 0.04
    ring_px: tuple[int, int] = (4, 10)  # the surroundings lie between these distances


@dataclass(frozen=True)
class NestingThresholds:
    """How a proposal that overlaps a larger one is told to be an object of its own, and not a part."""

    score_per_log_area: float = 0.15
    max_free_overlap: float = 0.25  # with less of it overlapped, the rest is an object
    min_score: float = 0.65
    min_share_within: float = 0.6  # of it that the larger one covers
    max_share_of_outer: float = 0.8
    min_border_px: int = 10
    border_window_px: int = 11  # over which depths are compared across the border
    min_step_m: float = 0.014  # by which an object is nearer than what it hides
    min_occluding_share: float = 0.4  # of the border
    min_colour_distance: float = 35.0  # across the border, in RGB from 0 to 255


OBJECT_MASK = ObjectMaskThresholds()
NESTING = NestingThresholds()


def is_object(image: HeightImage, proposal: MaskProposal) -> bool:
    limits = OBJECT_MASK
    mask = proposal.mask
    measured = np.count_nonzero(mask & image.measured)
    area = image.pixel_areas[mask].sum()
    if proposal.score < limits.min_score or measured < limits.min_pixels or area < limits.min_area_m2:
        return False
    wanted = np.count_nonzero(mask & image.wanted)
    on_table = np.count_nonzero(mask & image.on_table)
    if measured - wanted - on_table > limits.max_foreign_share * measured:
        return False
    if wanted > limits.min_wanted_share * measured:
        return True
    return proposal.score > limits.min_flat_score and area < limits.max_flat_area_m2 and _rises(image, mask)


def _rises(image: HeightImage, mask: np.ndarray) -> bool:
    near, far = (ndimage.maximum_filter(mask, 2 * distance + 1) for distance in OBJECT_MASK.ring_px)
    ring = far & ~near & image.on_table
    if not ring.any():
        return False
    rise = np.median(image.heights[mask & image.measured]) - np.median(image.heights[ring])
    return bool(rise > OBJECT_MASK.min_flat_rise_m)


def without_specks(proposal: MaskProposal) -> MaskProposal:
    parts, count = ndimage.label(proposal.mask)
    if count < 2:
        return proposal
    sizes = np.bincount(parts[proposal.mask])
    return replace(proposal, mask=(sizes > OBJECT_MASK.min_part_share * sizes.max())[parts])


def select_instances(image: HeightImage, proposals: Sequence[MaskProposal]) -> NDArray[np.uint8]:
    """An id from 1 for each object's pixels. The best masks are laid down first, and contents cut out of them."""
    ids = np.zeros(image.depth.shape, np.uint8)
    count = 0
    for proposal in sorted(proposals, key=_preference, reverse=True):
        overlaps = np.bincount(ids[proposal.mask])
        if overlaps[1:].sum() < NESTING.max_free_overlap * overlaps.sum():
            pixels = proposal.mask & (ids == 0)
        elif _is_separate(image, proposal, ids == 1 + overlaps[1:].argmax()):
            pixels = proposal.mask
        else:
            continue
        count = min(count + 1, MAX_INSTANCES)
        ids[pixels] = count
    return ids


def _preference(proposal: MaskProposal) -> float:
    """A whole wins over its parts unless it scores far lower, as a group of objects does."""
    return proposal.score + NESTING.score_per_log_area * float(np.log(np.count_nonzero(proposal.mask)))


def _is_separate(image: HeightImage, proposal: MaskProposal, outer: np.ndarray) -> bool:
    """A label or a lid continues its object's surface. A thing in a bowl, or in front of another, hides it."""
    limits = NESTING
    inner = proposal.mask
    rest = outer & ~inner
    is_within = np.count_nonzero(inner & outer) > limits.min_share_within * np.count_nonzero(inner)
    is_smaller = np.count_nonzero(inner) < limits.max_share_of_outer * np.count_nonzero(outer)
    if proposal.score < limits.min_score or not (is_within and is_smaller):
        return False
    (window,) = ndimage.find_objects(ndimage.maximum_filter(inner, limits.border_window_px).view(np.uint8))
    inner = inner[window]
    rest = ndimage.binary_opening(rest[window], iterations=2)
    measured = image.measured[window]
    border = inner & ndimage.binary_dilation(rest, iterations=2)
    if border.sum() < limits.min_border_px:  # they hardly touch in the picture
        return True

    def across_border(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """For each pixel of the border, the mean outside less the mean inside."""
        means = []
        for side in (rest & valid, inner & valid):
            weights = ndimage.uniform_filter(side.astype(float), limits.border_window_px)[border]
            totals = ndimage.uniform_filter(values * side.astype(float), limits.border_window_px)[border]
            means.append(totals / np.where(weights > 1e-6, weights, np.nan))
        return np.asarray(means[0] - means[1])

    steps = across_border(image.depth[window], measured)
    everywhere = np.ones_like(measured)
    colour_steps = [across_border(channel, everywhere) for channel in np.moveaxis(image.rgb[window], 2, 0)]
    occluding = (steps > limits.min_step_m) & (np.linalg.norm(colour_steps, axis=0) > limits.min_colour_distance)
    return bool(occluding.mean() > limits.min_occluding_share)
