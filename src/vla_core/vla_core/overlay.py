"""Overlays: objects outlined and named on a camera's picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import maximum_filter
from scipy.spatial import ConvexHull, QhullError

from vla_core.geometry import Array, Pose
from vla_core.scene import SceneObject

Colour = tuple[int, int, int]
Box = tuple[int, int, int, int]  # left, top, right, bottom, in pixels; the last two lie just outside
Mask = NDArray[np.bool_]

NEAR_PLANE_M = 0.02
REFERENCE_HEIGHT_PX = 480  # of the picture that the sizes below are for; they grow with a larger one
CAPTION_PADDING_PX = 2
CAPTION_GAP_PX = 8
AMBIGUITY_COST_PX = 80  # of distance from its object, for each other object that a caption would be as near to, or on
HIDING_COST_PX = 100  # of distance from its object, for a caption that would lie wholly over objects
MAX_CAPTION_CHARACTERS = 64
CAPTION_TEXT_COLOUR = (0, 0, 0)


@dataclass(frozen=True)
class OutlineStyle:
    """The look of an outline and its caption."""

    colour: Colour
    line_px: int
    font_px: int


# Orange and sky blue stay apart for every common kind of colour blindness.
OBJECT_STYLE = OutlineStyle((255, 170, 0), line_px=3, font_px=14)
DESTINATION_STYLE = OutlineStyle((90, 200, 255), line_px=3, font_px=14)
BACKGROUND_STYLE = OutlineStyle((225, 225, 225), line_px=1, font_px=11)


@dataclass(frozen=True, eq=False)
class Outline:
    """The pixels of one object, and what to write beside them."""

    mask: Mask
    caption: str
    style: OutlineStyle


def silhouette(item: SceneObject, intrinsics: Array, camera_pose: Pose, image_shape: Sequence[int]) -> Mask:
    """The pixels that the object's shapes cover, whatever stands in front of them."""
    height, width = image_shape[:2]
    image = Image.new("1", (width, height))
    draw = ImageDraw.Draw(image)
    for shape in item.shapes:
        points = _clip_to_near_plane(camera_pose.local(item.pose.apply(shape.outline())))
        if not len(points):
            continue
        pixels = (points @ intrinsics.T)[:, :2] / points[:, 2:]
        try:
            corners = pixels[ConvexHull(pixels).vertices]
        except QhullError:  # a flat shape, seen edge-on
            continue
        draw.polygon(corners.round().ravel().tolist(), fill=1)
    return np.array(image)


def box_of(mask: Mask) -> Box | None:
    """None for an empty mask."""
    return Image.fromarray(mask).getbbox()


def draw_outlines(
    rgb: np.ndarray, outlines: Sequence[Outline], notes: Sequence[str] = (), unmarked: Sequence[Mask] = ()
) -> np.ndarray:
    """A copy of the picture, with the notes in its top left corner. Earlier outlines lie over later ones.

    `unmarked` are other objects, which the captions keep off.
    """
    scale = max(1.0, rgb.shape[0] / REFERENCE_HEIGHT_PX)
    visible = [(outline, box) for outline in outlines if (box := box_of(outline.mask))]
    pixels = rgb.copy()
    for outline, _ in reversed(visible):
        line_px = round(scale * outline.style.line_px)
        pixels[maximum_filter(outline.mask, 2 * line_px + 1) & ~outline.mask] = outline.style.colour
    covered = np.zeros(rgb.shape[:2], bool)
    for mask in (*(outline.mask for outline, _ in visible), *unmarked):
        covered |= mask
    unmarked_boxes = list(filter(None, map(box_of, unmarked)))
    captions = _CaptionLayer(Image.fromarray(pixels), covered, scale)
    for note in notes:
        captions.write(note, OutlineStyle((255, 255, 255), 0, OBJECT_STYLE.font_px), (0, 0, 0, 0))
    for outline, box in visible:
        rivals = [its_box for other, its_box in visible if other is not outline and other.style == outline.style]
        captions.write(outline.caption, outline.style, box, rivals + unmarked_boxes)
    return np.array(captions.image)


