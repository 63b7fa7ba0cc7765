"""Handle detection: bars and pulls that stand out from an upright panel.

Points are in the panel's frame: x out of its surface, y along it, and z up from the table.
"""

from dataclasses import dataclass, replace

import numpy as np

from vla_core.geometry import Array, Pose
from vla_core.scene import Shape
from vla_perception.articulation.housings import box, extent
from vla_perception.segmentation.point_cloud import NOISE_SIGMAS, PointCloud


@dataclass(frozen=True)
class HandleThresholds:
    """The sizes of what a hand can pull by."""

    surface_margin_m: float = 0.003  # plus noise, within which a point is on the panel
    min_reach_m: float = 0.012  # out from the panel
    max_reach_m: float = 0.075
    search_reach_m: float = 0.12  # what goes on past the greatest reach is another object
    min_thickness_m: float = 0.012
    max_thickness_m: float = 0.04
    min_bar_length_m: float = 0.05
    min_edge_distance_m: float = 0.008  # from the panel's top and bottom; a box's lip or foot is nearer
    max_solid_reach_m: float = 0.024  # a bar that stands out further has a gap behind it, which depth images blur
    outer_from_share: float = 0.5  # of its reach
    middle_share: float = 0.4  # of a bar's length, that is clear of its posts


HANDLE_THRESHOLDS = HandleThresholds()


@dataclass(frozen=True)
class Handle:
    """A bar on two posts, or a solid pull."""

    upright: bool
    y: float  # of its middle
    z: float
    length: float
    thickness: float
    reach: float  # from the panel to its outer side
    gap: float  # between the panel and the bar; 0 for a solid pull
    post_offset: float  # from its middle to each post

    def shapes(self, panel_x: float = 0.0) -> list[Shape]:
        half = self.thickness / 2
        bar = self._box((panel_x + self.gap, panel_x + self.reach), (-self.length / 2, self.length / 2), half)
        if not self.gap:
            return [bar]
        post_half = 0.75 * half
        centres = (-self.post_offset, self.post_offset)
        posts = [
            self._box((panel_x, panel_x + self.gap), (at - post_half, at + post_half), post_half) for at in centres
        ]
        return [bar, *posts]

    def _box(self, x: tuple[float, float], along: tuple[float, float], half_across: float) -> Shape:
        across = (-half_across, half_across)
        y, z = (across, along) if self.upright else (along, across)
        return box(x, (self.y + y[0], self.y + y[1]), (self.z + z[0], self.z + z[1]))


def in_frame(cloud: PointCloud, frame: Pose) -> PointCloud:
    return replace(cloud, points=frame.local(cloud.points))


def protrusions(cloud: PointCloud, y: tuple[float, float], z: tuple[float, float]) -> list[PointCloud]:
    """The clusters that stand out a little from the panel between those values, and are clear of its top and foot."""
    limits = HANDLE_THRESHOLDS
    out, along, _ = cloud.points.T
    off_panel = out > limits.surface_margin_m + (NOISE_SIGMAS - 1) * cloud.sigmas
    found = []
    for cluster in cloud[off_panel & (out < limits.search_reach_m) & (along > y[0]) & (along < y[1])].clusters():
        low, high = extent(cluster.points)
        within_panel = z[0] + limits.min_edge_distance_m < low[2] and high[2] < z[1] - limits.min_edge_distance_m
        if within_panel and limits.min_reach_m < high[0] < limits.max_reach_m:
            found.append(cluster)
    return found


def find_handles(cloud: PointCloud, y: tuple[float, float], z: tuple[float, float]) -> list[Handle]:
    """The handles on the panel between those values, the best seen first."""
    handles = (_fit_handle(cluster) for cluster in protrusions(cloud, y, z))
    return [handle for handle in handles if handle]


def _fit_handle(cluster: PointCloud) -> Handle | None:
    limits = HANDLE_THRESHOLDS
    points = cluster.points
    noise = float(np.median(cluster.sigmas))
    # Depth images smear a handle into its panel, so only its outer part gives its outline.
    low, high = extent(points[points[:, 0] > limits.outer_from_share * extent(points[:, 0])[1]])
    size = high - low
    upright = bool(size[2] > max(size[1], limits.min_bar_length_m))
    along, across = (2, 1) if upright else (1, 2)
    if size[across] > limits.max_thickness_m:
        return None
    centre = (low + high) / 2
    offsets = np.abs(points[:, along] - centre[along])
    in_middle = offsets < limits.middle_share * size[along] / 2
    depths = points[in_middle if in_middle.sum() > 2 else slice(None), 0]
    reach = float(extent(depths)[1]) - noise / 2
    thickness = max(limits.min_thickness_m, float(size[across]) - noise)
    gap = 0.0
    if reach > limits.max_solid_reach_m and size[along] > limits.min_bar_length_m:
        # A camera sees one side of a bar, which is about as thick as it is deep.
        thickness = min(max(thickness, 2 * (reach - float(np.median(depths)))), reach / 2)
        gap = reach - thickness
    z = centre[2] if upright else high[2] - noise - thickness / 2
    post_offset = _post_offset(offsets[points[:, 0] < gap - noise], (size[along] - thickness) / 2)
    return Handle(upright, float(centre[1]), float(z), float(size[along]), thickness, reach, gap, post_offset)


def _post_offset(offsets_behind_bar: Array, at_ends: float) -> float:
    return float(np.median(offsets_behind_bar) if len(offsets_behind_bar) > 2 else at_ends)
