"""The foreground of one observation: the points over the table, told apart from the robot's own."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.spatial import KDTree

from vla_core.geometry import Array, Bounds
from vla_core.robot import Masks, RobotState
from vla_core.scene import SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_core.spec import RobotSpec
from vla_perception.naming.crops import visible_area
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.point_cloud import NOISE_SIGMAS, PointCloud
from vla_perception.segmentation.self_filter import robot_body
from vla_perception.segmentation.table_plane import TableEstimator, TablePlane
from vla_perception.tracking.appearance import ColourModel, contrasts_with

ROBOT_PADDING_M = 0.007  # plus noise, round the robot, in which points are its own
EDGE_WIDTH_RAD = 0.011  # round an outline in the image, in which stereo matching smears the depth
MAX_SMEAR_M = 0.07  # by which that displaces a thin thing's points along their rays, towards the background
TABLE_BAND_M = 0.012  # under and over the table's plane, in which its own points lie
MIN_NOISE_SAMPLES = 500  # of the table, in one camera's coarse cloud
AREA_CELL_M = 0.005


class Foreground:
    """`cloud` holds the points of all objects, and `robot_points` those of the robot.

    `tables` has the table for each view, with that camera's noise. `known` objects are no part of its colours.
    """

    def __init__(
        self,
        views: Sequence[DepthView],
        tables: Sequence[TablePlane],
        region: Bounds,
        robot: Sequence[SceneObject],
        known: Sequence[SceneObject],
    ) -> None:
        self.views = views
        self.tables = tables
        self.table = tables[0]
        self.robot = Solids(robot)
        self.has_masks = isinstance(views[0].image, Masks)
        self._region = region
        self._known = known
        cloud = PointCloud.join(
            *(
                view.cloud_above(index, region, self.table.height, tables[index].noise)
                for index, view in enumerate(views)
            )
        )
        if self.has_masks:
            of_robot = (cloud.mask_ids == 0) | (cloud.mask_ids == self.table.mask_id)
        else:
            of_robot = self.is_at_robot(cloud)
        self.cloud = cloud[~of_robot]
        self.robot_points = cloud[of_robot]

    @cached_property
    def index(self) -> KDTree:
        """Of `cloud`."""
        return KDTree(self.cloud.points, balanced_tree=False, compact_nodes=False)

    @cached_property
    def table_colours(self) -> ColourModel:
        cloud = self.views[0].coarse_cloud(0, self._region)
        cloud = cloud[np.abs(cloud.points[:, 2] - self.table.height) < TABLE_BAND_M]
        is_bare = Solids(self._known).distance(cloud.points) > TABLE_BAND_M
        return ColourModel(cloud.colours[is_bare] if is_bare.any() else cloud.colours)

    def contrasts_with_table(self, cloud: PointCloud) -> np.ndarray:
        """With its usual colour. `table_colours` also holds those of what lies low on it and is not yet known."""
        return contrasts_with(self.table_colours.rgb, cloud.colours)

    def is_at_robot(self, cloud: PointCloud) -> np.ndarray:
        return np.asarray(self.robot.distance(cloud.points) < ROBOT_PADDING_M + NOISE_SIGMAS * cloud.sigmas)

    def table_level_cloud(self, camera_index: int) -> PointCloud:
        """One camera's points that do not rise over the table: the table's own, and those of flat things."""
        view = self.views[camera_index]
        cloud = view.cloud_above(camera_index, self._region, self.table.height - TABLE_BAND_M, noise=0.0)
        raised = self._pixel_mask(camera_index, PointCloud.join(self.cloud, self.robot_points))
        _, rows, columns = cloud.pixels.T
        cloud = cloud[~raised[rows // view.stride, columns // view.stride]]
        return replace(cloud, sigmas=self.sigmas_in(camera_index, cloud.points))

    def flat_points_like(self, models: Sequence[ColourModel]) -> PointCloud:
        """The points at the table's level that have one of those colours, and not the table's."""
        cloud = PointCloud.join(*map(self.table_level_cloud, range(len(self.views))))
        cloud = cloud[np.any([model.is_likelier(self.table_colours, cloud.colours) for model in models], axis=0)]
        return cloud[~self.is_at_robot(cloud)]

    def facing_area(self, cloud: PointCloud) -> float:
        """In m^2, as the camera that shows most of the points sees them. Noise adds nothing to it."""
        return max(visible_area(cloud[cloud.pixels[:, 0] == index], view) for index, view in enumerate(self.views))

    def sigmas_in(self, camera_index: int, points: Array) -> Array:
        """The noise with which that camera would measure the points."""
        ranges = self.views[camera_index].pose.local(points)[:, 2]
        return np.asarray(self.tables[camera_index].noise * ranges**2)

    def is_at_edge(self, cloud: PointCloud, known: PointCloud) -> np.ndarray:
        """Whether each point's pixel is so near the robot's, or a known point's, that its depth may be smeared."""
        at_edge = np.zeros(len(cloud), bool)
        if self.has_masks:  # their depth is exact
            return at_edge
        for index, view in enumerate(self.views):
            reach = int(np.ceil(EDGE_WIDTH_RAD * view.camera.intrinsics[0, 0] / view.stride))
            taken = self._pixel_mask(index, known) | self._pixel_mask(index, self.robot_points)
            in_view = cloud.pixels[:, 0] == index
            rows, columns = cloud.pixels[in_view, 1:].T // view.stride
            at_edge[in_view] = maximum_filter(taken, 2 * reach + 1)[rows, columns]
        return at_edge

    def towards_cameras(self, cloud: PointCloud) -> Array:
        """The unit vector from each point to the camera that measured it."""
        offsets = np.array([view.pose.xyz for view in self.views])[cloud.pixels[:, 0]] - cloud.points
        return np.asarray(offsets / np.linalg.norm(offsets, axis=1, keepdims=True))

    def is_behind(self, cloud: PointCloud, objects: Sequence[SceneObject]) -> np.ndarray:
        """Whether each point lies just behind one of the objects, where only smeared depth could show anything."""
        if self.has_masks:
            return np.zeros(len(cloud), bool)
        return np.isfinite(Solids(objects).crossings(cloud.points, self.towards_cameras(cloud), MAX_SMEAR_M)[:, 0, 0])

    def without_table_colours(self, cloud: PointCloud, own: ColourModel) -> PointCloud:
        """Smeared depth lifts a strip of the table round an object. Its colour tells it, if the object has others."""
        return cloud[~self.table_colours.is_likelier(own, cloud.colours)]

    def _pixel_mask(self, camera_index: int, cloud: PointCloud) -> np.ndarray:
        """Of the image at its view's stride."""
        view = self.views[camera_index]
        mask = np.zeros(view.depth[:: view.stride, :: view.stride].shape, bool)
        rows, columns = cloud.pixels[cloud.pixels[:, 0] == camera_index, 1:].T // view.stride
        mask[rows, columns] = True
        return mask


