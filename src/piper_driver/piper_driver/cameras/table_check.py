"""Table check: the table's plane as one calibrated depth camera measures it, against the cell's."""

from dataclasses import dataclass, replace

import numpy as np

from piper_driver.cell import CellLimits
from vla_core.geometry import Bounds
from vla_core.robot import Frame
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.table_search import TABLE_SEARCH, search_table

MIN_TABLE_SHARE = 0.1  # of the picture, that the table under the workspace should fill
MIN_READINGS = 100


@dataclass(frozen=True)
class TableMeasurement:
    """How the measured table differs from the cell's."""

    height_error_m: float  # where the camera sees it; positive if it is higher
    tilt_deg: float
    range_m: float  # at which it should be
    range_ratio: float  # of the measured range to that


def measure_table(view: DepthView, limits: CellLimits) -> TableMeasurement | None:
    """None if the camera does not face the table. Raises `Refused` if it does, and its depth shows no plane."""
    directions = view.rays @ view.pose.rotation.T
    expected = (limits.table - view.pose.xyz[2]) / np.minimum(directions[..., 2], -np.finfo(float).eps)
    hits = view.pose.position + directions * expected[..., None]
    workspace = Bounds(*limits.workspace)
    hits[..., 2] = workspace.centre[2]
    faces_table = (expected > 0) & workspace.contains(hits)
    if faces_table.mean() < MIN_TABLE_SHARE:
        return None

    # Scaled to about the expected range, so that the plane is found in any unit.
    depth = np.where(faces_table, view.depth, 0)
    readings = depth > 0
    scale = np.median(expected[readings] / depth[readings]) if readings.sum() > MIN_READINGS else 1.0
    found = search_table(replace(view, image=Frame(np.empty(0, np.uint8), scale * depth))).camera_pose
    points = view.rays[readings] * depth[readings][:, None]
    on_table = np.abs(found.apply(scale * points)[:, 2]) < TABLE_SEARCH.inlier_distance * scale * points[:, 2]
    table_points = points[on_table]
    expected_ranges = expected[readings][on_table]
    return TableMeasurement(
        height_error_m=float(np.median(view.pose.apply(table_points)[:, 2]) - limits.table),
        tilt_deg=float(np.degrees(np.arccos(min(1.0, found.rotation[2] @ view.pose.rotation[2])))),
        range_m=float(np.median(expected_ranges)),
        range_ratio=float(np.median(table_points[:, 2] / expected_ranges)),
    )
