"""Region merging: neighbouring regions join while masks and depth say that they are parts of one object."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from vla_core.geometry import Array
from vla_perception.segmentation.height_image import HeightImage
from vla_perception.segmentation.segmenter import MaskProposal

UNIFORM_VARIANCE_DIVISOR = 12  # an even spread over a length has a variance of its square over this


class PairFeatures(NamedTuple):
    """The evidence on two neighbouring regions. Each lies between 0 and 1."""

    joint_score: float  # the best score of a mask that covers both
    best_own_score: float  # the best score of a mask that covers one of them alone
    worst_own_score: float  # the same for the other
    size_ratio: float  # of the smaller to the larger
    contact: float  # the length of their border, against the smaller one's size
    step_share: float  # of the border, where depth jumps
    concave_share: float  # of the border, where the surface folds inwards
    colour_step: float  # across the border
    footprint_overlap: float  # as a share of the smaller footprint
    top_gap: float  # between the heights of their tops
    higher_foot: float  # the height of the higher of their lowest points
    height_overlap: float  # of their ranges of height, as a share of both together
    colour_similarity: float  # of their histograms
    both_whole: float  # each is sizeable, and has a good mask of its own
    shared_rim: float  # a container's near wall hides its inside, and ends at the same height
    stacked: float  # each is large and has a mask of its own, and one is above the other
    contained: float  # one stands out, in depth and in colour, within the outline of the other


@dataclass(frozen=True)
class PairScales:
    """How the features are measured."""

    reach_px: int = 4  # to each side of a border
    min_border_samples: int = 12  # for the features to mean anything
    max_gap_px: int = 2  # between regions that touch
    min_covered_share: float = 0.6  # of a region, for a mask to cover it
    max_uncovered_share: float = 0.25
    min_step: float = 0.018  # of depth, as a share of the range
    min_fold: float = 0.0015  # by which the border is farther than its two sides, as a share of the range
    full_colour_step: float = 120.0  # in RGB from 0 to 255
    full_top_gap_m: float = 0.04
    full_foot_m: float = 0.04
    full_area_m2: float = 0.0012
    large_area_m2: float = 0.0035
    colour_levels: int = 4  # of each channel
    extent_quantiles: tuple[float, float] = (0.04, 0.96)


@dataclass(frozen=True)
class MergeRules:
    """Four cases that overrule the logistic model: a stack, contents, a container's near wall, and a thin bar."""

    max_stacked: float = 0.68
    max_contained: float = 0.38
    min_own_score: float = 0.45  # for a region to count as contained
    min_shared_rim: float = 0.6
    min_rim_contact: float = 0.3
    # Depth says little about a pen and its cap, which are a few pixels wide. They lie along one line.
    max_bar_width_m: float = 0.024
    min_bar_elongation: float = 4.0
    max_bar_widening: float = 1.25  # of both together, against the wider of the two


PAIR_SCALES = PairScales()
MERGE_RULES = MergeRules()
# A logistic model of "one object". The weights were fitted to 435 pairs from 16 simulated and 10 real scenes. The bias
# is lower than the fit's, because two things that are taken for one are both lost.
MERGE_BIAS = 0.6
MERGE_WEIGHTS = PairFeatures(
    joint_score=2.3,
    best_own_score=-2.8,
    worst_own_score=2.5,
    size_ratio=-1.2,
    contact=0.5,
    step_share=-4.1,
    concave_share=-6.0,
    colour_step=1.7,
    footprint_overlap=2.2,
    top_gap=-0.1,
    higher_foot=1.5,
    height_overlap=2.8,
    colour_similarity=1.1,
    both_whole=-5.4,
    shared_rim=2.3,
    stacked=-0.6,
    contained=0.6,
)


def merge_regions(image: HeightImage, ids: NDArray[np.uint8], proposals: Sequence[MaskProposal]) -> NDArray[np.uint8]:
    """The likeliest pair is joined first, until no pair is more likely one object than two."""
    graph = RegionGraph(image, ids, proposals)
    log_odds = {pair: _log_odds(graph, *pair) for pair in graph.pairs()}
    while max(log_odds.values(), default=0) > 0:
        kept, joined = max(log_odds, key=lambda pair: log_odds[pair])
        graph.join(kept, joined)
        log_odds = {pair: _log_odds(graph, *pair) if kept in pair else log_odds[pair] for pair in graph.pairs()}
    return graph.owners[ids]


