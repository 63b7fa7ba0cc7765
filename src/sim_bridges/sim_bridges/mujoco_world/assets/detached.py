"""Compiles a model with placeholders for its images and visual meshes, and finds the real ones for whoever draws."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np

from sim_bridges.mujoco_world.assets.images import TextureImage, detach_image, pixels_in_model
from sim_bridges.mujoco_world.assets.visual_meshes import VisualMesh, detach_mesh, restore_geoms

ALL_GROUPS = "0 5"  # the default of the compiler's inertiagrouprange
# With any of these, a geom's own attributes do not say all about it, or the model's extent is not computed.
MESHES_STAY_WITH = ("default/*", "contact/pair", "statistic", ".//frame", ".//replicate", "include")


@dataclass(frozen=True)
class DetachedAssets:
    """What a model has placeholders for, by their ids in it."""

    images: Mapping[int, TextureImage] = field(default_factory=dict)
    meshes: Mapping[int, VisualMesh] = field(default_factory=dict)

    def pixels(self, model: mujoco.MjModel, texture: int) -> np.ndarray:
        """Any texture's (height, width, channels)."""
        return self.images[texture].load()["pixels"] if texture in self.images else pixels_in_model(model, texture)

    def locate_mesh(self, model: mujoco.MjModel, mesh: int) -> tuple[mujoco.MjModel, int]:
        """The model that holds any mesh's vertices, and its id there."""
        return (self.meshes[mesh].load(), 0) if mesh in self.meshes else (model, mesh)


NOTHING_DETACHED = DetachedAssets()


def compile_detached(xml: str) -> tuple[mujoco.MjModel, DetachedAssets]:
    """The model equals `MjModel.from_xml_string`'s in all but those assets' own arrays."""
    root = ElementTree.fromstring(xml)
    textures = root.findall("asset/texture")
    images = {index: detach_image(texture) for index, texture in enumerate(textures) if _names_a_file(texture)}
    meshes = _detach_meshes(root)
    model = mujoco.MjModel.from_xml_string(ElementTree.tostring(root, "unicode"))
    for index, image in images.items():
        model.tex_colorspace[index] = image.load()["colorspace"]
    for index, mesh in meshes.items():
        restore_geoms(model, index, mesh)
    if meshes:
        mujoco.mj_setConst(model, mujoco.MjData(model))  # for the extent, which sets the clipping planes
    return model, DetachedAssets(images, meshes)


def _detach_meshes(root: ElementTree.Element) -> dict[int, VisualMesh]:
    compilers = root.findall("compiler")
    if len(compilers) != 1 or any(root.findall(path) for path in MESHES_STAY_WITH):
        return {}
    last_group_with_mass = int(compilers[0].get("inertiagrouprange", ALL_GROUPS).split()[-1])
    geoms = defaultdict(list)  # by mesh, in the order of their ids
    for body in root.iter():
        for geom in body.findall("geom[@mesh]"):
            geoms[geom.get("mesh")].append(geom)
    return {
        index: detach_mesh(mesh, users, compilers[0])
        for index, mesh in enumerate(root.findall("asset/mesh"))
        if (users := geoms[mesh.get("name")])
        and _names_a_file(mesh)
        and all(_is_visual(geom, last_group_with_mass) for geom in users)
    }


def _is_visual(geom: ElementTree.Element, last_group_with_mass: int) -> bool:
    collides = (geom.get("contype"), geom.get("conaffinity")) != ("0", "0")
    return geom.get("type") == "mesh" and not collides and int(geom.get("group", "0")) > last_group_with_mass


def _names_a_file(asset: ElementTree.Element) -> bool:
    """By an absolute path. A missing file is left for the compiler to report."""
    file = Path(asset.get("file", ""))
    return file.is_absolute() and file.is_file()
