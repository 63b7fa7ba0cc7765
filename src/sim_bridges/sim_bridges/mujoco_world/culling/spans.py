"""Conservative rasterisation: the samples that a polygon may cover and surely covers, with bounds on its depth.

Samples lie in rows, one a pixel in each, with as many rows to a pixel as it has samples. A span is the run of samples
that one polygon has in one row. Coordinates are in pixels. Depth is inverse depth, 1 / distance along the view, which
is linear on the screen.

The kernels that call one another share this file, since numba's cache does not notice a change in another.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from sim_bridges.mujoco_world.culling.geoms import GEOM_BOX, MESH, PLANE
from sim_bridges.mujoco_world.culling.meshes import Meshes

SPAN_DTYPE = np.dtype(
    [(name, "i2") for name in ("row", "start", "stop", "sure_start", "sure_stop", "ambiguous")]
    + [("face", "i4"), ("inverse_depth", "f4"), ("slope", "f4"), ("error", "f4")]  # inverse depth is at `start`
)
# Shapes beside PLANE, BOX and MESH
SHAPE_ROUNDED = -1  # known only by its bounding box
SHAPE_INVISIBLE = -2

SUBPIXELS = 256  # llvmpipe rounds vertices to this grid
SNAP_PX = 0.5 / SUBPIXELS  # by which that moves a vertex, at most
FLOAT32_ERROR = 4e-7  # bounds the relative error of a short sum of products in single precision
DEPTH_ERROR = 1e-5
THIN_FACE_PX = 0.25  # the many triangles of a primitive's face that is thinner may turn either way
CLIP_BORDER_PX = 0.02  # a vertex this close to the screen's edge may be clipped
MIRROR_MARGIN_M = 1e-4
MAX_OCCLUDER_DEPTH = 0.05  # of the far plane's distance: nothing beyond counts as hiding the sky box
BEFORE_NEAR_PLANE = 0.99  # of the near plane's distance: surely clipped
BEYOND_NEAR_PLANE = 1.01  # and surely not
UNBOUNDED = 1e30
BOX_CORNERS = np.array([[x, y, z] for x in (-1.0, 1.0) for y in (-1.0, 1.0) for z in (-1.0, 1.0)])
# The corners of each face of a box, the top first.
BOX_FACES = np.array([[1, 5, 7, 3], [0, 2, 6, 4], [4, 6, 7, 5], [0, 1, 3, 2], [2, 3, 7, 6], [0, 4, 5, 1]])

kernel = njit(cache=True, error_model="numpy")
# Without reference counting, which costs more than a small triangle does. These allocate nothing.
inner_kernel = njit(cache=True, error_model="numpy", _nrt=False)
inlined_kernel = njit(
    cache=True, error_model="numpy", _nrt=False, forceinline=True, fastmath={"nnan", "nsz", "contract"}
)

ScreenPoint = tuple[float, float, float]  # x, y, inverse depth
SpanDepth = tuple[float, float, float]  # inverse depth at a row's first sample, its slope, and its error
Edge = tuple[float, float, float, float, float, float]  # x, y, dx / dy, slack in x, and a side put out of reach
# In a row: the least and greatest x that may be covered, and then those that surely are.
SpanBounds = tuple[float, float, float, float]


class Screen(NamedTuple):
    """A view's size in pixels, its sample pattern and its clipping distances."""

    width: int
    height: int
    offsets: np.ndarray  # x of the sample in each of a pixel's rows
    near: float
    far: float
    focal: float  # px
    window: tuple[int, int, int, int]  # left, bottom, right, top: the part that matters


class GeomsInView(NamedTuple):
    """A scene's geoms as one view sees them, with a row for each geom in each array."""

    shape: np.ndarray
    mesh: np.ndarray
    half_size: np.ndarray
    occludes: np.ndarray  # whether it hides what is behind it
    matrix: np.ndarray  # (geoms, 4, 4) from a geom's frame to x * w, y * w, w and the distance behind a mirror
    reach: np.ndarray  # m: the size of the terms that OpenGL sums to place a vertex
    mirrored: bool  # so that faces wind the other way


