"""The mesh and image files that a scene file names."""

import re
from io import BytesIO
from pathlib import Path

import mujoco
import numpy as np
from PIL import Image, ImageOps

from sim_bridges.mujoco_world.objects import mujoco_pose
from vla_core.config.files import read_bytes
from vla_core.digests import digest
from vla_core.status import Refused
from vla_description.meshes import Mesh, Texture

MAX_ASSET_BYTES = 32 * 2**20
MAX_TEXTURE_SIDE_PX = 2048  # a larger image is scaled down
MIN_THICKNESS_SHARE = 1e-4  # of a mesh's length
MESH_SUFFIXES = (".obj", ".stl")
OBJ_GROUPING = re.compile(rb"^[ \t]*(?:o|g|usemtl|mtllib)\b.*$", re.MULTILINE)  # MuJoCo reads the first group only
STL_TEXT_VERTEX = re.compile(rb"^\s*vertex(\s.*)$", re.MULTILINE)
MESH_MJCF = """<mujoco>
  <asset><mesh name="file" file="{file}" inertia="shell"/></asset>
  <worldbody><geom type="mesh" mesh="file" contype="0" conaffinity="0"/></worldbody>
</mujoco>"""


class AssetFiles:
    """Reads files by their paths from a scene file's folder, and keeps a digest of each."""

    def __init__(self, folder: Path) -> None:
        self.digests: dict[str, str] = {}
        self._folder = folder

    def mesh(self, name: str, textured: bool) -> Mesh:
        suffix = Path(name).suffix.lower()
        if suffix not in MESH_SUFFIXES:
            raise Refused(f"The mesh {name} must be an OBJ or an STL file.")
        model = _compile_mesh(name, self._read(name), suffix)
        vertices = mujoco_pose(model.mesh_pos[0], model.mesh_quat[0]).apply(model.mesh_vert.astype(float))
        longest, _, thinnest = np.linalg.svd(vertices - vertices.mean(axis=0), compute_uv=False)
        if thinnest <= MIN_THICKNESS_SHARE * longest:
            raise Refused(f"The mesh {name} is flat. Give it some thickness, or use a thin `box`.")
        if not textured:
            return Mesh(vertices, model.mesh_face.copy(), np.zeros((len(vertices), 2)))
        if not model.nmeshtexcoord:
            raise Refused(f"The mesh {name} has no texture coordinates. Export it as OBJ with UVs, or use `colour`.")
        corners = np.column_stack([model.mesh_face.ravel(), model.mesh_facetexcoord.ravel()])
        distinct, faces = np.unique(corners, axis=0, return_inverse=True)
        uv = model.mesh_texcoord[distinct[:, 1]].astype(float)
        return Mesh(vertices[distinct[:, 0]], faces.reshape(-1, 3).astype(np.int32), uv)

    def texture(self, name: str) -> Texture:
        content = self._read(name)
        try:
            with Image.open(BytesIO(content), formats=("PNG", "JPEG")) as image:
                image.thumbnail((MAX_TEXTURE_SIDE_PX, MAX_TEXTURE_SIDE_PX))
                return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
        except (OSError, ValueError, Image.DecompressionBombError):
            raise Refused(f"The texture {name} cannot be read as a PNG or JPEG image.") from None

    def _read(self, name: str) -> bytes:
        content = read_bytes(self._folder / Path(name.replace("\\", "/")).expanduser(), MAX_ASSET_BYTES)
        self.digests[name] = digest(content)
        return content


def _compile_mesh(name: str, content: bytes, suffix: str) -> mujoco.MjModel:
    """A model of that mesh alone, so that MuJoCo's readers do the parsing."""
    if suffix == ".obj":
        content = OBJ_GROUPING.sub(b"", content)
    elif vertices := STL_TEXT_VERTEX.findall(content):  # MuJoCo reads binary STL only
        faces = (b"f %d %d %d" % (first, first + 1, first + 2) for first in range(1, len(vertices), 3))
        content = b"\n".join([*(b"v" + vertex for vertex in vertices), *faces])
        suffix = ".obj"
    file = digest(content) + suffix  # MuJoCo caches assets by their names
    try:
        return mujoco.MjModel.from_xml_string(MESH_MJCF.format(file=file), {file: content})
    except ValueError as error:
        cause = str(error).splitlines()[0].removeprefix("Error: ").replace(file, name)
        raise Refused(f"The mesh {name} cannot be read: {cause}.") from None
