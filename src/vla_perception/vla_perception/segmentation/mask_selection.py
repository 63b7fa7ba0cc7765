"""Mask selection: depth tells which of a segmenter's nested proposals are whole objects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from vla_perception.segmentation.height_image import HeightImage
from vla_perception.segmentation.region_merging import merge_regions
from vla_perception.segmentation.segmenter import MaskProposal

MAX_INSTANCES = 255


@dataclass(frozen=True)
class ObjectMaskThresholds:
    """What a proposal must be to count as an object at all."""

    min_score: float = 0.2
    min_part_share: float = 0.1  # of its largest connected part, for another to be kept
    min_pixels: int = 30
    min_area_m2: float = 1.5e-4
    min_wanted_share: float = 0.6  # of its pixels that have a reading
    max_foreign_share: float = 0.4  # that are neither wanted nor the table: the robot, the floor or a known object
    # A mask that is mostly at the table's height is a flat object only if it is a little higher than its surroundings.
    min_flat_score: float = 0.6
    min_flat_rise_m: float = 0.0025
    contrast_quantile: float = 0.25
    min_colour_distance: float = 70.0  # from its surroundings, in RGB from 0 to 255
    min_thin_wanted_share: float = 0.1
    max_flat_area_m2: float = 0.04
    ring_px: tuple[int, int] = (4, 10)  # the surroundings lie between these distances


@dataclass(frozen=True)
class RegionThresholds:
    """How the proposals are cut into regions that do not overlap."""

    score_per_log_area: float = 0.03  # so that of two nested masks that score alike, the larger comes first
    min_new_share: float = 0.15  # of a proposal that no earlier one covers
    min_cut_out_score: float = 0.45
    max_cut_out_share: float = 0.6  # of the region that a later, smaller mask is cut out of
    min_within_share: float = 0.85  # of such a mask that lies in that region
    min_width_px: int = 3
    min_unmasked_width_px: int = 13  # of a raised patch that no mask covers; a narrower one is smeared depth
    min_masked_share: float = 0.25  # of an instance that masks cover


OBJECT_MASK = ObjectMaskThresholds()
REGIONS = RegionThresholds()


def is_object(image: HeightImage, proposal: MaskProposal) -> bool:
    limits = OBJECT_MASK
    mask = proposal.mask
    measured = np.count_nonzero(mask & image.measured)
    area = image.pixel_areas[mask].sum()
    if proposal.score < limits.min_score or measured < limits.min_pixels or area < limits.min_area_m2:
        return False
    wanted = np.count_nonzero(mask & image.wanted)
    if _is_foreign(image, mask):
        return False
    if wanted > limits.min_wanted_share * measured:
        return True
    return area < limits.max_flat_area_m2 and _is_flat_object(image, proposal)


def _is_foreign(image: HeightImage, mask: np.ndarray) -> bool:
    measured = mask & image.measured
    foreign = measured & ~image.wanted & ~image.on_table
    return np.count_nonzero(foreign) > OBJECT_MASK.max_foreign_share * np.count_nonzero(measured)


def _is_flat_object(image: HeightImage, proposal: MaskProposal) -> bool:
    """A shadow or a print does not rise. A thin thing rises by less than its height, and differs in colour."""
    limits = OBJECT_MASK
    mask = proposal.mask
    near, far = (ndimage.maximum_filter(mask, 2 * distance + 1) for distance in limits.ring_px)
    ring = far & ~near & image.on_table
    if not ring.any():
        return False
    rise = np.median(image.heights[mask & image.measured]) - np.median(image.heights[ring])
    differences = np.linalg.norm(image.rgb[mask] - np.median(image.rgb[ring], axis=0), axis=1)
    stands_out = np.quantile(differences, limits.contrast_quantile) > limits.min_colour_distance
    if stands_out and np.count_nonzero(mask & image.wanted) > limits.min_thin_wanted_share * np.count_nonzero(mask):
        return True
    return bool(rise > limits.min_flat_rise_m and (stands_out or proposal.score > limits.min_flat_score))


def without_specks(proposal: MaskProposal) -> MaskProposal:
    parts, count = ndimage.label(proposal.mask)
    if count < 2:
        return proposal
    sizes = np.bincount(parts[proposal.mask])
    return replace(proposal, mask=(sizes > OBJECT_MASK.min_part_share * sizes.max())[parts])


def select_instances(image: HeightImage, proposals: Sequence[MaskProposal]) -> NDArray[np.uint8]:
    """An id from 1 for each object's pixels."""
    ids = cut_into_regions(image, proposals)
    if not ids.any():
        return ids
    merged = merge_regions(image, ids, proposals)
    masked = np.bincount(merged[np.any([proposal.mask for proposal in proposals], axis=0)], minlength=merged.max() + 1)
    is_kept = masked > REGIONS.min_masked_share * np.bincount(merged.ravel())
    return np.where(is_kept[merged], merged, 0).astype(np.uint8)


def cut_into_regions(image: HeightImage, proposals: Sequence[MaskProposal]) -> NDArray[np.uint8]:
    """An over-segmentation: the best masks come first, and later ones add what is left, or cut a part out."""
    limits = REGIONS
    ids = np.zeros(image.depth.shape, np.uint8)
    count = 0
    for proposal in sorted(proposals, key=_preference, reverse=True):
        overlaps = np.bincount(ids[proposal.mask])
        size = overlaps.sum()
        host = overlaps.argmax()
        is_within = host > 0 and overlaps[host] > limits.min_within_share * size
        if overlaps[0] > limits.min_new_share * size:
            pixels = proposal.mask & (ids == 0)
        elif is_within and proposal.score > limits.min_cut_out_score:
            pixels = proposal.mask & (size < limits.max_cut_out_share * np.count_nonzero(ids == host))
        else:
            continue
        for part in _solid_parts(pixels, limits.min_width_px):
            if not _is_foreign(image, part):
                count = min(count + 1, MAX_INSTANCES)
                ids[part] = count
    unmasked = image.wanted & (ids == 0)
    width = limits.min_unmasked_width_px
    beside_mask = ndimage.maximum_filter(ids > 0, 3)
    for part in _solid_parts(unmasked, width):
        if (part & beside_mask).any():
            count = min(count + 1, MAX_INSTANCES)
            ids[part] = count
    return ids


def _preference(proposal: MaskProposal) -> float:
    return proposal.score + REGIONS.score_per_log_area * float(np.log(np.count_nonzero(proposal.mask)))


def _solid_parts(mask: np.ndarray, min_width: int) -> list[np.ndarray]:
    """Its connected parts, without the slivers that two outlines of one edge leave between them."""
    parts, _ = ndimage.label(ndimage.maximum_filter(ndimage.minimum_filter(mask, min_width), min_width))
    sizes = np.bincount(parts.ravel())
    return [parts == index for index in np.flatnonzero(sizes >= OBJECT_MASK.min_pixels) if index]
