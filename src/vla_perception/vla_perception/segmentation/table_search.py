"""Table search in one frame from an unknown pose: RANSAC planes, the choice of the table, and its outline."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_opening, label
from scipy.spatial import ConvexHull

from vla_core.geometry import Array, Pose
from vla_core.status import Refused
from vla_perception.segmentation.depth_views import DepthView

NO_TABLE = "The frame shows no table: no level surface within {:g} m fills enough of it. Point the camera at the table."


@dataclass(frozen=True)
class TableSearchThresholds:
    """Which planes are sought, and which of them can be the table."""

    grid_rows: int = 120
    max_range_m: float = 2.5
    planes: int = 3  # such as a table, the floor and a wall
    ransac_trials: int = 300
    inlier_distance: float = 0.008  # as a share of the range
    min_image_share: float = 0.06
    max_downward_normal: float = 0.35  # along the image's y. A wall's is more, unless the camera is level with it
    centre_width: float = 0.3  # of the Gaussian that weights a pixel by its distance from the image's centre
    min_parallel_cosine: float = 0.97
    min_weight_over_floor: float = 0.25  # of the weightiest plane's, for a higher, parallel one to be the table
    min_step_over_floor_m: float = 0.25  # a lower step leads to the top of a box
    min_part_share: float = 0.1  # of the largest connected part of the table, for another to count


TABLE_SEARCH = TableSearchThresholds()


@dataclass(frozen=True, eq=False)
class _Plane:
    """A plane in the optical frame, with its normal towards the camera."""

    normal: Array
    camera_height: float
    inliers: np.ndarray  # a mask of the grid
    weight: float


@dataclass(frozen=True, eq=False)
class FoundTable:
    """The table's frame has its origin under the camera, z up, and x ahead."""

    camera_pose: Pose  # in that frame
    outline: Array  # the convex hull's edges, as rows of a, b and c with a x + b y + c <= 0 inside

    def covers(self, points: Array, margin: float) -> np.ndarray:
        return np.asarray((points[:, :2] @ self.outline[:, :2].T + self.outline[:, 2] <= margin).all(axis=1))


def search_table(view: DepthView) -> FoundTable:
    """The view's own pose is ignored. Raises `Refused` if there is no table."""
    limits = TABLE_SEARCH
    stride = max(1, len(view.depth) // limits.grid_rows)
    points = (view.rays * view.depth[..., None])[::stride, ::stride].astype(float)
    planes = [plane for plane in _largest_planes(points) if plane.normal[1] < limits.max_downward_normal]
    if not planes:
        raise Refused(NO_TABLE.format(limits.max_range_m))
    table = _highest_surface(planes)

    across = np.cross(table.normal, (1.0, 0.0, 0.0))
    ahead = across / np.linalg.norm(across)
    rotation = np.array([ahead, np.cross(table.normal, ahead), table.normal])
    pose = Pose.of((0, 0, table.camera_height), rotation)
    surface = pose.apply(points[_large_parts(table.inliers)])
    return FoundTable(pose, ConvexHull(surface[:, :2]).equations)


def _largest_planes(points: Array) -> list[_Plane]:
    limits = TABLE_SEARCH
    ranges = points[..., 2]
    remaining = (ranges > 0) & (ranges < limits.max_range_m)
    rows, columns = np.indices(ranges.shape)
    off_centre = np.hypot(rows / rows.max() - 0.5, columns / columns.max() - 0.5)
    pixel_weights = np.exp(-0.5 * (off_centre / limits.centre_width) ** 2)
    min_inliers = limits.min_image_share * ranges.size
    random = np.random.default_rng(0)
    planes: list[_Plane] = []
    while len(planes) < limits.planes and remaining.sum() > min_inliers:
        normal, camera_height = _ransac_plane(points[remaining], random)
        distances = np.abs(points @ normal + camera_height)
        inliers = binary_opening(remaining & (distances < limits.inlier_distance * ranges))
        if inliers.sum() < min_inliers:
            break
        planes.append(_Plane(normal, camera_height, inliers, float(pixel_weights[inliers].sum())))
        remaining &= distances > 2 * limits.inlier_distance * ranges
    return planes


def _ransac_plane(points: Array, random: np.random.Generator) -> tuple[Array, float]:
    """A plane is linear in inverse depth, where a stereo camera's noise is even, so it is fitted there."""
    limits = TABLE_SEARCH
    rays = points / points[:, 2:]
    inverse_depths = 1 / points[:, 2]

    def inliers_of(coefficients: Array) -> np.ndarray:
        """For one plane (3,), or several (n, 3)."""
        distances = np.abs(coefficients @ points.T - 1) / np.linalg.norm(coefficients, axis=-1, keepdims=True)
        return np.asarray(distances < limits.inlier_distance * points[:, 2])

    triples = random.integers(len(points), size=(limits.ransac_trials, 3))
    trials = (np.linalg.pinv(rays[triples]) @ inverse_depths[triples][..., None])[..., 0]
    best = trials[inliers_of(trials).sum(axis=1).argmax()]
    for _ in range(3):
        inliers = inliers_of(best)
        best = np.linalg.lstsq(rays[inliers], inverse_depths[inliers], rcond=None)[0]
    camera_height = 1 / float(np.linalg.norm(best))
    return -best * camera_height, camera_height


def _highest_surface(planes: list[_Plane]) -> _Plane:
    """The floor may fill more of the frame than the table over it."""
    limits = TABLE_SEARCH
    main = max(planes, key=lambda plane: plane.weight)
    over_main = [
        plane
        for plane in planes
        if plane.normal @ main.normal > limits.min_parallel_cosine
        and plane.camera_height < main.camera_height - limits.min_step_over_floor_m
        and plane.weight > limits.min_weight_over_floor * main.weight
    ]
    return max(over_main, key=lambda plane: plane.weight, default=main)


def _large_parts(inliers: np.ndarray) -> np.ndarray:
    """Without the strips in which walls and chairs cross the table's plane."""
    parts, _ = label(inliers)
    sizes = np.bincount(parts[inliers])
    return np.asarray(inliers & (sizes[parts] > TABLE_SEARCH.min_part_share * sizes.max()))
