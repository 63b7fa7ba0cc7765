"""Draws chosen triangles in the OpenGL state that mjr_render gives them, and in its order."""

import ctypes
from collections.abc import Sequence
from typing import NamedTuple

import mujoco
import numpy as np
from OpenGL import GL

from sim_bridges.mujoco_world.culling import direct_gl
from sim_bridges.mujoco_world.culling import geoms as geom_ops
from sim_bridges.mujoco_world.culling.visibility import VisibleTriangles

# Offsets of MuJoCo's display lists from baseBuiltin.
SPHERE_LIST = 0
SPHERE_TOP_LIST = 1
SPHERE_BOTTOM_LIST = 2
CYLINDER_LIST = 3
TUBE_LIST = 4
BOX_LIST = 6
PRIMITIVE_LISTS = {
    geom_ops.SPHERE: SPHERE_LIST,
    geom_ops.ELLIPSOID: SPHERE_LIST,
    geom_ops.CYLINDER: CYLINDER_LIST,
    geom_ops.GEOM_BOX: BOX_LIST,
}

MAX_MATERIALS = 1000
VERTEX_BYTES = 32
TRIANGLE_BYTES = 12
MATRIX_BYTES = 64
SKY_DISTANCE = np.float32(0.7)  # of the far plane's
TEXTURE_GENERATORS = ((GL.GL_S, GL.GL_TEXTURE_GEN_S), (GL.GL_T, GL.GL_TEXTURE_GEN_T), (GL.GL_R, GL.GL_TEXTURE_GEN_R))


class RenderPasses(NamedTuple):
    """A frame's geoms by the pass that draws them."""

    geoms: np.ndarray
    mirror: int | None
    opaque: list[int]  # without the mirror
    blended: list[int]  # nearest first


