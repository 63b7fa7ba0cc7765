"""Which pixels of a view can have changed, and which triangles can show in them."""

from typing import NamedTuple

import numpy as np

from sim_bridges.mujoco_world.culling.geoms import MESH
from sim_bridges.mujoco_world.culling.meshes import Meshes
from sim_bridges.mujoco_world.culling.spans import SPAN, Placed, Screen, cover, inner_kernel, kernel


class Visible(NamedTuple):
    boxes: np.ndarray  # left, bottom, right, top of the pixels where each geom, and last the sky, can show
    indices: np.ndarray  # (triangles, 3) vertices to draw, in their original order
    first: np.ndarray  # (geoms + 1,) into `indices`
    doubts: np.ndarray  # for each geom, a box where only MuJoCo's own list tells whether a sliver is drawn


class Coverage:
    """The spans of every geom in one view, kept from frame to frame."""

    def __init__(self, meshes: Meshes, indices: np.ndarray) -> None:
        self._meshes, self._indices = meshes, indices
        self._spans, self._spare = np.empty(1, SPAN), np.empty(1, SPAN)
        self._first = np.zeros(1, np.int64)
        self._depth = np.empty((0, 0), np.float32)

    def update(self, placed: Placed, screen: Screen, changed: np.ndarray) -> np.ndarray:
        """Returns the pixels that the changed geoms covered or cover. With another screen, all must have changed."""
        self._placed, self._screen = placed, screen
        old, old_first, first = self._spans, self._first, np.empty(len(changed) + 1, np.int64)
        while not cover(self._meshes, placed, screen, changed, old, old_first, self._spare, first):
            self._spare = np.empty(2 * first[-1] + 1, SPAN)
        self._spans, self._spare, self._first = self._spare, old, first
        if changed.all():
            return np.ones((screen.height, screen.width), bool)
        pixels = self.pixels(changed)
        _mark(old, old_first, changed, len(screen.offsets), pixels)
        return pixels

    def pixels(self, geoms: np.ndarray) -> np.ndarray:
        """The pixels that the geoms of a mask may cover."""
        pixels = np.zeros((self._screen.height, self._screen.width), bool)
        _mark(self._spans, self._first, geoms, len(self._screen.offsets), pixels)
        return pixels

    def visible(self, pixels: np.ndarray) -> Visible:
        shape = (len(pixels) * len(self._screen.offsets), pixels.shape[1])
        if self._depth.shape != shape:
            self._depth = np.empty(shape, np.float32)
        return Visible(*_resolve(self._spans, self._first, self._placed.shape, self._indices, pixels, self._depth))


def bounding_box(pixels: np.ndarray) -> tuple[int, int, int, int]:
    columns, rows = np.flatnonzero(pixels.any(axis=0)), np.flatnonzero(pixels.any(axis=1))
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1


@inner_kernel
def paste(patch: np.ndarray, left: int, bottom: int, pixels: np.ndarray, rgb: np.ndarray) -> None:
    """Copies the wanted pixels of a patch into a frame."""
    for y in range(len(patch)):
        wanted, source, target = pixels[bottom + y][left:], patch[y], rgb[bottom + y][left:]
        for x in range(len(source)):
            if wanted[x]:
                target[x, 0], target[x, 1], target[x, 2] = source[x, 0], source[x, 1], source[x, 2]


