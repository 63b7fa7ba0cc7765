"""Detached assets as OpenGL objects, made exactly as MuJoCo makes its own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import mujoco
from OpenGL import GL

from sim_bridges.mujoco_world.assets.images import TextureImage
from sim_bridges.mujoco_world.assets.visual_meshes import VisualMesh

BYTES_PER_TEXEL = 4 * 4 / 3  # RGB is padded to four, and mipmaps add a third
BYTES_PER_FACE = 120  # of a display list
CUBE_FACES = 6
LISTS_PER_MESH = 2  # the mesh, and its convex hull
# By the number of channels, and by whether they are sRGB.
INTERNAL_FORMATS = {
    (3, False): GL.GL_RGB8,
    (3, True): GL.GL_SRGB8,
    (4, False): GL.GL_RGBA8,
    (4, True): GL.GL_SRGB8_ALPHA8,
}

MakeRoom = Callable[[float], None]  # told how many bytes are about to be taken


class Uploaded(NamedTuple):
    """An OpenGL object."""

    name: int
    size_bytes: float
    delete: Callable[[], None]


@dataclass(frozen=True)
class Texture:
    """All that determines an OpenGL texture."""

    image: TextureImage
    is_cube: bool
    is_srgb: bool

    def upload(self, make_room: MakeRoom) -> Uploaded:
        """With the formats and filters that mjr_uploadTexture chooses."""
        pixels = self.image.load()["pixels"]
        height, width, channels = pixels.shape
        if self.is_cube:
            target = GL.GL_TEXTURE_CUBE_MAP
            wrap = GL.GL_CLAMP_TO_EDGE
            sides = [pixels] * CUBE_FACES if height == width else pixels.reshape(CUBE_FACES, width, width, channels)
            faces = dict(enumerate(sides, start=GL.GL_TEXTURE_CUBE_MAP_POSITIVE_X))
        else:
            target = GL.GL_TEXTURE_2D
            wrap = GL.GL_REPEAT
            faces = {target: pixels}
        face_height = width if self.is_cube else height
        size_bytes = BYTES_PER_TEXEL * width * face_height * len(faces)
        make_room(size_bytes)
        name = int(GL.glGenTextures(1))
        GL.glBindTexture(target, name)
        for axis in (GL.GL_TEXTURE_WRAP_S, GL.GL_TEXTURE_WRAP_T, GL.GL_TEXTURE_WRAP_R):
            GL.glTexParameteri(target, axis, wrap)
        GL.glTexParameteri(target, GL.GL_TEXTURE_MAG_FILTER, GL.GL_LINEAR)
        GL.glTexParameteri(target, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR_MIPMAP_LINEAR)
        internal_format = INTERNAL_FORMATS[channels, self.is_srgb and not self.is_cube]
        layout = GL.GL_RGB if channels == 3 else GL.GL_RGBA
        levels = max(width, face_height).bit_length()
        GL.glTexStorage2D(target, levels, internal_format, width, face_height)  # or the mipmaps cost a second copy
        for face, rows in faces.items():
            GL.glTexSubImage2D(face, 0, 0, 0, width, face_height, layout, GL.GL_UNSIGNED_BYTE, rows)
        GL.glGenerateMipmap(target)
        return Uploaded(name, size_bytes, partial(GL.glDeleteTextures, [name]))


@dataclass(frozen=True)
class DisplayList:
    """A mesh's triangles."""

    mesh: VisualMesh

    def upload(self, make_room: MakeRoom) -> Uploaded:
        model = self.mesh.load()
        size_bytes = BYTES_PER_FACE * model.nmeshface
        make_room(size_bytes)
        target = mujoco.MjrContext()  # it owns nothing, and only tells MuJoCo which list to fill
        target.baseMesh = GL.glGenLists(LISTS_PER_MESH)
        mujoco.mjr_uploadMesh(model, target, 0)
        return Uploaded(target.baseMesh, size_bytes, partial(GL.glDeleteLists, target.baseMesh, 1))


Upload = Texture | DisplayList
