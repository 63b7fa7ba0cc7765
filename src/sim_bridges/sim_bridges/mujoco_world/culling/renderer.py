"""Incremental rendering: redraws, in each camera's last frame, only the pixels that can have changed."""

import logging
from dataclasses import dataclass, field

import mujoco
import numpy as np
from OpenGL import GL

from sim_bridges.mujoco_world.assets.detached import DetachedAssets
from sim_bridges.mujoco_world.culling import geoms as geom_ops
from sim_bridges.mujoco_world.culling.meshes import gather_meshes
from sim_bridges.mujoco_world.culling.painter import Painter, RenderPasses
from sim_bridges.mujoco_world.culling.spans import SHAPE_INVISIBLE, SHAPE_ROUNDED, SUBPIXELS, GeomsInView, Screen
from sim_bridges.mujoco_world.culling.visibility import Coverage, VisibleTriangles, bounding_box, paste
from sim_bridges.mujoco_world.heap import trim_heap

# Where llvmpipe samples a pixel, by the number of samples that MuJoCo asks for.
SAMPLE_POSITIONS = {0: [[0.5, 0.5]], 4: [[0.375, 0.125], [0.875, 0.375], [0.125, 0.625], [0.625, 0.875]]}
LIGHT_FIELDS = ("pos", "dir", "type", "attenuation", "cutoff", "exponent", "ambient", "diffuse", "specular")
NO_CLIP_PLANE = np.array([0, 0, 0, 1.0])  # a clip plane that keeps everything


def can_cull(context: mujoco.MjrContext) -> bool:
    """Whether the current OpenGL context rasterises as the culling assumes."""
    samples = context.offSamples
    return (
        mujoco.__version__ == geom_ops.MUJOCO_VERSION
        and GL.glGetString(GL.GL_RENDERER).startswith(b"llvmpipe")
        and 2 ** GL.glGetIntegerv(GL.GL_SUBPIXEL_BITS) == SUBPIXELS
        and samples in SAMPLE_POSITIONS
        and all(
            GL.glGetMultisamplefv(GL.GL_SAMPLE_POSITION, i).tolist() == SAMPLE_POSITIONS[samples][i]
            for i in range(samples)
        )
    )


@dataclass
class _FrameCache:
    """One camera's last frame, and everything that it followed from."""

    direct: Coverage
    mirrored: Coverage
    rgb: np.ndarray
    setting: bytes = b""  # the camera, the lights, the mirror and the order of drawing
    states: np.ndarray = field(default_factory=lambda: np.empty(0))  # each geom's matrices and appearance


