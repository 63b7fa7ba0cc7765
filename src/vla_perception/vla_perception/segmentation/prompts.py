"""Point prompts for the segmenter: in each smooth raised surface, and in patches of another colour."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from vla_perception.segmentation.height_image import HeightImage


@dataclass(frozen=True)
class PromptThresholds:
    """Which regions get a prompt."""

    min_area_m2: float = 1.0e-4
    min_pixels: int = 12
    edge_window_px: int = 5
    edge_step: float = 0.018  # of depth within that window, as a share of the range
    # A flat object, such as a phone, shows more clearly in colour than in depth.
    colour_blur_px: float = 1.5
    min_colour_distance: float = 70.0  # from the table's median, in RGB from 0 to 255
    min_colour_sigmas: float = 4.0  # the same, in median distances of the table's own pixels
    raised_margin_px: int = 4  # round what is raised, where its smeared edge lies
    min_flat_area_m2: float = 3.0e-4
    surroundings_px: int = 5  # round a patch
    # One mask may cover several things, so further prompts are spread out in space and in colour.
    spread_margin_px: int = 3  # from a depth edge
    metres_per_colour_level: float = 0.0004
    min_spread_m: float = 0.045


PROMPT_THRESHOLDS = PromptThresholds()


def surface_prompts(image: HeightImage, uncovered: np.ndarray, limit: int) -> np.ndarray:
    """Rows and columns (n, 2), one in each part of `uncovered` that no depth edge crosses, the largest part first."""
    parts, sizeable = _sizeable_parts(image, uncovered & ~_behind_edge(image), PROMPT_THRESHOLDS.min_area_m2)
    return _innermost_pixels(parts, sizeable[:limit])


def flat_object_prompts(image: HeightImage, uncovered: np.ndarray, limit: int) -> np.ndarray:
    """Those that bare table surrounds come first. The others are mostly the wall at its edge, or the robot's foot."""
    limits = PROMPT_THRESHOLDS
    if not image.on_table.any():
        return np.empty((0, 2), int)
    rgb = ndimage.gaussian_filter(image.rgb.astype(np.float32), limits.colour_blur_px, axes=(0, 1))
    distances = np.linalg.norm(rgb - np.median(rgb[image.on_table], axis=0), axis=-1)
    threshold = max(limits.min_colour_distance, limits.min_colour_sigmas * np.median(distances[image.on_table]))
    clear = ndimage.binary_erosion(uncovered, iterations=limits.raised_margin_px)
    parts, sizeable = _sizeable_parts(image, clear & image.on_table & (distances > threshold), limits.min_flat_area_m2)
    surroundings = np.where(parts, 0, ndimage.maximum_filter(parts, 2 * limits.surroundings_px + 1))
    is_bare = image.on_table & (distances <= threshold)
    sizeable.sort(key=lambda part: -is_bare[surroundings == part].sum() / max(1, (surroundings == part).sum()))
    return _innermost_pixels(parts, sizeable[:limit])


def spread_prompts(image: HeightImage, earlier: np.ndarray, limit: int) -> np.ndarray:
    """Farthest-point sampling of the wanted pixels, by position and colour, from the `earlier` prompts on."""
    limits = PROMPT_THRESHOLDS
    inner = ndimage.binary_erosion(ndimage.binary_closing(image.wanted), iterations=limits.spread_margin_px)
    pixels = np.argwhere(inner & image.measured & ~_behind_edge(image))
    rgb = ndimage.uniform_filter(image.rgb, 2 * limits.spread_margin_px + 1, axes=(0, 1))
    features = np.dstack([image.points, limits.metres_per_colour_level * rgb])
    candidates = features[tuple(pixels.T)]
    distances, _ = KDTree(features[tuple(earlier.T)]).query(candidates)
    chosen: list[int] = []
    while len(chosen) < limit and distances.max(initial=0) > limits.min_spread_m:
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, np.linalg.norm(candidates - candidates[chosen[-1]], axis=1))
    return pixels[chosen]


def _behind_edge(image: HeightImage) -> np.ndarray:
    limits = PROMPT_THRESHOLDS
    nearest = ndimage.minimum_filter(np.where(image.measured, image.depth, np.inf), limits.edge_window_px)
    return np.asarray(image.depth - nearest > limits.edge_step * image.depth)


def _sizeable_parts(image: HeightImage, regions: np.ndarray, min_area: float) -> tuple[np.ndarray, list[int]]:
    """An id for each connected part's pixels, and the ids of those that are large enough, the largest first."""
    parts, _ = ndimage.label(regions)
    areas = np.bincount(parts.ravel(), image.pixel_areas.ravel())
    large = (areas >= min_area) & (np.bincount(parts.ravel()) >= PROMPT_THRESHOLDS.min_pixels)
    return parts, [part for part in np.argsort(-areas) if part and large[part]]


def _innermost_pixels(parts: np.ndarray, chosen: list[int]) -> np.ndarray:
    if not chosen:
        return np.empty((0, 2), int)
    edge_distances = ndimage.distance_transform_edt(np.pad(parts > 0, 1))[1:-1, 1:-1]
    return np.array(ndimage.maximum_position(edge_distances, parts, chosen))