@kernel
def rasterize_geoms(
    meshes: Meshes,
    view: GeomsInView,
    screen: Screen,
    changed: np.ndarray,
    old: np.ndarray,
    old_first: np.ndarray,
    spans: np.ndarray,
    first: np.ndarray,
) -> bool:
    """Fills `spans` geom by geom, copying those of geoms that have not changed. False when they do not fit."""
    polygon = np.empty((2, 12, 4))
    projected = np.empty((4, meshes.largest), np.float32)
    candidates = np.empty(meshes.largest + 1, np.uint32)
    count: int = np.int64(0)  # type: ignore[assignment]  # a literal would have each callee compiled twice
    for geom in range(len(changed)):
        first[geom] = count
        if not changed[geom]:
            for index in range(old_first[geom], old_first[geom + 1]):
                spans[min(count, len(spans) - 1)] = old[index]
                count += 1
        elif view.shape[geom] != SHAPE_INVISIBLE:
            outside, crossing = _frustum_test(view.matrix[geom], view.half_size[geom], screen)
            if outside:
                continue
            if view.shape[geom] == MESH:
                count = _rasterize_mesh(
                    meshes, view, geom, crossing, screen, projected, candidates, polygon, spans, count
                )
            else:
                count = _rasterize_primitive(view, geom, screen, polygon, spans, count)
    first[-1] = count
    return count < len(spans)


@inlined_kernel
def _transform(matrix: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float, float]:
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3],
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3],
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3],
        matrix[3, 0] * x + matrix[3, 1] * y + matrix[3, 2] * z + matrix[3, 3],
    )


@inlined_kernel
def _frustum_distances(x: float, y: float, w: float, screen: Screen) -> tuple[float, float, float, float, float]:
    """Signed distances from five planes just outside the near plane and the screen."""
    return w - BEFORE_NEAR_PLANE * screen.near, x + w, (screen.width + 1) * w - x, y + w, (screen.height + 1) * w - y


@inner_kernel
def _frustum_test(matrix: np.ndarray, half: np.ndarray, screen: Screen) -> tuple[bool, bool]:
    """Whether a box lies wholly out of sight, and whether OpenGL may have to clip any of it."""
    left, bottom, right, top = screen.window
    outside = 0b111111  # a bit for each plane that all corners so far are outside of
    crossing = False
    for corner in range(8):
        x, y, w, behind = _transform(
            matrix, BOX_CORNERS[corner, 0] * half[0], BOX_CORNERS[corner, 1] * half[1], BOX_CORNERS[corner, 2] * half[2]
        )
        planes = (w < BEFORE_NEAR_PLANE * screen.near) | (behind < -MIRROR_MARGIN_M) << 1
        planes |= (x < (left - 1) * w) << 2 | (x > (right + 1) * w) << 3
        outside &= planes | (y < (bottom - 1) * w) << 4 | (y > (top + 1) * w) << 5
        crossing |= not (w < x < (screen.width - 1) * w and w < y < (screen.height - 1) * w)
        crossing |= not (
            BEYOND_NEAR_PLANE * screen.near < w < MAX_OCCLUDER_DEPTH * screen.far and behind > MIRROR_MARGIN_M
        )
    return outside != 0, crossing


@inner_kernel
def _rasterize_primitive(
    view: GeomsInView, geom: int, screen: Screen, polygon: np.ndarray, spans: np.ndarray, count: int
) -> int:
    shape = view.shape[geom]
    half = view.half_size[geom]
    for side in range(1 if shape == PLANE else 6):
        for vertex in range(4):
            x, y, z = BOX_CORNERS[BOX_FACES[side, vertex]]
            corner = _transform(view.matrix[geom], x * half[0], y * half[1], z * half[2])
            _set_vertex(polygon[0], 3 - vertex if view.mirrored else vertex, corner)
        count = _clip_and_rasterize(
            polygon, np.int64(4), shape, view.occludes[geom], view.reach[geom], side, screen, spans, count
        )
    return count