class _CaptionLayer:
    """Writes each caption near its object, where it hides no other caption and little of any object."""

    def __init__(self, image: Image.Image, objects_mask: Mask, scale: float) -> None:
        self.image = image
        self._objects_mask = objects_mask
        self._draw = ImageDraw.Draw(image)
        self._scale = scale
        self._taken: list[Box] = []

    def write(self, text: str, style: OutlineStyle, beside: Box, rivals: Sequence[Box] = ()) -> None:
        """`rivals` are the other objects that a reader might take the caption to be for."""
        text = " ".join(text.split())
        if len(text) > MAX_CAPTION_CHARACTERS:
            text = f"{text[:MAX_CAPTION_CHARACTERS]}..."
        font_px = round(self._scale * style.font_px)
        font = ImageFont.load_default(font_px)
        width = round(self._draw.textlength(text, font)) + 2 * CAPTION_PADDING_PX
        height = font_px + 2 * CAPTION_PADDING_PX
        candidates = self._candidates(width, height, beside)
        free = filter(self._is_free, candidates)
        box = min(free, key=lambda box: self._cost_px(box, beside, rivals), default=candidates[0])
        self._taken.append(box)
        left, top, right, bottom = box
        centre = _centre(box)
        self._draw.line((*centre, *np.clip(centre, beside[:2], beside[2:])), style.colour, style.line_px)
        self._draw.rectangle((left, top, right - 1, bottom - 1), style.colour)
        self._draw.text((left + CAPTION_PADDING_PX, top), text, CAPTION_TEXT_COLOUR, font)

    def _candidates(self, width: int, height: int, beside: Box) -> list[Box]:
        """Above the object, below it and on either side, each moved inside the picture."""
        left, top, right, bottom = beside
        gap = round(self._scale * CAPTION_GAP_PX)
        centred_x = (left + right - width) // 2
        centred_y = (top + bottom - height) // 2
        corners = []
        for offset in range(gap, self.image.height, height):
            corners += [(centred_x, top - height - offset), (centred_x, bottom + offset)]
        corners += [(left - gap - width, centred_y), (right + gap, centred_y)]
        furthest = np.maximum((self.image.width - width, self.image.height - height), 0)
        return [(x, y, x + width, y + height) for x, y in np.clip(corners, 0, furthest).tolist()]

    def _cost_px(self, box: Box, beside: Box, rivals: Sequence[Box]) -> float:
        left, top, right, bottom = box
        gap = _gap_px(box, beside)
        hidden_share = float(self._objects_mask[top:bottom, left:right].mean())
        nearer_rivals = sum(_gap_px(box, rival) <= gap + self._scale * CAPTION_GAP_PX for rival in rivals)
        covered_rivals = sum(_gap_px(box, rival) == 0 for rival in rivals)
        return gap + self._scale * (
            HIDING_COST_PX * hidden_share + AMBIGUITY_COST_PX * (nearer_rivals + covered_rivals)
        )

    def _is_free(self, box: Box) -> bool:
        left, top, right, bottom = box
        return all(right <= each[0] or bottom <= each[1] or left >= each[2] or top >= each[3] for each in self._taken)


def _gap_px(one: Box, other: Box) -> float:
    gaps = np.maximum(np.subtract(one[:2], other[2:]), np.subtract(other[:2], one[2:]))
    return float(gaps.clip(min=0).sum())


def _centre(box: Box) -> tuple[float, float]:
    left, top, right, bottom = box
    return (left + right) / 2, (top + bottom) / 2


def _clip_to_near_plane(points: Array) -> Array:
    """Points whose convex hull is the part of the given points' hull that lies in front of the camera."""
    in_front = points[:, 2] >= NEAR_PLANE_M
    front = points[in_front][:, None]
    behind = points[~in_front][None]
    shares = (front[..., 2:] - NEAR_PLANE_M) / (front[..., 2:] - behind[..., 2:])
    crossings = front + shares * (behind - front)
    return np.concatenate([points[in_front], crossings.reshape(-1, 3)])
