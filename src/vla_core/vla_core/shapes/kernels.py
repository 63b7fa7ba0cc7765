"""Compiled kernels of `vla_core.shapes.signed_distance`: distances, collision checks and sphere tracing.

`shapes` and `groups` are the arrays of a `Solids`. A group is the shapes of one object.
"""

import numpy as np
from numba import njit

from vla_core.geometry import Array

MAX_DISTANCE_M = 0.1  # larger distances are reported as this
POINTS_PER_SPHERE = (
    16  # points of a cloud that share a bounding sphere, so neighbours in its array should be close in space
)
MAX_CROSSINGS = 12  # per ray
MIN_TRACING_STEP_M = 8e-4

# As in `signed_distance.SHAPE_CODES`. They are repeated because numba renews its cache only when this file changes.
CYLINDER_CODE = 1.0
CAPSULE_CODE = 2.0
# The columns of `shapes`. All but the first begin a vector of three.
KIND = 0
HALF_SIZE = 1
X_AXIS = 4
Y_AXIS = 7
Z_AXIS = 10
CENTRE = 13
# The columns of `groups`: two corners of its bounding box, and its span of rows in `shapes`.
BOX_LOW = 0
BOX_HIGH = 3
FIRST_ROW = 6
END_ROW = 7
# The column of a bounding sphere that follows its centre.
RADIUS = 3


@njit(cache=True, fastmath=True, nogil=True, inline="always")
def _shape_distance(shapes: Array, i: int, x: float, y: float, z: float) -> float:
    x, y, z = x - shapes[i, CENTRE], y - shapes[i, CENTRE + 1], z - shapes[i, CENTRE + 2]
    # The point in the shape's frame, mirrored into the positive octant, and with w measured from the shape's end.
    u = abs(x * shapes[i, X_AXIS] + y * shapes[i, X_AXIS + 1] + z * shapes[i, X_AXIS + 2])
    v = abs(x * shapes[i, Y_AXIS] + y * shapes[i, Y_AXIS + 1] + z * shapes[i, Y_AXIS + 2])
    w = abs(x * shapes[i, Z_AXIS] + y * shapes[i, Z_AXIS + 1] + z * shapes[i, Z_AXIS + 2]) - shapes[i, HALF_SIZE + 2]
    if shapes[i, KIND] == CAPSULE_CODE:
        return float(np.sqrt(u * u + v * v + max(w + shapes[i, HALF_SIZE], 0.0) ** 2) - shapes[i, HALF_SIZE])
    if shapes[i, KIND] == CYLINDER_CODE:
        u = np.sqrt(u * u + v * v) - shapes[i, HALF_SIZE]
        v = -MAX_DISTANCE_M  # a cylinder has no second pair of sides
    else:
        u, v = u - shapes[i, HALF_SIZE], v - shapes[i, HALF_SIZE + 1]
    return float(np.sqrt(max(u, 0.0) ** 2 + max(v, 0.0) ** 2 + max(w, 0.0) ** 2) + min(max(u, v, w), 0.0))


@njit(cache=True, fastmath=True, nogil=True, inline="always")
def _is_culled(groups: Array, g: int, x: float, y: float, z: float, distance: float) -> bool:
    """Whether a group's bounding box is further than `distance` from the point."""
    u = max(groups[g, BOX_LOW] - x, x - groups[g, BOX_HIGH], 0.0)
    v = max(groups[g, BOX_LOW + 1] - y, y - groups[g, BOX_HIGH + 1], 0.0)
    w = max(groups[g, BOX_LOW + 2] - z, z - groups[g, BOX_HIGH + 2], 0.0)
    return bool(u * u + v * v + w * w > max(distance, 0.0) ** 2)


@njit(cache=True, fastmath=True, nogil=True, inline="always")
def _transformed(pose: Array, points: Array, p: int) -> tuple[float, float, float]:
    x, y, z = points[p, 0], points[p, 1], points[p, 2]
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z + pose[0, 3],
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z + pose[1, 3],
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z + pose[2, 3],
    )


@njit(cache=True, fastmath=True, nogil=True)
def _distance(shapes: Array, groups: Array, x: float, y: float, z: float) -> float:
    least = MAX_DISTANCE_M
    for g in range(len(groups)):
        if not _is_culled(groups, g, x, y, z, least):
            for i in range(int(groups[g, FIRST_ROW]), int(groups[g, END_ROW])):
                least = min(least, _shape_distance(shapes, i, x, y, z))
    return least