@inner_kernel
def _rasterize_mesh(
    meshes: Meshes,
    view: GeomsInView,
    geom: int,
    crossing: bool,
    screen: Screen,
    projected: np.ndarray,
    candidates: np.ndarray,
    polygon: np.ndarray,
    spans: np.ndarray,
    count: int,
) -> int:
    mesh = view.mesh[geom]
    matrix = view.matrix[geom]
    reach = view.reach[geom]
    occludes = view.occludes[geom]
    begin, end = meshes.first_point[mesh], meshes.first_point[mesh + 1]
    px, py, pz = meshes.points[0][begin:end], meshes.points[1][begin:end], meshes.points[2][begin:end]
    faces = meshes.faces[meshes.first_face[mesh] : meshes.first_face[mesh + 1]]
    xs, ys, inverse_depths, noises = projected[0], projected[1], projected[2], projected[3]
    _project(px, py, pz, matrix, reach, screen, xs, ys, inverse_depths, noises)
    winding = np.float32(-1 if view.mirrored else 1)
    first_face = meshes.first_face[mesh]
    for face in candidates[: _cull_faces(faces, xs, ys, noises, winding, screen, candidates)]:
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        if view.mirrored:
            a, c = c, a
        else:
            corners = (
                (np.float64(xs[a]), np.float64(ys[a]), np.float64(inverse_depths[a])),
                (np.float64(xs[b]), np.float64(ys[b]), np.float64(inverse_depths[b])),
                (np.float64(xs[c]), np.float64(ys[c]), np.float64(inverse_depths[c])),
            )
            noise = np.float64(max(noises[a], noises[b], noises[c]))
            after = _rasterize_triangle(*corners, noise, occludes, first_face + face, screen, spans, count)
            if after >= 0:
                count = after
                continue
        for vertex, point in enumerate((a, b, c)):
            corner = _transform(matrix, np.float64(px[point]), np.float64(py[point]), np.float64(pz[point]))
            _set_vertex(polygon[0], vertex, corner)
        before = count
        count = _clip_and_rasterize(
            polygon, np.int64(3), np.int32(MESH), occludes, reach, first_face + face, screen, spans, count
        )
        if not crossing:
            for index in range(before, min(count, len(spans))):
                spans[index].ambiguous = 0
    return count


@inlined_kernel
def _rasterize_triangle(
    a: ScreenPoint,
    b: ScreenPoint,
    c: ScreenPoint,
    noise: float,
    occludes: bool,
    face: int,
    screen: Screen,
    spans: np.ndarray,
    count: int,
) -> int:
    """The fast path of `_rasterize_polygon`. Returns -1 for a sliver, or for a triangle that needs clipping."""
    x0 = min(a[0], b[0], c[0])
    x1 = max(a[0], b[0], c[0])
    y0 = min(a[1], b[1], c[1])
    y1 = max(a[1], b[1], c[1])
    bx, by, bq = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    cx, cy, cq = c[0] - a[0], c[1] - a[1], c[2] - a[2]
    area = bx * cy - cx * by
    margin = SNAP_PX + noise
    extent = x1 - x0 + y1 - y0 + 4 * margin
    if (area < 8 * noise * extent) | (min(x0, y0) < 1) | (x1 > screen.width - 1) | (y1 > screen.height - 1):
        return -1
    scale = 1 / area
    along_x, along_y = (bq * cy - cq * by) * scale, (cq * bx - bq * cx) * scale
    error = _depth_error(along_x, along_y, max(a[2], b[2], c[2]), margin, extent * scale)
    edges = _edge(a, b, 1.0, margin), _edge(b, c, 1.0, margin), _edge(c, a, 1.0, margin)
    rows = len(screen.offsets)
    step = 1 / rows
    for row in range(int(np.ceil((y0 - margin) * rows - 0.5)), int((y1 + margin) * rows + 0.5)):
        y = (row + 0.5) * step
        offset = screen.offsets[np.uint64(row & (rows - 1))]
        bounds = x0 - margin, x1 + margin, x0, x1 if occludes else -1.0
        bounds = _clip_to_edge(_clip_to_edge(_clip_to_edge(bounds, edges[0], y), edges[1], y), edges[2], y)
        inverse_depth = a[2] + along_x * (offset - a[0]) + along_y * (y - a[1])
        count = _add_span(spans, count, row, offset, bounds, (inverse_depth, along_x, error), face, False)
    return count


@inlined_kernel
def _add_span(
    spans: np.ndarray,
    count: int,
    row: int,
    offset: float,
    bounds: SpanBounds,
    depth: SpanDepth,
    face: int,
    ambiguous: bool,
) -> int:
    """Counts a span without storing it when there is no room."""
    start, stop = np.ceil(bounds[0] - offset), np.floor(bounds[1] - offset) + 1
    if start >= stop:
        return count
    span = spans[np.uint64(min(count, len(spans) - 1))]
    span.row = row
    span.start = start
    span.stop = stop
    span.face = face
    span.ambiguous = ambiguous
    span.sure_start = min(np.ceil(bounds[2] - offset), stop)
    span.sure_stop = max(np.floor(bounds[3] - offset) + 1, start)
    span.inverse_depth = depth[0] + depth[1] * start
    span.slope = depth[1]
    span.error = depth[2]
    return count + 1


