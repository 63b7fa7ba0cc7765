"""Visibility: which pixels of a view can have changed, and which triangles can show in them."""

from typing import NamedTuple

import numpy as np

from sim_bridges.mujoco_world.culling.geoms import MESH
from sim_bridges.mujoco_world.culling.meshes import Meshes
from sim_bridges.mujoco_world.culling.spans import (
    SPAN_DTYPE,
    GeomsInView,
    Screen,
    inner_kernel,
    kernel,
    rasterize_geoms,
)


class VisibleTriangles(NamedTuple):
    """What must be drawn of each geom."""

    boxes: np.ndarray  # left, bottom, right, top of the pixels where each geom, and last the sky, can show
    indices: np.ndarray  # (triangles, 3) vertices to draw, in their original order
    first: np.ndarray  # (geoms + 1,) into `indices`
    sliver_boxes: np.ndarray  # for each geom, a box where only MuJoCo's own list tells whether a sliver is drawn


class Coverage:
    """The spans of every geom in one view, kept from frame to frame."""

    def __init__(self, meshes: Meshes, indices: np.ndarray) -> None:
        self._meshes = meshes
        self._indices = indices
        self._spans = np.empty(1, SPAN_DTYPE)
        self._spare = np.empty(1, SPAN_DTYPE)
        self._first = np.zeros(1, np.int64)
        self._depth = np.empty((0, 0), np.float32)

    def update(self, view: GeomsInView, screen: Screen, changed: np.ndarray) -> np.ndarray:
        """Returns the pixels that the changed geoms covered or cover. With another screen, all must have changed."""
        self._view = view
        self._screen = screen
        old = self._spans
        old_first = self._first
        first = np.empty(len(changed) + 1, np.int64)
        while not rasterize_geoms(self._meshes, view, screen, changed, old, old_first, self._spare, first):
            self._spare = np.empty(2 * first[-1] + 1, SPAN_DTYPE)
        self._spans = self._spare
        self._spare = old
        self._first = first
        if changed.all():
            return np.ones((screen.height, screen.width), bool)
        pixels = self.pixels(changed)
        _mark_covered(old, old_first, changed, len(screen.offsets), pixels)
        return pixels

    def pixels(self, geoms: np.ndarray) -> np.ndarray:
        """The pixels that the geoms of a mask may cover."""
        pixels = np.zeros((self._screen.height, self._screen.width), bool)
        _mark_covered(self._spans, self._first, geoms, len(self._screen.offsets), pixels)
        return pixels

    def visible(self, pixels: np.ndarray) -> VisibleTriangles:
        shape = (len(pixels) * len(self._screen.offsets), pixels.shape[1])
        if self._depth.shape != shape:
            self._depth = np.empty(shape, np.float32)
        return VisibleTriangles(
            *_depth_test(self._spans, self._first, self._view.shape, self._indices, pixels, self._depth)
        )


def bounding_box(pixels: np.ndarray) -> tuple[int, int, int, int]:
    """Left, bottom, right and top of a mask's pixels. The last two are exclusive."""
    columns = np.flatnonzero(pixels.any(axis=0))
    rows = np.flatnonzero(pixels.any(axis=1))
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1


@inner_kernel
def paste(patch: np.ndarray, left: int, bottom: int, pixels: np.ndarray, rgb: np.ndarray) -> None:
    """Copies the wanted pixels of a patch into a frame."""
    for y in range(len(patch)):
        wanted = pixels[bottom + y][left:]
        source = patch[y]
        target = rgb[bottom + y][left:]
        for x in range(len(source)):
            if wanted[x]:
                target[x, 0], target[x, 1], target[x, 2] = source[x, 0], source[x, 1], source[x, 2]