@njit(cache=True, nogil=True)
def distances(shapes: Array, groups: Array, points: Array) -> Array:
    out = np.empty(len(points))
    for p in range(len(points)):
        out[p] = _distance(shapes, groups, points[p, 0], points[p, 1], points[p, 2])
    return out


@njit(cache=True, fastmath=True, nogil=True)
def bounding_spheres(cloud: Array) -> Array:
    """A centre and a radius for each run of consecutive points, and last for the whole cloud."""
    runs = (len(cloud) + POINTS_PER_SPHERE - 1) // POINTS_PER_SPHERE
    spheres = np.zeros((runs + 1, 4))
    for s in range(runs + 1):
        start, stop = (
            (s * POINTS_PER_SPHERE, min(s * POINTS_PER_SPHERE + POINTS_PER_SPHERE, len(cloud)))
            if s < runs
            else (0, len(cloud))
        )
        for p in range(start, stop):
            for a in range(3):
                spheres[s, a] += cloud[p, a] / (stop - start)
        for p in range(start, stop):
            u, v, w = cloud[p, 0] - spheres[s, 0], cloud[p, 1] - spheres[s, 1], cloud[p, 2] - spheres[s, 2]
            spheres[s, RADIUS] = max(spheres[s, RADIUS], np.sqrt(u * u + v * v + w * w))
    return spheres


@njit(cache=True, fastmath=True, nogil=True)
def clearance_at(
    shapes: Array, groups: Array, cloud: Array, spheres: Array, pose: Array, low: float, high: float
) -> float:
    """`Solids.clearance` at one pose, for other kernels. The cloud's bounding spheres cull most of its points."""
    least = high
    whole = len(spheres) - 1
    cx, cy, cz = _transformed(pose, spheres, whole)
    for g in range(len(groups)):
        if _is_culled(groups, g, cx, cy, cz, least + spheres[whole, RADIUS]):
            continue
        for s in range(whole):
            sx, sy, sz = _transformed(pose, spheres, s)
            if _is_culled(groups, g, sx, sy, sz, least + spheres[s, RADIUS]):
                continue
            for i in range(int(groups[g, FIRST_ROW]), int(groups[g, END_ROW])):
                if _shape_distance(shapes, i, sx, sy, sz) < least + spheres[s, RADIUS]:
                    for p in range(s * POINTS_PER_SPHERE, min(s * POINTS_PER_SPHERE + POINTS_PER_SPHERE, len(cloud))):
                        x, y, z = _transformed(pose, cloud, p)
                        least = min(least, _shape_distance(shapes, i, x, y, z))
                    if least <= low:
                        return low
    return least


@njit(cache=True, nogil=True)
def clearances(shapes: Array, groups: Array, cloud: Array, paths: Array, low: float, high: float) -> Array:
    out = np.full((paths.shape[0], paths.shape[1]), low)
    spheres = bounding_spheres(cloud)
    for n in range(paths.shape[0]):
        for k in range(paths.shape[1]):
            out[n, k] = clearance_at(shapes, groups, cloud, spheres, paths[n, k], low, high)
            if out[n, k] <= low:
                break
    return out


@njit(cache=True, nogil=True)
def crossings(shapes: Array, groups: Array, origins: Array, directions: Array, length: float, margin: float) -> Array:
    """Sphere tracing along each ray, with linear interpolation wherever the distance changes its sign."""
    out = np.full((len(origins), MAX_CROSSINGS), np.nan)
    for n in range(len(origins)):
        o = origins[n]
        d = directions[n]
        count = 0
        t = 0.0
        previous_t = 0.0
        previous_distance = 1.0  # outside, so that a ray which starts inside enters at 0
        while count < MAX_CROSSINGS:
            distance = _distance(shapes, groups, o[0] + t * d[0], o[1] + t * d[1], o[2] + t * d[2]) - margin
            if (distance < 0) != (previous_distance < 0):
                out[n, count] = previous_t + (t - previous_t) * previous_distance / (previous_distance - distance)
                count += 1
            if t >= length:
                if distance < 0 and count < MAX_CROSSINGS:
                    out[n, count] = length
                break
            previous_distance = distance
            previous_t = t
            t = min(length, t + max(abs(distance), MIN_TRACING_STEP_M))
    return out
