"""Perception of one RGB-D frame from an unknown pose: what `vla perceive` shows of a saved picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vla_core.colours import match_colours
from vla_core.geometry import Array, Bounds, Pose, Vector3, vector3
from vla_core.overlay import box_of
from vla_core.robot import Frame
from vla_core.spec import CameraSpec
from vla_perception.models import PerceptionModels
from vla_perception.naming.crops import ObjectCrop
from vla_perception.naming.labelling import NamingSubject
from vla_perception.naming.queries import ObjectQuery, split_phrase
from vla_perception.naming.vocabulary import is_special_case
from vla_perception.segmentation.depth_filters import unwarped, without_flying_pixels
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.instance_finder import find_instances
from vla_perception.segmentation.segmenter import Segmenter
from vla_perception.segmentation.table_plane import TablePlane
from vla_perception.segmentation.table_search import search_table
from vla_perception.user_labels import LEADING_ARTICLE

OVER_TABLE = Bounds((-2.5, -2.5, -0.03), (2.5, 2.5, 0.6))  # where objects are sought, in the table's frame
TABLE_EDGE_MARGIN_M = 0.04  # an object at the edge hides the table under it

EXTENT_QUANTILES = (0.02, 0.98)  # of an object's points, which leaves out those of its background
MIN_MEASURED_PIXELS = 20


@dataclass(frozen=True, eq=False)
class FrameObject:
    """An object in one frame."""

    label: str | None  # one of the phrases that were asked for
    box: tuple[int, int, int, int]  # left, top, right and bottom, in pixels
    mask: NDArray[np.bool_]
    colours: tuple[str, ...]
    position: Vector3  # m, of the centre of what shows of it. The origin is on the table under the camera
    size: Vector3
    best_guess: str  # from the general vocabulary


@dataclass(frozen=True)
class _CalibratedCamera(CameraSpec):
    """A camera whose principal point need not be the image's centre."""

    fx_fy_cx_cy: tuple[float, ...] = ()

    @property
    def intrinsics(self) -> Array:
        fx, fy, cx, cy = self.fx_fy_cx_cy
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])


def perceive_frame(
    rgb: NDArray[np.uint8], depth_m: Array, intrinsics: Array, phrases: Sequence[str], models: PerceptionModels
) -> list[FrameObject]:
    """Raises `Refused` if the frame shows no table."""
    view, ids = segment_frame(rgb, depth_m, intrinsics, models.segmenter)
    measured = np.bincount(ids[view.depth > 0], minlength=1)
    masks = [ids == index for index in np.flatnonzero(measured >= MIN_MEASURED_PIXELS) if index]
    bounds = [_bounds_of(mask, view) for mask in masks]
    subjects = [
        NamingSubject(index, {0: ObjectCrop.of(rgb, mask, area=1.0)}, box.size)
        for index, (mask, box) in enumerate(zip(masks, bounds, strict=True))
    ]
    asked = {phrase: split_phrase(LEADING_ARTICLE.sub("", phrase.casefold())) for phrase in phrases}
    kinds = dict.fromkeys(kind for _, kind in asked.values() if kind)
    labeller = models.new_labeller()
    queries = [ObjectQuery(kind, is_container=False) for kind in kinds]
    labels = [label.phrase for label in labeller(subjects, queries)]
    guesses = labeller.best_guesses(subjects)

    objects = []
    for subject, mask, box, label, guess in zip(subjects, masks, bounds, labels, guesses, strict=True):
        colours = subject.crops[0].colours
        fitting = [
            phrase
            for phrase, (asked_colours, kind) in asked.items()
            if label and is_special_case(label, kind) and match_colours(asked_colours, colours)
        ]
        pixel_box = box_of(mask)
        assert pixel_box
        fullest = max(fitting, key=len, default=None)
        objects.append(FrameObject(fullest, pixel_box, mask, colours, vector3(box.centre), vector3(box.size), guess))
    return objects


def _bounds_of(mask: NDArray[np.bool_], view: DepthView) -> Bounds:
    measured = mask & (view.depth > 0)
    points = view.pose.apply(view.rays[measured] * view.depth[measured][:, None])
    low, high = np.quantile(points, EXTENT_QUANTILES, axis=0)
    return Bounds(vector3(low), vector3(high))


def segment_frame(
    rgb: NDArray[np.uint8], depth_m: Array, intrinsics: Array, segmenter: Segmenter
) -> tuple[DepthView, NDArray[np.uint8]]:
    """The view in the table's frame, and an instance id for each pixel."""
    height, width = depth_m.shape
    parameters = tuple(intrinsics[(0, 1, 0, 1), (0, 1, 2, 2)].tolist())
    camera = _CalibratedCamera("frame", width, height, fovy_deg=0.0, rate_hz=0.0, fx_fy_cx_cy=parameters)
    frame = Frame(rgb, depth_m.astype(np.float32))
    found = search_table(DepthView(camera, Pose(), frame))
    view = unwarped(without_flying_pixels(DepthView(camera, found.camera_pose, frame)), 0.0)
    table = TablePlane.at_height([view], OVER_TABLE, 0.0)
    raised = view.cloud_above(0, OVER_TABLE, table.height, table.noise)
    on_table = raised[found.covers(raised.points, TABLE_EDGE_MARGIN_M)]
    return view, find_instances(segmenter, view, table, on_table)
