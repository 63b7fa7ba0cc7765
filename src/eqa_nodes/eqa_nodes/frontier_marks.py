"""Visual prompting for explorers: the current view with its frontiers lettered, their bearings, and the steps left."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import degrees, remainder, tau
from string import ascii_uppercase

import numpy as np
from PIL import Image, ImageDraw

from eqa_nodes.exploration import Exploration
from eqa_nodes.inquiry import Shot
from eqa_nodes.mapping.viewpoints import Viewpoint
from vla_core.sites import Pose2D

MARK_RADIUS_SHARE = 0.0375  # of the frame's height
FONT_TO_RADIUS_RATIO = 1.45
OCCLUSION_TOLERANCE_M = 0.3
LOOKAHEAD_M = 1.0  # a frontier is this far beyond its viewpoint, which may be where the robot stands
AHEAD_DEG = 10
BEHIND_DEG = 160

Pixel = tuple[float, float]


@dataclass(frozen=True)
class MarkedView:
    """What a model is shown before it chooses where to go."""

    frontiers: dict[str, Viewpoint]  # by their letters, the most promising first
    parts: list[str | bytes]  # for the request


def marked_view(exploration: Exploration) -> MarkedView:
    """A frontier that is outside the view has its letter at the border on that side."""
    step = exploration.current
    frontiers = dict(zip(ascii_uppercase, exploration.viewpoints(), strict=False))
    pixels: dict[str, Pixel] = {}
    lines = []
    for row, (letter, viewpoint) in enumerate(frontiers.items()):
        point = _frontier_point(viewpoint.goal)
        bearing_deg = _bearing_deg(step.pose, point)
        is_in_view = abs(bearing_deg) < step.shot.camera.hfov_deg / 2
        pixels[letter] = _pixel_of(step.shot, point)[0] if is_in_view else _border_pixel(step.shot, bearing_deg, row)
        lines.append(
            f"{letter}: {_direction(bearing_deg)}{'' if is_in_view else ', outside the view'}; "
            f"a walk of {viewpoint.path_length_m:.0f} m; {viewpoint.gain_m2:.0f} m2 unseen"
        )
    listing = "\n".join(["The letters mark frontiers:", *lines]) if lines else "No frontier is left."
    picture = draw_marks(step.shot, pixels).jpeg
    return MarkedView(frontiers, [f"Your current view, {step.shot.name}:", picture, listing, steps_left(exploration)])


def steps_left(exploration: Exploration) -> str:
    return f"Steps left: {exploration.budget - len(exploration.steps)} of {exploration.budget}."


def visible_pixel(shot: Shot, point: np.ndarray) -> Pixel | None:
    """Where the frame shows a point of the floor; None if it is out of the frame or hidden."""
    assert shot.depth is not None
    (u, v), is_in_frame = _pixel_of(shot, point)
    depth = shot.camera_pose.local(np.append(point, 0.0))[2]
    return (u, v) if is_in_frame and shot.depth[int(v), int(u)] > depth - OCCLUSION_TOLERANCE_M else None


def draw_marks(shot: Shot, pixels: Mapping[str, Pixel]) -> Shot:
    image = Image.fromarray(shot.rgb)
    draw = ImageDraw.Draw(image)
    radius = _mark_radius(shot)
    for letter, pixel in pixels.items():
        draw.circle(pixel, radius, fill="white", outline="black", width=2)
        draw.text(pixel, letter, "black", anchor="mm", font_size=FONT_TO_RADIUS_RATIO * radius)
    return Shot(shot.name, np.asarray(image))


def _frontier_point(goal: Pose2D) -> np.ndarray:
    return np.array([goal.x + LOOKAHEAD_M * np.cos(goal.yaw), goal.y + LOOKAHEAD_M * np.sin(goal.yaw)])


def _bearing_deg(pose: Pose2D, point: np.ndarray) -> float:
    """Positive to the left."""
    return degrees(remainder(np.arctan2(point[1] - pose.y, point[0] - pose.x) - pose.yaw, tau))


def _direction(bearing_deg: float) -> str:
    if abs(bearing_deg) < AHEAD_DEG:
        return "straight ahead"
    if abs(bearing_deg) > BEHIND_DEG:
        return "behind you"
    return f"{abs(bearing_deg):.0f} degrees to the {'left' if bearing_deg > 0 else 'right'}"


def _pixel_of(shot: Shot, point: np.ndarray) -> tuple[Pixel, bool]:
    """The nearest pixel at which a whole mark fits, and whether the point itself is in the frame."""
    camera = shot.camera
    u, v, depth = camera.intrinsics @ shot.camera_pose.local(np.append(point, 0.0))
    is_in_frame = 0 <= u < camera.width * depth and 0 <= v < camera.height * depth
    radius = _mark_radius(shot)
    u, v = np.clip(np.array([u, v]) / max(depth, 1e-6), radius, np.array([camera.width, camera.height]) - radius)
    return (float(u), float(v)), bool(is_in_frame)


def _border_pixel(shot: Shot, bearing_deg: float, row: int) -> Pixel:
    radius = _mark_radius(shot)
    u = radius if bearing_deg > 0 else shot.camera.width - radius
    return u, shot.camera.height / 2 + 2 * radius * row


def _mark_radius(shot: Shot) -> float:
    return MARK_RADIUS_SHARE * shot.camera.height
