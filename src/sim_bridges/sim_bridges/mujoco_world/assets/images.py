"""Texture images, decoded by MuJoCo and memory-mapped from then on."""

from xml.etree import ElementTree

import mujoco
import numpy as np

from sim_bridges.mujoco_world.assets.disk_cache import AssetSource

ONE_PIXEL = {"builtin": "flat", "width": "1", "height": "1"}


class TextureImage(AssetSource):
    """A <texture> that names an image file."""

    def load(self) -> np.void:
        """A record of `colorspace` and `pixels`."""
        return self.mapped("image", self._decode)

    def _decode(self) -> dict[str, np.ndarray]:
        model = self.compile()
        return {"colorspace": model.tex_colorspace[0], "pixels": pixels_in_model(model, 0)}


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