@inner_kernel
def _mark_covered(spans: np.ndarray, first: np.ndarray, geoms: np.ndarray, rows: int, pixels: np.ndarray) -> None:
    for geom in range(len(geoms)):
        if geoms[geom]:
            for span in spans[first[geom] : first[geom + 1]]:
                line = pixels[np.uint32(span.row) // np.uint32(rows)]
                for x in range(np.uint64(span.start), np.uint64(span.stop)):
                    line[x] = True


@kernel
def _depth_test(
    spans: np.ndarray, first: np.ndarray, shapes: np.ndarray, indices: np.ndarray, pixels: np.ndarray, depth: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The fields of `VisibleTriangles`: a span is kept unless something surely occludes all its wanted samples."""
    geoms = len(shapes)
    rows = len(depth) // len(pixels)
    ranges = np.empty((len(depth), 2), np.int16)
    _clear_depth(pixels, depth, ranges)
    _occlude(spans[: first[-1]], depth, ranges)
    boxes = np.empty((geoms + 1, 4), np.int64)
    sliver_boxes = np.empty((geoms, 4), np.int64)
    kept = np.empty((first[-1], 3), np.uint32)
    kept_first = np.zeros(geoms + 1, np.int64)
    count = 0
    for geom in range(geoms):
        left, bottom, right, top = depth.shape[1], len(depth), 0, -1
        last_face = -1
        sliver_box = (left, bottom, right, top)
        for index in range(np.uint64(first[geom]), np.uint64(first[geom + 1])):
            span = spans[index]
            row = span.row
            front = span.inverse_depth + span.error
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
            if span.ambiguous:
                sliver_box = (
                    min(sliver_box[0], start),
                    min(sliver_box[1], row),
                    max(sliver_box[2], span.stop),
                    max(sliver_box[3], row),
                )
            elif shapes[geom] == MESH and span.face != last_face:
                last_face = span.face
                for corner in range(3):
                    kept[count, corner] = indices[last_face, corner]
                count += 1
        _store_pixel_box(boxes[geom], (left, bottom, right, top), rows)
        _store_pixel_box(sliver_boxes[geom], sliver_box, rows)
        kept_first[geom + 1] = count
    _store_pixel_box(boxes[geoms], _uncovered_box(depth), rows)
    return boxes, kept, kept_first, sliver_boxes


@inner_kernel
def _store_pixel_box(box: np.ndarray, samples: tuple[int, int, int, int], rows: int) -> None:
    """From rows of samples, with the top one included, to pixels."""
    box[0], box[1], box[2], box[3] = samples[0], samples[1] // rows, samples[2], samples[3] // rows + 1


@inner_kernel
def _clear_depth(pixels: np.ndarray, depth: np.ndarray, ranges: np.ndarray) -> None:
    """Nothing shows in a pixel that is not wanted. `ranges` bounds the wanted ones of each row."""
    rows = len(depth) // len(pixels)
    for y in range(len(pixels)):
        wanted = pixels[y]
        start = 0
        stop = pixels.shape[1]
        while start < stop and not wanted[start]:
            start += 1
        while start < stop and not wanted[stop - 1]:
            stop -= 1
        for row in range(y * rows, (y + 1) * rows):
            ranges[row, 0] = start
            ranges[row, 1] = stop
            line = depth[row]
            for x in range(len(line)):
                line[x] = np.float32(0) if wanted[x] else np.float32(np.inf)


@inner_kernel
def _occlude(spans: np.ndarray, depth: np.ndarray, ranges: np.ndarray) -> None:
    """Raises each sample to an inverse depth that what is drawn there surely reaches."""
    for span in spans:
        row = np.uint16(span.row)
        slope = span.slope
        start, stop = max(span.sure_start, ranges[row, 0]), min(span.sure_stop, ranges[row, 1])
        back = span.inverse_depth - span.error + slope * np.float32(start - span.start)
        if stop - start == 1:  # most spans, and too short for a vectorised loop
            depth[row, np.uint16(start)] = max(depth[row, np.uint16(start)], back)
        elif start < stop:
            line = depth[row][np.uint16(start) : np.uint16(stop)]
            for x in range(len(line)):
                line[x] = max(line[x], back + slope * np.float32(np.int32(x)))


@inner_kernel
def _uncovered_box(depth: np.ndarray) -> tuple[int, int, int, int]:
    """The box round the wanted samples that nothing surely covers, where the sky can show."""
    left, bottom, right, top = depth.shape[1], len(depth), 0, -1
    for row in range(len(depth)):
        line = depth[row]
        empty = 0
        for x in range(len(line)):
            empty += line[x] == 0
        if empty:
            bottom, top = min(bottom, row), row
            for x in range(len(line)):
                if line[x] == 0:
                    left, right = min(left, x), max(right, x + 1)
    return left, bottom, right, top