class ForegroundExtractor:
    """Conditions each observation's depth, and learns each camera's noise from its first good view of the table."""

    def __init__(self, spec: RobotSpec, region: Bounds) -> None:
        self._spec = spec
        self._region = region
        self._table_estimator = TableEstimator(spec, region)
        self._noise_by_camera: dict[str, float] = {}

    @property
    def table(self) -> TablePlane:
        return self._table_estimator.plane

    def extract(self, state: RobotState, views: Sequence[DepthView], known: Sequence[SceneObject]) -> Foreground:
        views = self._table_estimator.conditioned(views)
        tables = [replace(self.table, noise=self._noise_of(view)) for view in views]
        return Foreground(views, tables, self._region, robot_body(self._spec, state), known)

    def _noise_of(self, view: DepthView) -> float:
        name = view.camera.name
        if name not in self._noise_by_camera:
            heights = view.coarse_cloud(0, self._region).points[:, 2]
            if (np.abs(heights - self.table.height) < TABLE_BAND_M).sum() < MIN_NOISE_SAMPLES:
                return self.table.noise
            self._noise_by_camera[name] = TablePlane.at_height([view], self._region, self.table.height).noise
        return self._noise_by_camera[name]


def surface_area(points: Array) -> float:
    """An estimate in m^2 that does not depend on how dense the points are."""
    cells = np.floor(points / AREA_CELL_M).astype(np.int64) @ (2**40, 2**20, 1)
    return len(np.unique(cells)) * AREA_CELL_M**2