@inner_kernel
def _mark(spans: np.ndarray, first: np.ndarray, geoms: np.ndarray, rows: int, pixels: np.ndarray) -> None:
    for geom in range(len(geoms)):
        if geoms[geom]:
            for span in spans[first[geom] : first[geom + 1]]:
                line = pixels[np.uint32(span.row) // np.uint32(rows)]
                for x in range(np.uint64(span.start), np.uint64(span.stop)):
                    line[x] = True


@kernel
def _resolve(
    spans: np.ndarray, first: np.ndarray, shapes: np.ndarray, indices: np.ndarray, pixels: np.ndarray, depth: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    geoms, rows = len(shapes), len(depth) // len(pixels)
    ranges = np.empty((len(depth), 2), np.int16)
    _clear(pixels, depth, ranges)
    _occlude(spans[: first[-1]], depth, ranges)
    boxes, doubts = np.empty((geoms + 1, 4), np.int64), np.empty((geoms, 4), np.int64)
    kept, kept_first, count = np.empty((first[-1], 3), np.uint32), np.zeros(geoms + 1, np.int64), 0
    for geom in range(geoms):
        left, bottom, right, top, last = depth.shape[1], len(depth), 0, -1, -1
        doubt = (left, bottom, right, top)
        for index in range(np.uint64(first[geom]), np.uint64(first[geom + 1])):
            span = spans[index]
            row, front = span.row, span.nearness + span.error
            y = np.uint16(row)  # an unsigned index needs no check for counting from the end
            start, stop = max(span.start, ranges[y, 0]), min(span.stop, ranges[y, 1])
            while start < stop and front + span.slope * np.float32(start - span.start) < depth[y, np.uint16(start)]:
                start += 1
            if start >= stop:
                continue
            while (
                stop > right and front + span.slope * np.float32(stop - 1 - span.start) < depth[y, np.uint16(stop - 1)]
            ):
                stop -= 1
            left, bottom, right, top = min(left, start), min(bottom, row), max(right, stop), max(top, row)
            if span.doubtful:
                doubt = min(doubt[0], start), min(doubt[1], row), max(doubt[2], span.stop), max(doubt[3], row)
            elif shapes[geom] == MESH and span.face != last:
                last = span.face
                for corner in range(3):
                    kept[count, corner] = indices[last, corner]
                count += 1
        _store(boxes[geom], (left, bottom, right, top), rows)
        _store(doubts[geom], doubt, rows)
        kept_first[geom + 1] = count
    _store(boxes[geoms], _uncovered(depth), rows)
    return boxes, kept, kept_first, doubts


@inner_kernel
def _store(box: np.ndarray, samples: tuple[int, int, int, int], rows: int) -> None:
    """From rows of samples, with the top one included, to pixels."""
    box[0], box[1], box[2], box[3] = samples[0], samples[1] // rows, samples[2], samples[3] // rows + 1


@inner_kernel
def _clear(pixels: np.ndarray, depth: np.ndarray, ranges: np.ndarray) -> None:
    """Nothing shows in a pixel that is not wanted. `ranges` bounds the wanted ones of each row."""
    rows = len(depth) // len(pixels)
    for y in range(len(pixels)):
        wanted, start, stop = pixels[y], 0, pixels.shape[1]
        while start < stop and not wanted[start]:
            start += 1
        while start < stop and not wanted[stop - 1]:
            stop -= 1
        for row in range(y * rows, (y + 1) * rows):
            ranges[row, 0], ranges[row, 1], line = start, stop, depth[row]
            for x in range(len(line)):
                line[x] = np.float32(0) if wanted[x] else np.float32(np.inf)


@inner_kernel
def _occlude(spans: np.ndarray, depth: np.ndarray, ranges: np.ndarray) -> None:
    """Raises each sample to a nearness that what is drawn there surely reaches."""
    for span in spans:
        row, slope = np.uint16(span.row), span.slope
        start, stop = max(span.sure_start, ranges[row, 0]), min(span.sure_stop, ranges[row, 1])
        back = span.nearness - span.error + slope * np.float32(start - span.start)
        if stop - start == 1:  # most spans, and too short for a vectorised loop
            depth[row, np.uint16(start)] = max(depth[row, np.uint16(start)], back)
        elif start < stop:
            line = depth[row][np.uint16(start) : np.uint16(stop)]
            for x in range(len(line)):
                line[x] = max(line[x], back + slope * np.float32(np.int32(x)))


@inner_kernel
def _uncovered(depth: np.ndarray) -> tuple[int, int, int, int]:
    left, bottom, right, top = depth.shape[1], len(depth), 0, -1
    for row in range(len(depth)):
        line, empty = depth[row], 0
        for x in range(len(line)):
            empty += line[x] == 0
        if empty:
            bottom, top = min(bottom, row), row
            for x in range(len(line)):
                if line[x] == 0:
                    left, right = min(left, x), max(right, x + 1)
    return left, bottom, right, top