class Painter:
    """Issues the OpenGL calls for a frame: the mirror, the opaque geoms, the sky and the transparent geoms."""

    def __init__(
        self, model: mujoco.MjModel, scene: mujoco.MjvScene, context: mujoco.MjrContext, vertices: np.ndarray
    ) -> None:
        self._model = model
        self._scene = scene
        self._context = context
        self._textures = model.mat_texid[:, mujoco.mjtTextureRole.mjTEXROLE_RGB].tolist()
        self._skies = np.flatnonzero(model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX)
        self._lights = scene.lights
        self._textured = (model.mesh_texcoordadr >= 0).tolist()
        self._lists = int(GL.glGenLists(MAX_MATERIALS))
        self._materials: dict[bytes, int] = {}
        self._buffer = GL.glGenBuffers(1)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self._buffer)
        GL.glBufferData(GL.GL_ARRAY_BUFFER, vertices, GL.GL_STATIC_DRAW)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, 0)

    def close(self) -> None:
        GL.glDeleteBuffers(1, [self._buffer])
        GL.glDeleteLists(self._lists, MAX_MATERIALS)

    def begin(self, viewport: mujoco.MjrRect) -> tuple[np.ndarray, np.ndarray]:
        """Has mjr_render set the lights and the camera, and draw nothing. Returns its projection and view."""
        scene = self._scene
        sky = mujoco.mjtRndFlag.mjRND_SKYBOX
        count = scene.ngeom
        scene.ngeom = 0
        scene.flags[sky] = False
        GL.glEnable(GL.GL_RASTERIZER_DISCARD)  # its clear is slower than ours
        mujoco.mjr_render(viewport, scene, self._context)
        GL.glDisable(GL.GL_RASTERIZER_DISCARD)
        scene.ngeom = count
        scene.flags[sky] = True
        return GL.glGetFloatv(GL.GL_PROJECTION_MATRIX).T, GL.glGetFloatv(GL.GL_MODELVIEW_MATRIX).T

    def paint(
        self, passes: RenderPasses, eye: np.ndarray, visible: VisibleTriangles, reflected: VisibleTriangles | None
    ) -> None:
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT | GL.GL_STENCIL_BUFFER_BIT)
        lights = [GL.GL_LIGHT0 + index for index in range(self._scene.nlight)]
        for switch in (*lights, GL.GL_SCISSOR_TEST):
            GL.glEnable(switch)
        self._bind_vertices()
        GL.glEnableClientState(GL.GL_VERTEX_ARRAY)
        GL.glEnableClientState(GL.GL_NORMAL_ARRAY)
        if passes.mirror is not None:
            if reflected is not None:
                self._draw_reflection(passes, passes.mirror, reflected)
            GL.glEnable(GL.GL_BLEND)
            GL.glBlendFunc(GL.GL_ONE, GL.GL_ONE)
            self._draw_geoms(passes.geoms, [passes.mirror], visible)
            GL.glDisable(GL.GL_BLEND)
        self._draw_geoms(passes.geoms, passes.opaque, visible)
        if len(self._skies) and _scissor(*visible.boxes[-1].tolist()):
            self._draw_sky(eye)
        self._draw_transparent(passes.geoms, passes.blended, visible)
        self._set_texture(None)
        for array in (GL.GL_VERTEX_ARRAY, GL.GL_NORMAL_ARRAY, GL.GL_TEXTURE_COORD_ARRAY):
            GL.glDisableClientState(array)
        for switch in (*lights, GL.GL_SCISSOR_TEST):
            GL.glDisable(switch)

    def _bind_vertices(self) -> None:
        """For each frame, since other scenes draw in the same OpenGL context."""
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self._buffer)
        GL.glVertexPointer(3, GL.GL_FLOAT, VERTEX_BYTES, ctypes.c_void_p(0))
        GL.glNormalPointer(GL.GL_FLOAT, VERTEX_BYTES, ctypes.c_void_p(12))
        GL.glTexCoordPointer(2, GL.GL_FLOAT, VERTEX_BYTES, ctypes.c_void_p(24))
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, 0)

    def _draw_reflection(self, passes: RenderPasses, mirror: int, reflected: VisibleTriangles) -> None:
        boxes = reflected.boxes[:-1]
        if not _scissor(*boxes[:, :2].min(axis=0).tolist(), *boxes[:, 2:].max(axis=0).tolist()):
            return
        faces = geom_ops.top_face(passes.geoms[mirror : mirror + 1])
        face = faces[0]
        GL.glEnable(GL.GL_STENCIL_TEST)
        GL.glStencilFunc(GL.GL_ALWAYS, 1, 0xFF)
        GL.glStencilOp(GL.GL_REPLACE, GL.GL_REPLACE, GL.GL_REPLACE)
        GL.glDisable(GL.GL_DEPTH_TEST)
        GL.glColorMask(False, False, False, False)
        GL.glPushMatrix()
        GL.glTranslatef(*face["pos"])
        GL.glMultMatrixf(_rotations(faces)[0])
        self._draw_unculled(face)
        GL.glPopMatrix()
        GL.glColorMask(True, True, True, True)
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glStencilFunc(GL.GL_EQUAL, 1, 0xFF)
        GL.glStencilOp(GL.GL_KEEP, GL.GL_KEEP, GL.GL_KEEP)

        GL.glEnable(GL.GL_CLIP_PLANE0)
        GL.glClipPlane(GL.GL_CLIP_PLANE0, geom_ops.clip_plane(face))
        GL.glFrontFace(GL.GL_CW)
        GL.glPushMatrix()
        GL.glMultMatrixf(geom_ops.reflection(face).T.copy())
        self._place_lights()
        dimmed = passes.geoms.copy()
        dimmed["rgba"][:, :3] *= face["reflectance"]
        self._draw_geoms(dimmed, passes.opaque, reflected)
        self._draw_transparent(dimmed, passes.blended, reflected)
        GL.glPopMatrix()
        self._place_lights()
        GL.glFrontFace(GL.GL_CCW)
        GL.glDisable(GL.GL_CLIP_PLANE0)
        GL.glDisable(GL.GL_STENCIL_TEST)

    def _place_lights(self) -> None:
        for index, light in enumerate(self._lights[: self._scene.nlight]):
            if light.type == mujoco.mjtLightType.mjLIGHT_DIRECTIONAL:
                GL.glLightfv(GL.GL_LIGHT0 + index, GL.GL_POSITION, (*-light.dir, 0))
            else:
                GL.glLightfv(GL.GL_LIGHT0 + index, GL.GL_SPOT_DIRECTION, light.dir)
                GL.glLightfv(GL.GL_LIGHT0 + index, GL.GL_POSITION, (*light.pos, 1))

    def _draw_sky(self, eye: np.ndarray) -> None:
        GL.glDisable(GL.GL_LIGHTING)
        GL.glCullFace(GL.GL_FRONT)
        GL.glPushMatrix()
        GL.glTranslatef(*eye)
        GL.glScalef(*[float(np.float32(self._scene.camera[0].frustum_far) * SKY_DISTANCE)] * 3)
        self._set_texture(GL.GL_TEXTURE_CUBE_MAP, self._skies[0], ((1, 0, 0, 0), (0, 0, 1, 0), (0, -1, 0, 0)))
        GL.glColor4f(1, 1, 1, 1)
        GL.glCallList(self._context.baseBuiltin + CYLINDER_LIST)
        GL.glPopMatrix()
        GL.glCullFace(GL.GL_BACK)
        GL.glEnable(GL.GL_LIGHTING)

    def _draw_transparent(self, geoms: np.ndarray, order: list[int], visible: VisibleTriangles) -> None:
        if order:
            GL.glDepthMask(False)
            GL.glEnable(GL.GL_BLEND)
            GL.glBlendFunc(GL.GL_SRC_ALPHA, GL.GL_ONE_MINUS_SRC_ALPHA)
            self._draw_geoms(geoms, order + order[::-1], visible)
            GL.glDisable(GL.GL_BLEND)
            GL.glDepthMask(True)

    def _draw_geoms(self, geoms: np.ndarray, order: list[int], visible: VisibleTriangles) -> None:
        if not order:
            return
        boxes = visible.boxes.tolist()
        first = visible.first.tolist()
        address = visible.indices.ctypes.data
        appearances = geom_ops.appearances(geoms)
        positions = geoms["pos"].tolist()
        rotations = _rotations(geoms)
        sliver_boxes = visible.sliver_boxes.tolist()
        has_slivers = (visible.sliver_boxes[:, 0] < visible.sliver_boxes[:, 2])[: len(geoms)]
        # Drawing an opaque mesh again changes nothing but its ambiguous slivers. A blended one may be drawn only once.
        culled = (geoms["type"] == geom_ops.MESH) & (geom_ops.is_opaque(geoms) | ~has_slivers)
        meshes = np.where(culled, geoms["dataid"] // 2, -1).tolist()
        first_rotation = rotations.ctypes.data
        for index in order:
            if not _scissor(*boxes[index]):
                continue
            appearance = appearances[index].tobytes()
            direct_gl.call_list(self._materials.get(appearance) or self._compile_material(appearance, geoms[index]))
            direct_gl.push_matrix()
            direct_gl.translate(*positions[index])
            direct_gl.multiply_matrix(first_rotation + MATRIX_BYTES * index)
            if meshes[index] < 0:
                self._draw_unculled(geoms[index])
            else:
                textured = self._textured[meshes[index]]
                switch = direct_gl.enable_client_state if textured else direct_gl.disable_client_state
                switch(GL.GL_TEXTURE_COORD_ARRAY)
                corners = 3 * (first[index + 1] - first[index])
                start = address + TRIANGLE_BYTES * first[index]
                direct_gl.draw_elements(GL.GL_TRIANGLES, corners, GL.GL_UNSIGNED_INT, start)
                if _scissor(*sliver_boxes[index]):
                    self._draw_unculled(geoms[index])
            direct_gl.pop_matrix()

    def _draw_unculled(self, geom: np.void) -> None:
        """Calls MuJoCo's own display lists."""
        context = self._context
        kind = geom["type"]
        data = int(geom["dataid"])
        (x, y, z) = geom["size"]
        if kind == geom_ops.MESH:
            GL.glCallList(context.baseMesh + data)
        elif kind == geom_ops.PLANE:
            if data < 0:
                GL.glScalef(x, y, 1)
            GL.glCallList(context.basePlane + data + 1)
        elif kind == geom_ops.CAPSULE:
            radius = (x + y) * np.float32(0.5)
            GL.glScalef(x, y, z)
            GL.glCallList(context.baseBuiltin + TUBE_LIST)
            GL.glScalef(1, 1, radius / z)
            GL.glTranslatef(0, 0, (z - radius) / radius)
            GL.glCallList(context.baseBuiltin + SPHERE_TOP_LIST)
            GL.glTranslatef(0, 0, np.float32(2) * (radius - z) / radius)
            GL.glCallList(context.baseBuiltin + SPHERE_BOTTOM_LIST)
        else:
            GL.glScalef(x, y, z)
            GL.glCallList(context.baseBuiltin + PRIMITIVE_LISTS[kind])

    def _compile_material(self, appearance: bytes, geom: np.void) -> int:
        """A display list that sets a geom's material in one call."""
        if len(self._materials) == MAX_MATERIALS:
            self._materials.clear()
        self._materials[appearance] = self._lists + len(self._materials)
        GL.glNewList(self._materials[appearance], GL.GL_COMPILE)
        self._set_material(geom)
        GL.glEndList()
        return self._materials[appearance]

    def _set_material(self, geom: np.void) -> None:
        emission = geom["emission"] * geom["rgba"]
        specular = geom["specular"]
        emission[3] = 1
        GL.glMaterialfv(GL.GL_FRONT_AND_BACK, GL.GL_EMISSION, emission)
        GL.glColor4f(*geom["rgba"].tolist())
        GL.glMaterialf(GL.GL_FRONT_AND_BACK, GL.GL_SHININESS, geom["shininess"] * 128)
        GL.glMaterialfv(GL.GL_FRONT_AND_BACK, GL.GL_SPECULAR, np.array((specular, specular, specular, 1), np.float32))

        material = geom["matid"]
        size = geom["size"]
        texture = self._textures[material] if material >= 0 else -1
        if texture < 0:
            return self._set_texture(None)
        if geom["texcoord"]:
            return self._set_texture(GL.GL_TEXTURE_2D, texture)
        uniform = self._context.mat_texuniform[material]
        if self._model.tex_type[texture] != mujoco.mjtTexture.mjTEXTURE_2D:
            return self._set_texture(GL.GL_TEXTURE_CUBE_MAP, texture, np.eye(3, 4) * (size[:, None] if uniform else 1))
        repeat = self._context.mat_texrepeat[2 * material : 2 * material + 2]
        scale = np.where(size[:2] > 0, size[:2], np.float32(1))
        if geom["dataid"] >= 0:
            repeat = repeat / scale
        if uniform:
            repeat = repeat * scale
        return self._set_texture(GL.GL_TEXTURE_2D, texture, ((repeat[0] / 2, 0, 0, -0.5), (0, -repeat[1] / 2, 0, -0.5)))

    def _set_texture(self, target: int | None, texture: int = 0, planes: Sequence | np.ndarray = ()) -> None:
        """`planes` generate texture coordinates from positions."""
        for each in (GL.GL_TEXTURE_2D, GL.GL_TEXTURE_CUBE_MAP):
            if each == target:
                GL.glEnable(each)
            else:
                GL.glDisable(each)
        if target is not None:
            GL.glBindTexture(target, int(self._context.texture[texture]))
        for axis, (coordinate, generator) in enumerate(TEXTURE_GENERATORS):
            if axis < len(planes):
                GL.glTexGenfv(coordinate, GL.GL_OBJECT_PLANE, np.array(planes[axis], np.float32))
                GL.glEnable(generator)
            else:
                GL.glDisable(generator)


def _rotations(geoms: np.ndarray) -> np.ndarray:
    """Column by column, as OpenGL takes them."""
    matrices = np.zeros((len(geoms), 4, 4), np.float32)
    matrices[:, :3, :3] = geoms["mat"].transpose(0, 2, 1)
    matrices[:, 3, 3] = 1
    return matrices


def _scissor(left: int, bottom: int, right: int, top: int) -> bool:
    """False for an empty box. A pixel is added all round, since llvmpipe's scissor cuts between a pixel's samples."""
    if left < right:
        direct_gl.scissor(left - 1, bottom - 1, right - left + 2, top - bottom + 2)
    return left < right