@inlined_kernel
def _edge(a: ScreenPoint, b: ScreenPoint, winding: float, margin: float) -> Edge:
    dx, dy = winding * (b[0] - a[0]), winding * (b[1] - a[1])
    run = 1 / (dy if abs(dy) > 1e-18 else 1e-18)
    slack = margin * (abs(dx) + abs(dy)) * abs(run)
    return a[0], a[1], dx * run, slack, UNBOUNDED if run > 0 else 0.0, 0.0 if run > 0 else UNBOUNDED


@inlined_kernel
def _clip_to_edge(bounds: SpanBounds, edge: Edge, y: float) -> SpanBounds:
    ax, ay, slope, slack, not_left, not_right = edge
    x = ax + slope * (y - ay)
    low, high = x - not_left, x + not_right
    return (
        max(bounds[0], low - slack),
        min(bounds[1], high + slack),
        max(bounds[2], low + slack),
        min(bounds[3], high - slack),
    )


@inlined_kernel
def _depth_error(along_x: float, along_y: float, nearest: float, margin: float, thinness: float) -> float:
    return 4 * margin * (abs(along_x) + abs(along_y)) + DEPTH_ERROR * nearest * (1 + margin * thinness)


@inlined_kernel
def _set_vertex(polygon: np.ndarray, vertex: int, values: tuple[float, float, float, float]) -> None:
    polygon[vertex, 0], polygon[vertex, 1], polygon[vertex, 2], polygon[vertex, 3] = values


@inlined_kernel
def _vertex_error(reach: float, inverse_depth: float, screen: Screen) -> float:
    """Bounds how far OpenGL's vertex lies from ours before it is snapped, in pixels."""
    size = max(screen.width, screen.height)
    return FLOAT32_ERROR * ((screen.focal + size / 2) * reach * inverse_depth + size / 2)


@inner_kernel
def _project(
    px: np.ndarray,
    py: np.ndarray,
    pz: np.ndarray,
    matrix: np.ndarray,
    reach: float,
    screen: Screen,
    xs: np.ndarray,
    ys: np.ndarray,
    inverse_depths: np.ndarray,
    noises: np.ndarray,
) -> None:
    """A point that is too near or too far gets so much noise that its triangles take the general path."""
    for point in range(len(px)):
        x, y, w, _ = _transform(matrix, np.float64(px[point]), np.float64(py[point]), np.float64(pz[point]))
        inverse_depth = 1 / max(w, screen.near)
        xs[point], ys[point], inverse_depths[point] = x * inverse_depth, y * inverse_depth, inverse_depth
        noise = _vertex_error(reach, inverse_depth, screen) + FLOAT32_ERROR / 4 * (abs(x) + abs(y)) * inverse_depth
        noises[point] = noise if (w > BEYOND_NEAR_PLANE * screen.near) & (w < MAX_OCCLUDER_DEPTH * screen.far) else 1e9


@inlined_kernel
def _cull_faces(
    faces: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    noises: np.ndarray,
    winding: float,
    screen: Screen,
    candidates: np.ndarray,
) -> int:
    """Drops most triangles cheaply, without a branch: those that face away or whose bounds hold no sample."""
    left, bottom, right, top = screen.window
    rows = np.float32(len(screen.offsets))
    half = np.float32(0.5)
    count = np.uint64(0)
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        margin = np.float32(SNAP_PX) + np.float32(2) * max(noises[a], noises[b], noises[c])
        x0, x1 = min(xs[a], xs[b], xs[c]) - margin, max(xs[a], xs[b], xs[c]) + margin
        y0, y1 = min(ys[a], ys[b], ys[c]) - margin, max(ys[a], ys[b], ys[c]) + margin
        area = (xs[b] - xs[a]) * (ys[c] - ys[a]) - (xs[c] - xs[a]) * (ys[b] - ys[a])
        candidates[count] = face
        count += np.uint64(
            (winding * area > np.float32(-2) * margin * (x1 - x0 + y1 - y0))
            & (np.ceil(max(x0, np.float32(left)) * rows - half) <= min(x1, np.float32(right)) * rows - half)
            & (np.ceil(max(y0, np.float32(bottom)) * rows - half) <= min(y1, np.float32(top)) * rows - half)
        )
    return np.int64(count)  # type: ignore[return-value]


