"""The foreground of one observation: the points over the table, told apart from the robot's own."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.spatial import KDTree

from vla_core.geometry import Array, Bounds
from vla_core.robot import Masks
from vla_core.scene import SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.point_cloud import NOISE_SIGMAS, PointCloud
from vla_perception.segmentation.table_plane import TablePlane
from vla_perception.tracking.appearance import ColourModel

ROBOT_PADDING_M = 0.007  # plus noise, round the robot, in which points are its own
EDGE_WIDTH_RAD = 0.011  # round an outline in the image, in which stereo matching smears the depth
TABLE_BAND_M = 0.012  # under and over the table's plane, in which its own points lie
AREA_CELL_M = 0.005


class Foreground:
    """`cloud` holds the points of all objects, and `robot_points` those of the robot."""

    def __init__(
        self, views: Sequence[DepthView], table: TablePlane, region: Bounds, robot: Sequence[SceneObject]
    ) -> None:
        self.views = views
        self.table = table
        self.robot = Solids(robot)
        self.has_masks = isinstance(views[0].image, Masks)
        self._region = region
        clouds = (view.cloud_above(index, region, table.height, table.noise) for index, view in enumerate(views))
        cloud = PointCloud.join(*clouds)
        if self.has_masks:
            of_robot = (cloud.mask_ids == 0) | (cloud.mask_ids == table.mask_id)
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
        return ColourModel(cloud.colours[np.abs(cloud.points[:, 2] - self.table.height) < TABLE_BAND_M])

    def is_at_robot(self, cloud: PointCloud) -> np.ndarray:
        return np.asarray(self.robot.distance(cloud.points) < ROBOT_PADDING_M + NOISE_SIGMAS * cloud.sigmas)

    def table_level_cloud(self, camera_index: int) -> PointCloud:
        """One camera's points that do not rise over the table: the table's own, and those of flat things."""
        view = self.views[camera_index]
        cloud = view.cloud_above(camera_index, self._region, self.table.height - TABLE_BAND_M, noise=0.0)
        raised = self._pixel_mask(camera_index, PointCloud.join(self.cloud, self.robot_points))
        _, rows, columns = cloud.pixels.T
        cloud = cloud[~raised[rows // view.stride, columns // view.stride]]
        cloud.sigmas[:] = self.table.noise * view.depth[tuple(cloud.pixels[:, 1:].T)] ** 2
        return cloud[~self.is_at_robot(cloud)]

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

    def without_table_colours(self, cloud: PointCloud, own: ColourModel) -> PointCloud:
        """Smeared depth lifts a strip of the table round an object. Its colour tells it, if the object has others."""
        return cloud[own.matches(cloud.colours) | ~self.table_colours.matches(cloud.colours)]

    def _pixel_mask(self, camera_index: int, cloud: PointCloud) -> np.ndarray:
        """Of the image at its view's stride."""
        view = self.views[camera_index]
        mask = np.zeros(view.depth[:: view.stride, :: view.stride].shape, bool)
        rows, columns = cloud.pixels[cloud.pixels[:, 0] == camera_index, 1:].T // view.stride
        mask[rows, columns] = True
        return mask


def surface_area(points: Array) -> float:
    """An estimate in m^2 that does not depend on how dense the points are."""
    cells = np.floor(points / AREA_CELL_M).astype(np.int64) @ (2**40, 2**20, 1)
    return len(np.unique(cells)) * AREA_CELL_M**2
