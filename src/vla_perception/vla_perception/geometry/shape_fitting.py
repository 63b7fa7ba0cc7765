"""Solid shapes for the points of one object. What cannot be seen is taken to be solid, down to what it stands on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.optimize import least_squares

from vla_core.geometry import Array, Pose, vector3
from vla_core.scene import SceneObject, Shape, between
from vla_core.shapes.signed_distance import Solids
from vla_perception.naming.colours import likeness, shares
from vla_perception.segmentation.point_cloud import FEWEST, PointCloud

LAYER = 0.008  # m
STEP = 0.004  # m by which two layers must differ to be two shapes
WALL, FLOOR = 0.007, 0.008  # m, of a container
SIDES = 16  # of a round one
HEADINGS = np.radians(np.arange(0, 90, 1.5))
TRIMMED = 0.015  # the share of points on each side that may be strays
MOST_POINTS = 1500


@dataclass(frozen=True, eq=False)
class ShapeFit:
    item: SceneObject  # with no name
    hollow: bool
    others: np.ndarray  # which of the points are of what it holds or carries


@dataclass(frozen=True, eq=False)
class _Plan:
    """A circle or a rectangle, seen from above."""

    frame: Pose
    half: Array  # two sizes
    round: bool

    def outside(self, points: Array) -> Array:
        flat = self.frame.local(points)[:, :2]
        return np.asarray(
            np.linalg.norm(flat, axis=1) - self.half[0] if self.round else (np.abs(flat) - self.half).max(axis=1)
        )


def fit(cloud: PointCloud, base: float, empty: Callable[[Array], np.ndarray]) -> ShapeFit:
    """`base` is the height that it stands at, and `empty` says which points the cameras see through.

    A container, or a flat thing that carries another, is fitted without what it holds.
    """
    sample, noise = cloud[:: len(cloud) // MOST_POINTS + 1], float(np.median(cloud.errors))
    plan = _rectangle(sample.points, noise)
    if container := _container(_broad_part(sample.points, plan, base, noise), base, noise, empty):
        return ShapeFit(container, True, Solids([container]).distance(cloud.points) > 1.5 * WALL + cloud.errors)
    carried = _carried(cloud, plan, base)
    points = cloud.points[~carried][:: len(cloud) // MOST_POINTS + 1]
    guesses = [_boxes(points, base, noise), *_cylinders(points, base, noise), *_rod(points, base, noise)]
    return ShapeFit(min(guesses, key=lambda item: _misfit(item, points)), False, carried)


def _misfit(item: SceneObject, points: Array) -> float:
    return float(np.minimum(np.abs(Solids([item]).distance(points)), 0.01).mean() + 3e-5 * len(item.shapes))


def _broad_part(points: Array, plan: _Plan, base: float, noise: float) -> Array:
    """The points up to the last layer that is about as broad as the whole."""
    local = plan.frame.local(points)[:, :2]
    for top in np.arange(_top(points, noise), base, -LAYER / 2):
        layer = local[(points[:, 2] > top - LAYER) & (points[:, 2] <= top)]
        if len(layer) >= 10 and (np.ptp(np.quantile(layer, (0.03, 0.97), axis=0), axis=0) > 1.3 * plan.half).all():
            return points[points[:, 2] <= top + noise]
    return points


def _carried(cloud: PointCloud, plan: _Plan, base: float) -> np.ndarray:
    """The points of something of another colour that lies on a tray or a plate."""
    edge = float(np.quantile(cloud.points[plan.outside(cloud.points) > -2 * WALL, 2], 0.4))
    above = cloud.points[:, 2] > edge + LAYER
    if edge - base > plan.half.min() / 2 or above.sum() < FEWEST:
        return above & False
    smaller = _rectangle(cloud.points[above], 0.0).half.prod() < 0.45 * plan.half.prod()
    return above & (smaller and likeness(shares(cloud.colours[above]), shares(cloud.colours[~above])) < 0.9)


def _container(points: Array, base: float, noise: float, empty: Callable[[Array], np.ndarray]) -> SceneObject | None:
    top = _top(points, noise)
    rim = points[points[:, 2] > top - LAYER]
    if top - base < 3 * FLOOR or len(rim) < 20:
        return None
    square = _rectangle(rim, noise)
    centre = _axis(rim, np.zeros(len(rim), int), square.frame.position[:2])
    radius = _radius(rim, centre, noise)
    circle = _Plan(Pose(vector3((*centre, 0.0))), np.array([radius, radius]), round=True)
    plans = [square, circle] if radius < 1.5 * square.half.max() else [square]
    plan = min(plans, key=lambda each: float(np.abs(each.outside(rim) + WALL / 2).mean()))
    x, y, _ = plan.frame.local(rim).T
    if len(np.unique(np.arctan2(y, x) // (2 * np.pi / SIDES))) < 0.6 * SIDES:  # too little of a rim
        return None
    grid = np.stack(np.meshgrid(*np.outer(plan.half, np.linspace(-0.45, 0.45, 5)), [top - 1.5 * LAYER]), axis=-1)
    if plan.half.min() < 3 * WALL or empty(plan.frame.apply(grid.reshape(-1, 3))).mean() < 0.4:
        return None
    wall = float(np.clip(-np.quantile(plan.outside(rim), 0.15) - noise, WALL, 3 * WALL))
    (x, y), sides, height = plan.half, SIDES if plan.round else 4, top - base
    shapes = [Shape("cylinder" if plan.round else "box", Pose((0, 0, FLOOR / 2)), vector3((x, y, FLOOR / 2)))]
    for side in range(sides):
        away, across = (y, x) if side % 2 else (x, y)
        pose = _turned(2 * np.pi * side / sides) @ Pose((away - wall / 2, 0, height / 2))
        shapes.append(Shape("box", pose, vector3((wall / 2, across * np.tan(np.pi / sides), height / 2))))
    return _item(plan.frame.moved((0, 0, base)), shapes)


def _boxes(points: Array, base: float, noise: float) -> SceneObject:
    frame = _rectangle(points, noise).frame.moved((0, 0, base))
    local = frame.local(points)

    def reach(layer: Array) -> Array:
        low, high = _extent(layer[:, :2], noise)
        return np.concatenate([-low, high])

    shapes = []
    for bottom, top, reaches in _stack(local, noise, reach):
        low, high = np.append(-reaches[:2], bottom), np.append(reaches[2:], top)
        shapes.append(Shape("box", Pose(vector3((low + high) / 2)), vector3(np.maximum((high - low) / 2, 0.002))))
    return _item(frame, shapes)


def _cylinders(points: Array, base: float, noise: float) -> Iterator[SceneObject]:
    """About the middle of its top, and about the axis that its sides suggest."""
    summit = points[:, 2] > _top(points, noise) - LAYER
    middle = np.mean(_extent(points[summit, :2], 0.0), axis=0)
    centres, sides = [middle], points[~summit]
    if len(sides) > 30:
        centres.append(_axis(sides, np.unique(sides[:, 2] // LAYER, return_inverse=True)[1], middle))
    for centre in centres:
        if np.linalg.norm(centre - middle) < np.ptp(points[:, :2], axis=0).max() / 2:
            frame = Pose(vector3((*centre, base)))
            layers = _stack(frame.local(points), noise, lambda layer: np.array([_radius(layer, np.zeros(2), noise)]))
            shapes = [
                Shape("cylinder", Pose((0, 0, (bottom + top) / 2)), vector3((radius, radius, (top - bottom) / 2)))
                for bottom, top, (radius,) in layers
            ]
            yield _item(frame, shapes)


def _rod(points: Array, base: float, noise: float) -> Iterator[SceneObject]:
    """Something long and thin that leans, and so goes on down to where it stands."""
    middle = points.mean(axis=0)
    _, spreads, axes = np.linalg.svd(points - middle, full_matrices=False)
    along = axes[0] * np.sign(axes[0, 2])
    if spreads[0] > 2.5 * spreads[1] and along[2] > 0.2:
        heights = (points - middle) @ along
        radius = max(0.003, float(np.quantile(np.abs((points - middle) @ axes[1]), 0.9)) - noise / 2)
        ends = np.outer([(base + radius - middle[2]) / along[2], heights.max() - radius], along)
        yield _item(Pose(vector3(middle)), [between(ends[0], ends[1], radius)])


def _stack(local: Array, noise: float, reach: Callable[[Array], Array]) -> list[tuple[float, float, Array]]:
    """The bottom, top and reach of each run of like layers, from the top down. None is narrower than one above it."""
    top = max(_top(local, noise), 0.004)
    levels = np.linspace(top, 0, max(1, round(top / LAYER)) + 1)
    runs: list[tuple[float, float, Array]] = []
    for upper, lower in pairwise(levels):
        layer = local[(local[:, 2] > lower) & (local[:, 2] <= (upper if runs else np.inf))]
        if not runs:
            runs.append((lower, upper, reach(layer if len(layer) > 5 else local)))
            continue
        _, ceiling, above = runs[-1]
        wider = np.maximum(above, reach(layer)) if len(layer) > 8 else above
        if (wider - above).max() > STEP + noise:
            runs.append((lower, upper, wider))
        else:
            runs[-1] = (lower, ceiling, (above + wider) / 2)
    return runs


def _rectangle(points: Array, noise: float) -> _Plan:
    """The smallest one round the points."""
    sample = points[:: len(points) // 300 + 1, :2]
    angles = np.concatenate([HEADINGS, HEADINGS + np.pi / 2])
    low, high = _extent(sample @ np.array([np.cos(angles), np.sin(angles)]), 0.0)
    turn = _turned(HEADINGS[(high - low).reshape(2, -1).prod(axis=0).argmin()])
    low, high = _extent(turn.local(points)[:, :2], noise)
    return _Plan(turn @ Pose(vector3((*(low + high) / 2, 0))), np.maximum((high - low) / 2, 0.002), round=False)


def _axis(points: Array, layers: np.ndarray, guess: Array) -> Array:
    """The upright line from which the points of each layer are most nearly equally far."""
    counts = np.bincount(layers)

    def unevenness(centre: Array) -> Array:
        radii = np.linalg.norm(points[:, :2] - centre, axis=1)
        return np.asarray(radii - (np.bincount(layers, radii) / counts)[layers])

    return np.asarray(least_squares(unevenness, guess, loss="soft_l1", f_scale=0.002, x_scale=0.01, max_nfev=12).x)


def _radius(points: Array, centre: Array, noise: float) -> float:
    return max(0.002, float(np.quantile(np.linalg.norm(points[:, :2] - centre, axis=1), 0.88)) - 0.8 * noise)


def _extent(values: Array, noise: float) -> tuple[Array, Array]:
    """Noise spreads points past the edges that they were measured on."""
    low, high = np.quantile(values, (TRIMMED, 1 - TRIMMED), axis=0)
    inward = np.minimum(0.7 * noise, (high - low) / 4)
    return low + inward, high - inward


def _top(points: Array, noise: float) -> float:
    return float(np.quantile(points[:, 2], 0.99)) - 0.7 * noise


def _turned(heading: float) -> Pose:
    return Pose(xyzw=(0.0, 0.0, float(np.sin(heading / 2)), float(np.cos(heading / 2))))


def _item(pose: Pose, shapes: list[Shape]) -> SceneObject:
    return SceneObject("", "", False, pose, tuple(shapes))