@inner_kernel
def _clip_and_rasterize(
    polygon: np.ndarray,
    size: int,
    shape: int,
    occludes: bool,
    reach: float,
    face: int,
    screen: Screen,
    spans: np.ndarray,
    count: int,
) -> int:
    """Adds the spans of `polygon[0]`, whose vertices are not yet divided by w."""
    points = polygon[0]
    spare = polygon[1]
    least = np.inf
    most = -np.inf
    inside = True
    for vertex in range(size):
        least, most = min(least, points[vertex, 3]), max(most, points[vertex, 3])
        inside &= min(_frustum_distances(points[vertex, 0], points[vertex, 1], points[vertex, 2], screen)) >= 0
    if most < -MIRROR_MARGIN_M:
        return count
    if not inside:
        for plane in range(5):
            size = _clip_to_plane(points, size, plane, screen, spare)
            points, spare = spare, points
        if size < 3:
            return count
    # How far the polygon keeps from every plane at which OpenGL clips, in units of the uncertainty of that.
    nearest = 0.0
    clearance = least / MIRROR_MARGIN_M if inside else -np.inf
    for vertex in range(size):
        w = points[vertex, 2]
        x, y, inverse_depth = points[vertex, 0] / w, points[vertex, 1] / w, 1 / w
        _set_vertex(points, vertex, (x, y, inverse_depth, 0.0))
        in_range = BEYOND_NEAR_PLANE * screen.near < w < MAX_OCCLUDER_DEPTH * screen.far
        occludes &= in_range and least > MIRROR_MARGIN_M
        nearest = max(nearest, inverse_depth)
        clearance = min(
            clearance, min(x, y, screen.width - x, screen.height - y) / CLIP_BORDER_PX, np.inf if in_range else 0.0
        )
    # Clipping and a primitive's own scaling round a vertex again.
    noise = _vertex_error(reach, nearest, screen) * (1 if shape == MESH and clearance > 1 else 4)
    return _rasterize_polygon(points, size, shape, clearance, occludes, noise, nearest, face, screen, spans, count)


@inner_kernel
def _clip_to_plane(points: np.ndarray, size: int, plane: int, screen: Screen, out: np.ndarray) -> int:
    """One Sutherland-Hodgman step, from `points` into `out`. Returns the number of vertices."""
    kept = 0
    for a in range(size):
        b = (a + 1) % size
        here = _frustum_distances(points[a, 0], points[a, 1], points[a, 2], screen)[plane]
        there = _frustum_distances(points[b, 0], points[b, 1], points[b, 2], screen)[plane]
        if here >= 0 and kept < len(out):
            _set_vertex(out, kept, (points[a, 0], points[a, 1], points[a, 2], 0.0))
            kept += 1
        if (here >= 0) != (there >= 0) and kept < len(out):
            for axis in range(3):
                out[kept, axis] = points[a, axis] + (points[b, axis] - points[a, axis]) * here / (here - there)
            kept += 1
    return kept


