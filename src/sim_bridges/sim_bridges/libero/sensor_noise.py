"""LIBERO-Plus's sensor noise: five corruptions of the main camera's image, with upstream's pixels and random draws."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numba import njit
from numpy.random import RandomState
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from vla_core.geometry import Array

Image = NDArray[np.uint8]
IMAGE_SIZE_PX = 256


class Corruption(ABC):
    """Its random numbers are drawn apart from the work, so that those of a frame that nobody sees can be skipped."""

    def draw(self, random: RandomState) -> Any:
        return None

    @abstractmethod
    def apply(self, image: Image, drawn: Any) -> Image: ...


class MotionBlur(Corruption):
    """ImageMagick's, at 16 bits: half a Gaussian along a line in a random direction."""

    MAX_ANGLE_DEG = 45

    def __init__(self, radius_px: int, sigma_px: float) -> None:
        self._distances = np.arange(2 * radius_px + 1)
        weights = np.exp(-(self._distances**2) / (2 * sigma_px**2))
        self._weights = weights / weights.sum()

    def draw(self, random: RandomState) -> float:
        return float(np.radians(random.uniform(-self.MAX_ANGLE_DEG, self.MAX_ANGLE_DEG)))

    def apply(self, image: Image, drawn: float) -> Image:
        margin = len(self._distances)
        padded = np.pad(image * 257.0, ((margin, margin), (margin, margin), (0, 0)), "edge")
        rows = margin + np.ceil(self._distances * np.sin(drawn) - 0.5).astype(int)
        columns = margin + np.ceil(self._distances * np.cos(drawn) - 0.5).astype(int)
        total = np.zeros(image.shape)
        for weight, row, column in zip(self._weights, rows, columns, strict=True):
            total += weight * padded[row : row + IMAGE_SIZE_PX, column : column + IMAGE_SIZE_PX]
        return (np.floor(total + 0.5) // 257).astype(np.uint8)


class GaussianBlur(Corruption):
    def __init__(self, sigma_px: float) -> None:
        self._sigma_px = sigma_px

    def apply(self, image: Image, drawn: None) -> Image:
        return _to_image(_blurred(image, self._sigma_px))


class ZoomBlur(Corruption):
    """The mean of the image and its centre at a series of magnifications."""

    def __init__(self, zoom_limit: float, zoom_step: float) -> None:
        self._zooms = np.arange(1, zoom_limit, zoom_step)

    def apply(self, image: Image, drawn: None) -> Image:
        original = (image / 255).astype(np.float32)
        total = np.zeros_like(original)
        for zoom in self._zooms:
            _add_zoomed(total, original, zoom)
        return _to_image((original + total) / (len(self._zooms) + 1))


class Fog(Corruption):
    """A plasma fractal, by the diamond-square algorithm, laid over the image."""

    FIRST_AMPLITUDE = 100

    def __init__(self, density: float, decay: float) -> None:
        self._density = density
        self._decay = decay

    def draw(self, random: RandomState) -> list[Array]:
        """For each grid, coarsest first: the displacements of its squares' centres and of two sets of edges."""
        displacements: list[Array] = []
        amplitude: float = self.FIRST_AMPLITUDE
        for cells in 2 ** np.arange(IMAGE_SIZE_PX.bit_length() - 1):
            displacements.append(amplitude * random.uniform(-amplitude, amplitude, (3, cells, cells)))
            amplitude /= self._decay
        return displacements

    def apply(self, image: Image, drawn: list[Array]) -> Image:
        clear = image / 255
        brightest = clear.max()
        foggy = clear + self._density * _plasma(drawn)[..., None]
        return _to_image(foggy * brightest / (brightest + self._density))


class GlassBlur(Corruption):
    """Between two Gaussian blurs, each pixel takes the colour of a random neighbour."""

    def __init__(self, sigma_px: float, reach_px: int, passes: int) -> None:
        self._sigma_px = sigma_px
        self._reach_px = reach_px
        self._passes = passes

    def draw(self, random: RandomState) -> NDArray[np.int64]:
        side = IMAGE_SIZE_PX - 2 * self._reach_px
        return random.randint(-self._reach_px, self._reach_px, (self._passes, side, side, 2))

    def apply(self, image: Image, drawn: NDArray[np.int64]) -> Image:
        scattered = (_blurred(image, self._sigma_px) * 255).astype(np.uint8)
        _copy_neighbours(scattered, drawn, IMAGE_SIZE_PX - self._reach_px)
        return _to_image(_blurred(scattered, self._sigma_px))


# fmt: off
CORRUPTIONS: tuple[Corruption, ...] = (  # from `_noise_1` to `_noise_50`: ten severities of each
    *(MotionBlur(*settings) for settings in (
        (5, 2), (8, 3), (10, 4), (12, 5), (15, 6), (18, 8), (20, 10), (25, 12), (30, 15), (35, 20))),
    *(GaussianBlur(sigma_px) for sigma_px in range(1, 11)),
    *(ZoomBlur(*settings) for settings in (
        (1.11, 0.01), (1.16, 0.01), (1.21, 0.02), (1.26, 0.02), (1.31, 0.03),
        (1.36, 0.01), (1.41, 0.01), (1.46, 0.02), (1.51, 0.02), (1.56, 0.03))),
    *(Fog(*settings) for settings in (
        (0.5, 3), (1, 2.8), (1.5, 2.5), (2, 2.2), (2.5, 2), (3, 1.8), (3.5, 1.6), (4, 1.5), (4.5, 1.4), (5, 1.3))),
    *(GlassBlur(*settings) for settings in (
        (0.5, 1, 3), (0.7, 1, 3), (0.9, 2, 3), (1.0, 2, 2), (1.1, 3, 2),
        (1.3, 3, 2), (1.5, 4, 2), (1.8, 4, 2), (2.2, 5, 1), (2.5, 5, 1))),
)
# fmt: on


class SensorNoise:
    """One episode's noise. Upstream corrupts the reset's frame and every step's, drawing from one generator."""

    def __init__(self, number: int, state_after_reset: Any) -> None:
        self._corruption = CORRUPTIONS[number - 1]
        self._random = RandomState()
        self._states = [state_after_reset]  # of the generator, before each step's draw

    def apply(self, upright_rgb: Image, steps: int) -> Image:
        """The frame as upstream gives it after that many steps, whichever other frames were asked for."""
        while len(self._states) <= steps:
            self._draw(len(self._states) - 1)
        upside_down = np.ascontiguousarray(upright_rgb[::-1])  # as OpenGL gives it to upstream
        return np.ascontiguousarray(self._corruption.apply(upside_down, self._draw(steps))[::-1])

    def _draw(self, step: int) -> Any:
        self._random.set_state(self._states[step])
        drawn = self._corruption.draw(self._random)
        if step + 1 == len(self._states):
            self._states.append(self._random.get_state())
        return drawn


def _blurred(image: Image, sigma_px: float) -> Array:
    return gaussian_filter(image / 255, (sigma_px, sigma_px, 0), mode="nearest")


def _to_image(intensities: NDArray[np.floating]) -> Image:
    return (np.clip(intensities, 0, 1) * 255).astype(np.uint8)


def _plasma(displacements: list[Array]) -> Array:
    """Heights from 0 to 1. Each level doubles the grid, which wraps round."""
    heights = np.zeros((1, 1))
    for of_centres, of_top_edges, of_left_edges in displacements:
        corners = heights
        left_pairs = corners + np.roll(corners, -1, axis=0)
        top_pairs = corners + np.roll(corners, -1, axis=1)
        centres = (left_pairs + np.roll(left_pairs, -1, axis=1)) / 4 + of_centres
        heights = np.empty((2 * len(corners), 2 * len(corners)))
        heights[::2, ::2] = corners
        heights[1::2, 1::2] = centres
        heights[::2, 1::2] = (centres + np.roll(centres, 1, axis=0) + top_pairs) / 4 + of_top_edges
        heights[1::2, ::2] = (centres + np.roll(centres, 1, axis=1) + left_pairs) / 4 + of_left_edges
    heights -= heights.min()
    return heights / heights.max()


@njit(cache=True)
def _add_zoomed(total: NDArray[np.float32], image: NDArray[np.float32], zoom: float) -> None:
    """Bilinear, with the arithmetic of `scipy.ndimage.zoom` on the central crop, in a fraction of its time."""
    size = len(image)
    crop = int(np.ceil(size / zoom))
    zoomed = round(crop * zoom)
    crop_start = (size - crop) // 2
    coordinates = (np.arange(size) + (zoomed - size) // 2) * ((crop - 1) / (zoomed - 1))
    coordinates = coordinates[coordinates <= crop - 1]  # SciPy leaves the last one black if rounding puts it outside
    lower = crop_start + coordinates.astype(np.int64)
    upper = np.minimum(lower + 1, size - 1)
    lower_weight = 1 - (coordinates - np.floor(coordinates))
    upper_weight = 1 - lower_weight
    for y in range(len(coordinates)):
        for x in range(len(coordinates)):
            for channel in range(3):
                value = image[lower[y], lower[x], channel] * lower_weight[y] * lower_weight[x]
                value += image[lower[y], upper[x], channel] * lower_weight[y] * upper_weight[x]
                value += image[upper[y], lower[x], channel] * upper_weight[y] * lower_weight[x]
                value += image[upper[y], upper[x], channel] * upper_weight[y] * upper_weight[x]
                total[y, x, channel] += np.float32(value)


@njit(cache=True)
def _copy_neighbours(image: Image, offsets: NDArray[np.int64], start: int) -> None:
    """In place, from the last pixel back. Upstream means to swap the two, but its swap of array views only copies."""
    for scan, row, column in np.ndindex(offsets.shape[:3]):
        y = start - row
        x = start - column
        x_offset, y_offset = offsets[scan, row, column]
        image[y, x] = image[y + y_offset, x + x_offset]
