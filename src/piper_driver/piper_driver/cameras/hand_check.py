"""Hand check: registers the hand's model, posed by the arm's feedback, to a fixed camera's depth image.

A Piper's feedback can follow its commands while the arm is elsewhere, and only a camera can tell.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from vla_core.geometry import Array, Pose
from vla_core.overlay import silhouette
from vla_core.scene import SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_description import piper
from vla_perception.segmentation.depth_views import DepthView

FIRST_HAND_LINK = "link5"


@dataclass(frozen=True)
class HandSearch:
    """How the hand's visible surface is sampled, and shifted until the depth image agrees with it."""

    samples: int = 600
    min_samples: int = 100
    grid_steps_m: tuple[float, ...] = (0.008, 0.002)  # coarse to fine
    grid_radius: int = 6  # steps to each side
    inlier_distance_m: float = 0.01  # along a ray
    shift_cost_per_m: float = 1.0  # of the score, so that of two shifts that fit alike the smaller wins
    max_range_m: float = 5.0


HAND_SEARCH = HandSearch()


@dataclass(frozen=True)
class HandMeasurement:
    """The shift that best lays the hand on the depth image."""

    offset_m: float
    matched_share: float  # of its samples, after that shift
    empty_share: float  # of its samples before the shift, that the camera sees past


def arm_links(joints: Array, width: float) -> list[SceneObject]:
    """From the base to the fingers."""
    angles = dict(zip((joint.name for joint in piper.CHAIN.joints), joints, strict=True))
    poses = {"world": Pose()}
    links = []
    for link in piper.LINKS:
        pose = poses[link.parent] @ link.origin
        if link.motion and link.motion.kind == "revolute":
            half_angle = angles[link.motion.joint] / 2
            pose @= Pose(xyzw=(0.0, 0.0, np.sin(half_angle), np.cos(half_angle)))
        elif link.motion:
            pose @= Pose((0.0, 0.0, width / 2))
        poses[link.name] = pose
        shapes = tuple(part.shape for part in link.parts if part.solid)
        links.append(SceneObject(link.name, link.name, False, pose, shapes))
    return links


def hand_links(joints: Array, width: float) -> list[SceneObject]:
    links = arm_links(joints, width)
    return links[[link.name for link in links].index(FIRST_HAND_LINK) :]


def links_mask(links: list[SceneObject], view: DepthView) -> np.ndarray:
    shape = (view.camera.height, view.camera.width)
    return np.asarray(np.any([silhouette(link, view.intrinsics, view.pose, shape) for link in links], axis=0))


def measure_hand(view: DepthView, joints: Array, width: float) -> HandMeasurement | None:
    """None if the hand is outside the picture."""
    search = HAND_SEARCH
    points = _visible_surface(view, hand_links(joints, width))
    if len(points) < search.min_samples:
        return None
    grid = np.array(list(product(range(-search.grid_radius, search.grid_radius + 1), repeat=3)))
    shift = np.zeros(3)
    for step_m in search.grid_steps_m:
        shifts = shift + step_m * grid
        errors = _depth_errors(view, points + shifts[:, None]) / search.inlier_distance_m
        scores = np.where(np.abs(errors) < 1, 1 - errors**2, 0.0).mean(axis=1) - (errors >= 1).mean(axis=1)
        shift = shifts[np.argmax(scores - search.shift_cost_per_m * np.linalg.norm(shifts, axis=1))]
    return HandMeasurement(
        offset_m=float(np.linalg.norm(shift)),
        matched_share=float(np.mean(np.abs(_depth_errors(view, points + shift)) < search.inlier_distance_m)),
        empty_share=float(np.mean(_depth_errors(view, points) >= search.inlier_distance_m)),
    )


def _visible_surface(view: DepthView, links: list[SceneObject]) -> Array:
    """Points of the links that face the camera, in its optical frame."""
    rays = view.rays[links_mask(links, view)]
    rays = rays[:: max(1, len(rays) // HAND_SEARCH.samples)]
    rays = rays / np.linalg.norm(rays, axis=1, keepdims=True)
    ranges = Solids(links).crossings(view.pose.position, rays @ view.pose.rotation.T, HAND_SEARCH.max_range_m)[:, 0, 0]
    return np.asarray((rays * ranges[:, None])[ranges > 0])


def _depth_errors(view: DepthView, points: Array) -> Array:
    """How far behind each point (..., 3) the camera sees a surface. NaN where it has no reading."""
    depths = points[..., 2]
    pixels = np.rint((points @ view.intrinsics[:2].T) / np.maximum(depths, np.finfo(np.float32).eps)[..., None])
    bordered = np.pad(view.depth, 1)
    columns, rows = np.moveaxis(np.clip(pixels + 1, 0, np.subtract(bordered.shape[::-1], 1)).astype(int), -1, 0)
    measured = bordered[rows, columns]
    return np.where(measured > 0, measured - depths, np.nan)