class CullingRenderer:
    """Gives mjr_render's frames at less cost. It checks each camera's first frame, and gives up if that differs."""

    def __init__(
        self, model: mujoco.MjModel, assets: DetachedAssets, scene: mujoco.MjvScene, context: mujoco.MjrContext
    ) -> None:
        self._model = model
        self._scene = scene
        self._context = context
        self._geoms = geom_ops.geom_array(scene)
        self._lights = scene.lights
        self._meshes, vertices, self._indices = gather_meshes(model, assets)
        self._painter = Painter(model, scene, context, vertices)
        self._offsets = np.array([x for x, _ in SAMPLE_POSITIONS[context.offSamples]])
        textures = model.mat_texid[:, mujoco.mjtTextureRole.mjTEXROLE_RGB]
        cubes = np.flatnonzero(model.tex_type != mujoco.mjtTexture.mjTEXTURE_2D)
        self._has_cube = np.append(np.isin(textures, cubes), False)  # by material, and for none
        self._caches: dict[int, _FrameCache] = {}
        self._trusted = True

    def close(self) -> None:
        self._painter.close()

    def render(self, camera: int, viewport: mujoco.MjrRect) -> np.ndarray | None:
        """The scene's pixels, bottom row first and valid until the next call, or None when mjr_render must draw it."""
        head = np.zeros(3)
        mujoco.mjv_cameraInModel(head, np.zeros(3), np.zeros(3), self._scene)
        eye = head.astype(np.float32)
        geoms = self._geoms[: self._scene.ngeom]
        if not (self._trusted and self._supported(geoms, eye)):
            return None
        if camera in self._caches:
            return self._redraw(self._caches[camera], viewport, geoms, eye)

        plain = np.empty((viewport.height, viewport.width, 3), np.uint8)
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(plain, None, viewport, self._context)
        coverages = Coverage(self._meshes, self._indices), Coverage(self._meshes, self._indices)
        self._caches[camera] = _FrameCache(*coverages, np.empty_like(plain))
        if not np.array_equal(self._redraw(self._caches[camera], viewport, geoms, eye), plain):
            self._trusted = False
            logging.getLogger(__name__).warning(
                "Culling changes pixels with OpenGL %s, so this scene is drawn in full: same frames, more time.",
                GL.glGetString(GL.GL_VERSION).decode(),
            )
        trim_heap()  # of the vertices, and of the bins in which llvmpipe held every triangle
        return plain

    def _supported(self, geoms: np.ndarray, eye: np.ndarray) -> bool:
        kind = geoms["type"]
        scene = self._scene
        planes = geoms[kind == geom_ops.PLANE]
        return bool(
            ((kind == geom_ops.PLANE) | ((kind >= geom_ops.SPHERE) & (kind <= geom_ops.MESH))).all()
            and not (geoms["dataid"][kind == geom_ops.MESH] % 2).any()  # convex hulls
            and not (self._has_cube[geoms["matid"]] & (geoms["texcoord"] != 0)).any()
            and (planes["size"][:, :2] > 0).all()
            and not geom_ops.is_behind(eye, planes).any()
            and np.isfinite(geoms["pos"].sum() + geoms["mat"].sum() + eye.sum())
            and not scene.camera[0].orthographic
            and not (self._context.shadowFBO and any(light.castshadow for light in self._lights[: scene.nlight]))
        )

    def _redraw(self, cache: _FrameCache, viewport: mujoco.MjrRect, geoms: np.ndarray, eye: np.ndarray) -> np.ndarray:
        projection, view = self._painter.begin(viewport)
        passes = _render_passes(geoms, eye)
        visible, reflected, pixels = self._cull(cache, viewport, passes, eye, projection, view)
        if pixels.any():
            self._painter.paint(passes, eye, visible, reflected)
            left, bottom, right, top = bounding_box(pixels)
            patch = np.empty((top - bottom, right - left, 3), np.uint8)
            mujoco.mjr_readPixels(patch, None, mujoco.MjrRect(left, bottom, right - left, top - bottom), self._context)
            if pixels.all():
                cache.rgb = patch
            else:
                paste(patch, left, bottom, pixels, cache.rgb)
        return cache.rgb

    def _cull(
        self,
        cache: _FrameCache,
        viewport: mujoco.MjrRect,
        passes: RenderPasses,
        eye: np.ndarray,
        projection: np.ndarray,
        view: np.ndarray,
    ) -> tuple[VisibleTriangles, VisibleTriangles | None, np.ndarray]:
        """What can show directly, what can show in the mirror, and the pixels to redraw."""
        geoms = passes.geoms
        face = passes.geoms[:0]
        if passes.mirror is not None and self._scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION]:
            face = geom_ops.top_face(geoms[passes.mirror : passes.mirror + 1])
            face = face[~geom_ops.is_behind(eye, face)]
        # The mirror's face joins as a last geom that hides nothing, to learn its pixels.
        geoms = np.frombuffer(geoms.tobytes() + face.tobytes(), geom_ops.GEOM_DTYPE)
        is_face = np.arange(len(geoms)) >= len(passes.geoms)
        poses = geom_ops.poses(geoms)
        views = [view, *(geom_ops.mesa_matmul(view, geom_ops.reflection(plane)) for plane in face)]
        matrices = [geom_ops.mesa_matmul(each, poses) for each in views]

        lights = [getattr(light, name) for light in self._lights[: self._scene.nlight] for name in LIGHT_FIELDS]
        plane = [face[name].ravel() for name in ("pos", "mat", "size", "reflectance")]
        order = [len(geoms), -1 if passes.mirror is None else passes.mirror, *passes.blended]
        setting = np.hstack([projection.ravel(), view.ravel(), eye, *lights, *plane, order]).tobytes()
        columns = [*matrices, geom_ops.appearances(geoms)]
        states = np.hstack([column.reshape(len(geoms), -1) for column in columns])
        changed = (states != cache.states).any(axis=1) if setting == cache.setting else np.ones(len(geoms), bool)
        cache.setting = setting
        cache.states = states

        width = viewport.width
        height = viewport.height
        camera = self._scene.camera[0]
        to_pixels = np.array([[width / 2, 0, 0, width / 2], [0, height / 2, 0, height / 2], [0, 0, 0, 1]]) @ projection
        focal = max(to_pixels[0, 0], to_pixels[1, 1])
        screen = Screen(
            width, height, self._offsets, camera.frustum_near, camera.frustum_far, focal, (0, 0, width, height)
        )
        in_view = self._geoms_in_view(geoms, matrices[0], to_pixels, NO_CLIP_PLANE)
        in_view.occludes[is_face] = False
        pixels = cache.direct.update(in_view, screen, changed)
        reflected = None
        mirror_pixels = cache.direct.pixels(is_face) if len(face) else None
        if mirror_pixels is not None and mirror_pixels.any():
            behind = geom_ops.clip_plane(face[0]) @ geom_ops.reflection(face[0]) @ poses
            in_view = self._geoms_in_view(geoms, matrices[1], to_pixels, behind)
            in_view.shape[passes.mirror] = in_view.shape[-1] = SHAPE_INVISIBLE
            pixels |= mirror_pixels & cache.mirrored.update(
                in_view, screen._replace(window=bounding_box(mirror_pixels)), changed
            )
            reflected = cache.mirrored.visible(pixels & mirror_pixels)
        return cache.direct.visible(pixels), reflected, pixels

    def _geoms_in_view(
        self, geoms: np.ndarray, matrices: np.ndarray, to_pixels: np.ndarray, behind: np.ndarray
    ) -> GeomsInView:
        kind = geoms["type"]
        half_size = geoms["size"].astype(float)
        is_mesh = kind == geom_ops.MESH
        is_flat = (kind == geom_ops.PLANE) | (kind == geom_ops.GEOM_BOX)
        mesh = np.where(is_mesh, geoms["dataid"] // 2, 0)
        half_size[is_mesh] = self._meshes.half_size[mesh[is_mesh]]
        half_size[kind == geom_ops.PLANE, 2] = 0
        half_size[kind == geom_ops.CAPSULE, 2] += half_size[kind == geom_ops.CAPSULE, :2].max(axis=1)
        shape = np.where(is_mesh | is_flat, kind, SHAPE_ROUNDED).astype(np.int32)
        shape[geoms["rgba"][:, 3] <= 0] = SHAPE_INVISIBLE
        matrix = np.empty((len(geoms), 4, 4))
        matrix[:, :3] = to_pixels @ matrices
        matrix[:, 3] = behind
        reach = np.linalg.norm(matrices[:, :3, 3], axis=1) + np.linalg.norm(half_size, axis=1)
        mirrored = behind.ndim == 2
        return GeomsInView(shape, mesh, half_size, geom_ops.is_opaque(geoms), matrix, reach, mirrored)


def _render_passes(geoms: np.ndarray, eye: np.ndarray) -> RenderPasses:
    """MuJoCo lets only the first reflecting plane or box be a mirror."""
    opaque = geom_ops.is_opaque(geoms)
    kind = geoms["type"]
    mirrors = np.flatnonzero(
        opaque & (geoms["reflectance"] > 0) & ((kind == geom_ops.PLANE) | (kind == geom_ops.GEOM_BOX))
    )[:1]
    opaque[mirrors] = False
    mirror = int(mirrors[0]) if len(mirrors) else None
    return RenderPasses(geoms, mirror, np.flatnonzero(opaque).tolist(), geom_ops.blending_order(eye, geoms))
