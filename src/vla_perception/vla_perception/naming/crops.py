"""Object crops: a square picture of one object, sharp against its blurred surroundings."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter
from scipy import ndimage

from vla_core.colours import colours_of
from vla_core.robot import Frame
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.point_cloud import PointCloud

CROP_SIDE_PX = 256
CROP_FILL = 0.8  # the share of a crop's side that the object spans
BACKGROUND_BLUR_PX = 14  # in the crop. Neighbours cannot be read through it, and the table still shows
OUTLINE_BLUR_PX = 2
COLOUR_ROWS_PX = 480  # colours are judged at this resolution, so that fine patterns blend alike in all frames
GAP_WIDTH_RAD = 0.014  # the gaps that flying pixels and stereo shadows leave among an object's points
RIM_WIDTH_RAD = 0.003  # of an object, round its outermost points


@dataclass(frozen=True, eq=False)
class ObjectCrop:
    """One object in one image. Its picture is made on first use, because most crops are never named."""

    image: NDArray[np.uint8]
    top_left: tuple[int, int]  # of the mask in the image, as a row and a column
    mask: NDArray[np.bool_]  # just large enough for the object
    area: float  # m^2 of the object that it shows
    rim_px: int = 1  # by which the object may exceed the mask

    @classmethod
    def of(cls, image: NDArray[np.uint8], mask: NDArray[np.bool_], area: float) -> "ObjectCrop":
        """From a mask of the whole image."""
        rows, columns = ndimage.find_objects(mask.view(np.uint8))[0]
        return cls(image, (rows.start, columns.start), mask[rows, columns], area)

    @cached_property
    def picture(self) -> NDArray[np.uint8]:
        half_side = max(self.mask.shape) / 2 / CROP_FILL + self.rim_px + 1
        centre = np.array(self.mask.shape) / 2
        padded = ndimage.maximum_filter(np.pad(self.mask, self.rim_px), 2 * self.rim_px + 1)
        outline = _square(padded.astype(np.uint8) * 255, centre + self.rim_px, half_side, 0)
        shown = np.asarray(_square(self.image, centre + self.top_left, half_side, 0))
        surroundings = shown[(np.asarray(outline) == 0) & shown.any(axis=2)]
        off_image = tuple(np.median(surroundings, axis=0).astype(int).tolist()) if len(surroundings) else 0
        sharp = _square(self.image, centre + self.top_left, half_side, off_image)
        blurred = sharp.filter(ImageFilter.GaussianBlur(BACKGROUND_BLUR_PX))
        return np.asarray(Image.composite(sharp, blurred, outline.filter(ImageFilter.GaussianBlur(OUTLINE_BLUR_PX))))

    @cached_property
    def colours(self) -> tuple[str, ...]:
        stride = max(1, round(len(self.image) / COLOUR_ROWS_PX))
        top, left = self.top_left
        rows, columns = self.mask.shape
        rgb = self.image[top : top + rows : stride, left : left + columns : stride]
        core = ndimage.binary_erosion(self.mask, iterations=stride)  # edge pixels blend with the table
        return colours_of(rgb[(core if core[::stride, ::stride].any() else self.mask)[::stride, ::stride]])


def visible_area(cloud: PointCloud, view: DepthView) -> float:
    """The area in m^2, facing the camera, that points from that view stand for."""
    _, rows, columns = cloud.pixels.T
    spacings = view.stride * view.depth[rows, columns] / view.intrinsics[0, 0]
    return float((spacings**2).sum())


def crop_object(cloud: PointCloud, view: DepthView) -> ObjectCrop:
    """`cloud` holds the object's points from that view."""
    assert isinstance(view.image, Frame)
    pixels = cloud.pixels[:, 1:]
    top_left = pixels.min(axis=0)
    focal_px = view.intrinsics[0, 0]
    reach = round(GAP_WIDTH_RAD * focal_px / 2) + view.stride
    sampled = np.zeros(np.ptp(pixels, axis=0) + 1 + 2 * reach, bool)
    sampled[tuple((pixels - top_left + reach).T)] = True
    closed = ndimage.minimum_filter(ndimage.maximum_filter(sampled, 2 * reach + 1), 2 * reach + 1)
    mask = closed[reach:-reach, reach:-reach]
    rim_px = max(1, round(RIM_WIDTH_RAD * focal_px))
    return ObjectCrop(view.image.rgb, tuple(top_left.tolist()), mask, visible_area(cloud, view), rim_px)


def _square(pixels: np.ndarray, centre: np.ndarray, half_side: float, fill: int | tuple[int, ...]) -> Image.Image:
    """`centre` is a row and a column."""
    extent = (*(centre[::-1] - half_side), *(centre[::-1] + half_side))
    size = (CROP_SIDE_PX, CROP_SIDE_PX)
    return Image.fromarray(pixels).transform(
        size, Image.Transform.EXTENT, extent, Image.Resampling.BICUBIC, fillcolor=fill
    )