@inner_kernel
def _rasterize_polygon(
    points: np.ndarray,
    size: int,
    shape: int,
    clearance: float,
    occludes: bool,
    noise: float,
    nearest: float,
    face: int,
    screen: Screen,
    spans: np.ndarray,
    count: int,
) -> int:
    """Adds the spans of a polygon of (x, y, inverse depth)."""
    whole = shape == MESH and clearance > 1  # OpenGL draws it as this one triangle
    x0 = x1 = x = points[0, 0]
    y0 = y1 = y = points[0, 1]
    for vertex in range(1, size):
        x0, x1 = min(x0, points[vertex, 0]), max(x1, points[vertex, 0])
        y0, y1 = min(y0, points[vertex, 1]), max(y1, points[vertex, 1])
    area = along_x = along_y = 0.0  # twice the area, and the gradient of inverse depth times that
    for b in range(1, size - 1):
        bx, by, bq = points[b, 0] - x, points[b, 1] - y, points[b, 2] - points[0, 2]
        cx, cy, cq = points[b + 1, 0] - x, points[b + 1, 1] - y, points[b + 1, 2] - points[0, 2]
        area += bx * cy - cx * by
        along_x += bq * cy - cq * by
        along_y += cq * bx - bq * cx
    margin = SNAP_PX + noise
    extent = x1 - x0 + y1 - y0 + 4 * margin  # moving vertices by d changes `area` by at most 2 * d * extent
    thin = THIN_FACE_PX if shape in (PLANE, GEOM_BOX) else 2 * margin
    if area < -thin * extent and shape != SHAPE_ROUNDED:
        return count
    # Mesa drops a sliver that only snapping turns to the camera if it clips any triangle in the same batch.
    ambiguous = shape == MESH and clearance >= -1 and area < 2 * noise * extent
    if ambiguous and whole and not _snaps_onto_sample(points, noise, screen):
        return count

    # OpenGL fits depth to unsnapped vertices, so a sliver's can lie anywhere, even before what hides it.
    if shape == SHAPE_ROUNDED or abs(area) < (8 * noise if whole else max(thin, 2 * noise)) * extent:
        occludes = False
        along_x = 0.0
        along_y = 0.0
        error = UNBOUNDED
    else:
        along_x, along_y = along_x / area, along_y / area
        error = _depth_error(along_x, along_y, nearest, margin, extent / abs(area)) * (1 if whole else 8)
        occludes &= area > 0

    left, bottom, right, top = screen.window
    rows = len(screen.offsets)
    winding = 1.0 if area >= 0 else -1.0
    for row in range(
        int(np.ceil(max(y0 - margin, bottom) * rows - 0.5)), int(np.floor(min(y1 + margin, top) * rows - 0.5)) + 1
    ):
        sample_y = (row + 0.5) / rows
        offset = screen.offsets[row & (rows - 1)]
        low, high = max(x0 - margin, left), min(x1 + margin, right)
        if np.ceil(low - offset) > high - offset:
            continue
        bounds = (low, high, low, high if occludes else -1.0)
        a = size - 1
        for b in range(size):
            start, end = (points[a, 0], points[a, 1], 0.0), (points[b, 0], points[b, 1], 0.0)
            if abs(end[0] - start[0]) + abs(end[1] - start[1]) > 1e-9:
                bounds = _clip_to_edge(bounds, _edge(start, end, winding, margin), sample_y)
            a = b
        inverse_depth = points[0, 2] + along_x * (offset - x) + along_y * (sample_y - y)
        count = _add_span(spans, count, row, offset, bounds, (inverse_depth, along_x, error), face, ambiguous)
    return count


@inner_kernel
def _snaps_onto_sample(points: np.ndarray, noise: float, screen: Screen) -> bool:
    """Whether any way of snapping a sliver's vertices turns it to the camera and over a sample."""
    if noise >= SNAP_PX:
        return True
    rows = len(screen.offsets)
    uncertain = 0
    for bit in range(6):
        value = points[bit // 2, bit % 2]
        uncertain |= (np.rint((value - noise) * SUBPIXELS) != np.rint((value + noise) * SUBPIXELS)) << bit
    choice = uncertain
    while True:
        for bit in range(6):  # the spare rows of `points` hold the snapped triangle
            value = points[bit // 2, bit % 2] + (noise if choice >> bit & 1 else -noise)
            points[3 + bit // 2, bit % 2] = np.rint(value * SUBPIXELS) / SUBPIXELS
        ax, ay = points[3, 0], points[3, 1]
        bx, by = points[4, 0], points[4, 1]
        cx, cy = points[5, 0], points[5, 1]
        if (bx - ax) * (cy - ay) > (cx - ax) * (by - ay):
            for row in range(int(np.ceil(min(ay, by, cy) * rows - 0.5)), int(np.floor(max(ay, by, cy) * rows + 0.5))):
                y = (row + 0.5) / rows
                offset = screen.offsets[row & (rows - 1)]
                x = np.ceil(min(ax, bx, cx) - offset) + offset
                while x <= max(ax, bx, cx):
                    if (
                        (ax - x) * (by - y) >= (bx - x) * (ay - y)
                        and (bx - x) * (cy - y) >= (cx - x) * (by - y)
                        and (cx - x) * (ay - y) >= (ax - x) * (cy - y)
                    ):
                        return True
                    x += 1
        if choice == 0:
            return False
        choice = (choice - 1) & uncertain