def _log_odds(graph: "RegionGraph", one: int, other: int) -> float:
    rules = MERGE_RULES
    width, length = graph.bar_size(one, other)
    max_width = min(
        rules.max_bar_width_m, rules.max_bar_widening * max(graph.bar_size(one)[0], graph.bar_size(other)[0])
    )
    if width < max_width and length > rules.min_bar_elongation * width:
        return np.inf
    if not graph.has_border(one, other):
        return -np.inf
    pair = graph.features(one, other)
    is_contained = pair.contained > rules.max_contained and pair.worst_own_score > rules.min_own_score
    if is_contained or pair.stacked > rules.max_stacked:
        return -np.inf
    log_odds = MERGE_BIAS + float(np.dot(MERGE_WEIGHTS, pair))
    is_near_wall = pair.shared_rim > rules.min_shared_rim and pair.contact > rules.min_rim_contact
    return max(log_odds, np.finfo(float).tiny) if is_near_wall else log_odds


class RegionGraph:
    """Regions with sums over their pixels and their borders, which add up when two are joined."""

    def __init__(self, image: HeightImage, ids: NDArray[np.uint8], proposals: Sequence[MaskProposal]) -> None:
        scales = PAIR_SCALES
        count = int(ids.max()) + 1
        self.owners = np.arange(count, dtype=np.uint8)  # the region that each of the first ones is now a part of
        self._sizes = np.bincount(ids.ravel(), minlength=count)
        self._scores = np.array([proposal.score for proposal in proposals])
        self._covered = np.array([np.bincount(ids[proposal.mask], minlength=count) for proposal in proposals])
        levels = scales.colour_levels
        bins = (image.rgb // (256 // levels)) @ (levels**2, levels, 1)
        self._histograms = np.zeros((levels**3, count))
        np.add.at(self._histograms, (bins, ids), 1)
        self._areas = np.bincount(ids.ravel(), image.pixel_areas.ravel(), count)
        coordinates = np.dstack([*np.indices(ids.shape), np.ones(ids.shape)])[ids > 0]
        self._moments = np.zeros((count, 3, 3))
        np.add.at(self._moments, ids[ids > 0], coordinates[:, :, None] * coordinates[:, None])
        self._borders = _border_sums(image, ids, count)
        self._contacts = _contact_counts(ids, count)
        self._extents = np.array([_extent(image.points[(ids == index) & image.measured]) for index in range(count)])

    def pairs(self) -> list[tuple[int, int]]:
        touching = np.triu(self._borders[0] + self._contacts, 1)
        return [(one, other) for one, other in np.argwhere(touching).tolist() if one]

    def has_border(self, one: int, other: int) -> bool:
        """Two thin regions that meet end to end touch, but have none."""
        return bool(self._borders[0, one, other] >= PAIR_SCALES.min_border_samples)

    def join(self, kept: int, joined: int) -> None:
        self.owners[self.owners == joined] = kept
        borders = (self._borders, np.swapaxes(self._borders, 1, 2), self._contacts, self._contacts.T)
        for sums in (self._sizes, self._areas, self._covered, self._histograms, self._moments.T, *borders):
            sums[..., kept] += sums[..., joined]
            sums[..., joined] = 0
        both = self._extents[[kept, joined]]
        self._extents[kept] = both[:, 0].min(axis=0), both[:, 1].max(axis=0)

    def bar_size(self, *regions: int) -> Array:
        """The width and the length in metres of the rectangle with the second moments that they have together."""
        moments = self._moments[list(regions)].sum(axis=0)
        pixels = moments[2, 2]
        mean = moments[:2, 2] / pixels
        variances = np.linalg.eigvalsh(moments[:2, :2] / pixels - np.outer(mean, mean)).clip(min=0)
        pixel_area = self._areas[list(regions)].sum() / pixels
        return np.asarray(np.sqrt(UNIFORM_VARIANCE_DIVISOR * variances * pixel_area))

    def features(self, one: int, other: int) -> PairFeatures:
        scales = PAIR_SCALES
        sizes = self._sizes[[one, other]]
        shares = self._covered[:, [one, other]] / sizes
        covers = shares > scales.min_covered_share
        alone = covers & (shares[:, ::-1] < scales.max_uncovered_share)
        own_scores = (alone * self._scores[:, None]).max(axis=0)
        samples, steps, folds, colour_steps = self._borders[:, one, other]
        lows, highs = np.swapaxes(self._extents[[one, other]], 0, 1)
        shared_footprint = (highs.min(axis=0) - lows.max(axis=0))[:2].clip(min=0).prod()
        smaller_footprint = (highs - lows)[:, :2].prod(axis=1).min()
        joint_score = self._scores[covers.all(axis=1)].max(initial=0)
        top_gap = min(1, np.ptp(highs[:, 2]) / scales.full_top_gap_m)
        height_overlap = max(0, highs[:, 2].min() - lows[:, 2].max()) / max(highs[:, 2].max() - lows[:, 2].min(), 1e-9)
        sizeable = min(1, self._areas[[one, other]].min() / scales.full_area_m2)
        large = min(1, self._areas[[one, other]].min() / scales.large_area_m2)
        step_share = steps / samples
        footprint_overlap = shared_footprint / max(smaller_footprint, 1e-9)
        colour_similarity = np.sqrt((self._histograms[:, [one, other]] / sizes).prod(axis=1)).sum()
        features = PairFeatures(
            joint_score=joint_score,
            best_own_score=own_scores.max(),
            worst_own_score=own_scores.min(),
            size_ratio=np.sqrt(sizes.min() / sizes.max()),
            contact=samples / (2 * scales.reach_px) / (4 * np.sqrt(sizes.min())),
            step_share=step_share,
            concave_share=folds / samples,
            colour_step=colour_steps / samples,
            footprint_overlap=footprint_overlap,
            top_gap=top_gap,
            higher_foot=lows[:, 2].max() / scales.full_foot_m,
            height_overlap=height_overlap,
            colour_similarity=colour_similarity,
            both_whole=sizeable * own_scores.prod() ** 2,
            shared_rim=step_share * (1 - top_gap) * height_overlap * large * np.sqrt(joint_score),
            stacked=large * (1 - height_overlap) * np.sqrt(own_scores.prod()),
            contained=step_share * footprint_overlap * (1 - colour_similarity) * sizeable,
        )
        return PairFeatures(*np.clip(features, 0, 1))


def _extent(points: Array) -> Array:
    """The low and the high corner."""
    return np.quantile(points, PAIR_SCALES.extent_quantiles, axis=0) if len(points) else np.zeros((2, 3))


def _contact_counts(ids: NDArray[np.uint8], count: int) -> Array:
    """(count, count): the pixels of one region that are next to the other."""
    counts = np.zeros((count, count))
    highest_neighbours = ndimage.maximum_filter(ids, 2 * PAIR_SCALES.max_gap_px + 1)
    np.add.at(counts, (ids[ids > 0], highest_neighbours[ids > 0]), 1)
    return np.asarray(counts + counts.T)


def _border_sums(image: HeightImage, ids: NDArray[np.uint8], count: int) -> Array:
    """(4, count, count): the pixel pairs that straddle each border, and their steps, folds and colour steps."""
    scales = PAIR_SCALES
    reach = scales.reach_px
    sums = np.zeros((4, count, count))
    for axis in (0, 1):
        regions, depth, rgb = (np.swapaxes(values, 0, axis) for values in (ids, image.depth, image.rgb))
        before, middle, after = np.s_[: -2 * reach], np.s_[reach:-reach], np.s_[2 * reach :]
        straddles = (regions[before] != regions[after]) & (regions[before] > 0) & (regions[after] > 0)
        near, centre, far = (depth[side][straddles] for side in (before, middle, after))
        # A stereo camera's holes lie along steps.
        steps = (np.abs(near - far) > scales.min_step * near) | (near == 0) | (far == 0)
        folds = ~steps & (centre - (near + far) / 2 > scales.min_fold * near)
        colour_steps = np.linalg.norm(rgb[before][straddles].astype(float) - rgb[after][straddles], axis=1)
        values = (np.ones(len(steps)), steps, folds, np.minimum(colour_steps / scales.full_colour_step, 1))
        for total, value in zip(sums, values, strict=True):
            np.add.at(total, (regions[before][straddles], regions[after][straddles]), value)
    return np.asarray(sums + np.swapaxes(sums, 1, 2))
