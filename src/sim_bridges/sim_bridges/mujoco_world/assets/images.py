"""Texture images, decoded by MuJoCo and memory-mapped from then on."""

from xml.etree import ElementTree

import mujoco
import numpy as np

from sim_bridges.mujoco_world.assets.disk_cache import AssetSource

ONE_PIXEL = {"builtin": "flat", "width": "1", "height": "1"}


class TextureImage(AssetSource):
    """A <texture> that names an image file."""

    def load(self) -> np.void:
        """A record of `colorspace` and `pixels`. The file is mapped for as long as that is held."""
        records = self.cached(
            ".npy", self._decode, lambda array, path: np.save(path, array), lambda path: np.load(path, mmap_mode="r")
        )
        return records[0]

    def _decode(self) -> np.ndarray:
        model = self.compile()
        pixels = pixels_in_model(model, 0)
        records = np.empty(1, [("colorspace", np.int32), ("pixels", np.uint8, pixels.shape)])
        records["colorspace"] = model.tex_colorspace[0]
        records["pixels"] = pixels
        return records


def detach_image(texture: ElementTree.Element) -> TextureImage:
    """Leaves one pixel in its place."""
    image = TextureImage.of(texture)
    texture.attrib = {name: value for name, value in texture.items() if name in ("name", "type")} | ONE_PIXEL
    return image


def pixels_in_model(model: mujoco.MjModel, texture: int) -> np.ndarray:
    """(height, width, channels)"""
    shape = model.tex_height[texture], model.tex_width[texture], model.tex_nchannel[texture]
    start = model.tex_adr[texture]
    return model.tex_data[start : start + np.prod(shape)].reshape(shape)
