"""Meshes that are only drawn. Each is compiled in a model of its own, with the geoms that show it."""

from functools import cache
from itertools import product
from typing import NamedTuple
from xml.etree import ElementTree

import mujoco
import numpy as np

from sim_bridges.mujoco_world.assets.disk_cache import AssetSource

ORIENTATION_ATTRIBUTES = ("quat", "axisangle", "xyaxes", "zaxis", "euler")
GEOM_FIELDS = ("geom_pos", "geom_quat", "geom_size", "geom_aabb", "geom_rbound")  # those that follow from the mesh
# A box whose centre and axes of inertia are its frame's, so that the compiler leaves its geoms where they are put.
BOX_CORNERS_M = np.array(list(product((-0.01, 0.01), (-0.02, 0.02), (-0.03, 0.03))))
BOX_FACES = "0 1 3  0 3 2  4 6 7  4 7 5  0 4 5  0 5 1  2 3 7  2 7 6  0 2 6  0 6 4  1 5 7  1 7 3"


class VisualMesh(AssetSource):
    """A <mesh> that names a file."""

    def load(self) -> mujoco.MjModel:
        return self.cached(".mjb", self.compile, mujoco.mj_saveModel, mujoco.MjModel.from_binary_path)


class _Placement(NamedTuple):
    fields: dict[str, np.ndarray]  # `GEOM_FIELDS`, with a row for each geom
    has_texture_coordinates: bool


def detach_mesh(
    mesh: ElementTree.Element, geoms: list[ElementTree.Element], compiler: ElementTree.Element
) -> VisualMesh:
    """Leaves a box in its place, with `geoms` where the compiler would have moved them to the mesh's own axes."""
    world = ElementTree.Element("worldbody")
    for geom in geoms:
        pose = {name: geom.attrib.pop(name) for name in ("pos", *ORIENTATION_ATTRIBUTES) if name in geom.attrib}
        ElementTree.SubElement(world, "geom", pose, type="mesh", mesh="asset", contype="0", conaffinity="0")
    source = VisualMesh.of(mesh, ElementTree.Element("compiler", compiler.attrib), world)
    placement = _placement(source)
    for index, geom in enumerate(geoms):
        geom.set("pos", _words(placement.fields["geom_pos"][index]))
        geom.set("quat", _words(placement.fields["geom_quat"][index]))
    mesh.attrib = {"name": mesh.attrib["name"], "vertex": _words(BOX_CORNERS_M), "face": BOX_FACES}
    if placement.has_texture_coordinates:
        mesh.set("texcoord", _words(BOX_CORNERS_M[:, :2]))
    return source


def restore_geoms(model: mujoco.MjModel, mesh: int, source: VisualMesh) -> None:
    """Gives the geoms of a detached mesh their true bounds, and their poses to the last bit."""
    geoms = (model.geom_type == mujoco.mjtGeom.mjGEOM_MESH) & (model.geom_dataid == mesh)
    for name, values in _placement(source).fields.items():
        getattr(model, name)[geoms] = values


@cache
def _placement(source: VisualMesh) -> _Placement:
    model = source.load()
    return _Placement({name: getattr(model, name).copy() for name in GEOM_FIELDS}, model.nmeshtexcoord > 0)


def _words(values: np.ndarray) -> str:
    return " ".join(map(repr, values.ravel().tolist()))
