"""Furniture detection: the housings in a cloud that have a drawer, a door or a knob. All else is left alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vla_core.geometry import Bounds, vector3
from vla_core.scene import SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_perception.articulation.doors import fit_door
from vla_perception.articulation.drawers import fit_drawers
from vla_perception.articulation.housings import TOP_THRESHOLDS, Face, LevelTop, box, extent, level_tops, upright_faces
from vla_perception.articulation.knobs import KNOB_THRESHOLDS, knobs_on_face, knobs_on_top
from vla_perception.articulation.parts import FurnitureModel
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.point_cloud import NOISE_SIGMAS, PointCloud

MIN_FRONT_HEIGHT_M = 0.06  # of a face with a drawer or a door
MIN_FRONT_WIDTH_M = 0.1
MIN_HOUSING_DEPTH_M = 0.06
MIN_STRAIGHT_EDGES = 2  # of a top with a knob
BELOW_TABLE_M = 0.02  # down to which readings are of the table
SURFACE_MARGIN_M = 0.005  # plus noise, within which a point is on a piece of furniture


def find_furniture(
    cloud: PointCloud, views: Sequence[DepthView], table_z: float, known: Sequence[SceneObject] = ()
) -> list[FurnitureModel]:
    """`cloud` holds the points over the table, without the robot's. `known` are bodies and parts found earlier."""
    cloud = cloud.downsampled() if len(cloud) else cloud
    found: list[FurnitureModel] = []
    for top in level_tops(cloud, table_z):
        taken = [*known, *(item for model in found for item in model.objects)]
        if any(item.covers(top.core).mean() > 0.5 for item in taken):  # its own top, or the floor of a drawer
            continue
        if model := _fit(top, cloud, views, table_z):
            found.append(model)
    return found


def on_surfaces(objects: Sequence[SceneObject], cloud: PointCloud) -> PointCloud:
    """The points that the objects explain."""
    return cloud[Solids(objects).distance(cloud.points) < SURFACE_MARGIN_M + NOISE_SIGMAS * cloud.sigmas]


def _fit(top: LevelTop, cloud: PointCloud, views: Sequence[DepthView], table_z: float) -> FurnitureModel | None:
    faces = list(upright_faces(top, table_z, views))
    models = [model for face in faces if (model := _fit_front(face, cloud, views))]
    if models:
        return max(models, key=lambda model: len(on_surfaces([part.item for part in model.parts], cloud)))
    return _fit_top_with_knobs(top, views, table_z) if len(faces) >= MIN_STRAIGHT_EDGES else None


def _fit_top_with_knobs(top: LevelTop, views: Sequence[DepthView], table_z: float) -> FurnitureModel | None:
    """A hob and the base of its knob may be too low to pass for more than noise, so all readings near it are used."""
    margin = KNOB_THRESHOLDS.max_gap_m + 1.5 * KNOB_THRESHOLDS.max_diameter_m
    low, high = extent(top.core[:, :2])
    ceiling = top.height + 2 * KNOB_THRESHOLDS.max_height_m
    region = Bounds(vector3((*low - margin, table_z - BELOW_TABLE_M)), vector3((*high + margin, ceiling)))
    clouds = (view.cloud_above(index, region, region.low[2], 0.0) for index, view in enumerate(views))
    cloud = PointCloud.join(*clouds)
    at_height = cloud[np.abs(cloud.points[:, 2] - top.height) < TOP_THRESHOLDS.same_top_within_m]
    middle = np.median(top.core, axis=0)
    again = min(
        level_tops(at_height, table_z), key=lambda each: np.linalg.norm(each.core - middle, axis=1).min(), default=top
    )
    faces = upright_faces(replace(again, points=again.core), table_z, views)
    face = max(faces, key=lambda each: each.width * each.seen_depth, default=None)
    if face and (knobs := knobs_on_top(face, cloud)):
        return FurnitureModel(_solid_body(face), tuple(knobs))
    return None


def _fit_front(face: Face, cloud: PointCloud, views: Sequence[DepthView]) -> FurnitureModel | None:
    if face.height < MIN_FRONT_HEIGHT_M or face.width < MIN_FRONT_WIDTH_M or face.seen_depth < MIN_HOUSING_DEPTH_M:
        return None
    knobs = knobs_on_face(face, cloud)
    without_knobs = cloud[Solids(knob.item for knob in knobs).distance(cloud.points) > SURFACE_MARGIN_M]
    if model := fit_drawers(face, without_knobs, views):  # on which a knob is a piece of a handle
        return fit_drawers(face, cloud, views) if knobs else model
    if model := fit_door(face, without_knobs, views):
        return FurnitureModel(model.body, (*model.parts, *knobs))
    return FurnitureModel(_solid_body(face), tuple(knobs)) if knobs else None


def _solid_body(face: Face) -> SceneObject:
    shape = box((-face.depth, 0.0), (-face.width / 2, face.width / 2), (0.0, face.height))
    return SceneObject("", "", False, face.frame, (shape,))
