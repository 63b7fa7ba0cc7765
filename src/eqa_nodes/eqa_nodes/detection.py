"""The detector's part in answering: which things a frame shows, and whether the question's are among them."""

from collections.abc import Sequence

import numpy as np

from eqa_nodes.inquiry import Inquiry, Shot
from eqa_nodes.question_parsing import things_in
from vla_core.sites import CAMERA
from vla_perception.naming.frame_detector import Detection

# Everyday things, against which the question's own must win.
USUAL = (
    "armchair|backpack|ball|basket|bathtub|bed|bench|bicycle|book|bookshelf|bottle|bowl|box|bucket|cabinet|chair|"
    "clock|computer|cup|curtain|desk|door|fan|guitar|ladder|lamp|microwave|mirror|picture|pillow|potted plant|"
    "refrigerator|rug|shoe|sink|sofa|stool|stove|suitcase|table|teddy bear|television|toilet|towel|trash can|"
    "umbrella|vase|wall|wardrobe|washing machine|window"
)
SURE = 0.2  # the detector's score at which a view is half relevant
MARGIN = 0.25  # of a box's longer side, that a crop adds round it


def everything_in(inquiry: Inquiry, shot: Shot, sought: Sequence[str] = ()) -> list[Detection]:
    """The surest first."""
    sought = sought or things_in(inquiry.question)
    rivals = [name for name in USUAL.split("|") if not any(thing.removesuffix("s").endswith(name) for thing in sought)]
    return inquiry.finder().find(shot.rgb, [*sought, *rivals], inquiry.canceled)


def subject_in(inquiry: Inquiry, shot: Shot) -> Detection | None:
    subject = things_in(inquiry.question)[0]
    return next((found for found in everything_in(inquiry, shot, [subject]) if found.label == subject), None)


def relevance_of(found: Detection | None) -> float:
    return found.score**2 / (found.score**2 + SURE**2) if found else 0.0


def crop(shot: Shot, box: np.ndarray) -> Shot:
    middle, half = (box[:2] + box[2:]) / 2, max(box[2:] - box[:2]) * (0.5 + MARGIN) + 2
    (left, top), (right, bottom) = np.maximum(middle - half, 0).astype(int), (middle + half).astype(int)
    return Shot(f"{shot.name}, cropped", shot.rgb[top:bottom, left:right], stand=shot.stand)


def points_in(shot: Shot, box: np.ndarray) -> np.ndarray:
    """In the world: those of the nearest thing within a box of pixels, without the floor. None without depth."""
    if shot.depth is None or not shot.stand:
        return np.empty((0, 3))
    left, top, right, bottom = np.round(box).astype(int)
    rows, columns = np.nonzero(shot.depth[top:bottom:2, left:right:2] > 0)
    rows, columns = 2 * rows + top, 2 * columns + left
    rays = np.column_stack([columns, rows, np.ones(len(rows))]) @ np.linalg.inv(CAMERA.intrinsics).T
    points = shot.stand.camera.apply(rays * shot.depth[rows, columns, None])
    points = points[points[:, 2] > 0.05]
    away = np.hypot(*(points[:, :2] - shot.stand[:2]).T)
    return points[away < np.percentile(away, 10) + 0.5] if len(points) else points
