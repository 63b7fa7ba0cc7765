"""Renders a scene by redrawing, in each camera's last frame, the pixels that can have changed."""

import logging
from dataclasses import dataclass, field

import mujoco
import numpy as np
from OpenGL import GL

from sim_bridges.mujoco_world.culling import geoms as g
from sim_bridges.mujoco_world.culling.meshes import Meshes, indexed_vertices
from sim_bridges.mujoco_world.culling.painter import Painter, Passes
from sim_bridges.mujoco_world.culling.spans import ROUNDED, SUBPIXELS, UNSEEN, Placed, Screen
from sim_bridges.mujoco_world.culling.visibility import Coverage, Visible, bounding_box, paste

SAMPLES = {0: [[0.5, 0.5]], 4: [[0.375, 0.125], [0.875, 0.375], [0.125, 0.625], [0.625, 0.875]]}
LIGHTING = ("pos", "dir", "type", "attenuation", "cutoff", "exponent", "ambient", "diffuse", "specular")
NO_MIRROR = np.array([0, 0, 0, 1.0])


def can_cull(context: mujoco.MjrContext) -> bool:
    """Whether the current OpenGL context rasterises as the culling assumes."""
    samples = context.offSamples
    return (
        mujoco.__version__ == g.MUJOCO_VERSION
        and GL.glGetString(GL.GL_RENDERER).startswith(b"llvmpipe")
        and 2 ** GL.glGetIntegerv(GL.GL_SUBPIXEL_BITS) == SUBPIXELS
        and samples in SAMPLES
        and all(GL.glGetMultisamplefv(GL.GL_SAMPLE_POSITION, i).tolist() == SAMPLES[samples][i] for i in range(samples))
    )


@dataclass
class _History:
    """One camera's last frame, and everything that it followed from."""

    direct: Coverage
    mirrored: Coverage
    rgb: np.ndarray
    setting: bytes = b""
    states: np.ndarray = field(default_factory=lambda: np.empty(0))


class CullingRenderer:
    def __init__(self, model: mujoco.MjModel, scene: mujoco.MjvScene, context: mujoco.MjrContext) -> None:
        self._model, self._scene, self._context = model, scene, context
        self._geoms, self._lights = g.geom_array(scene), scene.lights
        self._meshes = Meshes.of(model)
        vertices, self._indices = indexed_vertices(model)
        self._painter = Painter(model, scene, context, vertices)
        self._offsets = np.array([x for x, _ in SAMPLES[context.offSamples]])
        textures = model.mat_texid[:, mujoco.mjtTextureRole.mjTEXROLE_RGB]
        cubes = np.flatnonzero(model.tex_type != mujoco.mjtTexture.mjTEXTURE_2D)
        self._has_cube = np.append(np.isin(textures, cubes), False)  # by material, and for none
        self._histories: dict[int, _History] = {}
        self._trusted = True

    def close(self) -> None:
        self._painter.close()

    def render(self, camera: int, viewport: mujoco.MjrRect) -> np.ndarray | None:
        """The scene's pixels, bottom row first and valid until the next call, or None when mjr_render must draw it."""
        head = np.zeros(3)
        mujoco.mjv_cameraInModel(head, np.zeros(3), np.zeros(3), self._scene)
        eye, geoms = head.astype(np.float32), self._geoms[: self._scene.ngeom]
        if not (self._trusted and self._supported(geoms, eye)):
            return None
        if camera in self._histories:
            return self._redraw(self._histories[camera], viewport, geoms, eye)

        plain = np.empty((viewport.height, viewport.width, 3), np.uint8)
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(plain, None, viewport, self._context)
        coverages = Coverage(self._meshes, self._indices), Coverage(self._meshes, self._indices)
        self._histories[camera] = _History(*coverages, np.empty_like(plain))
        if not np.array_equal(self._redraw(self._histories[camera], viewport, geoms, eye), plain):
            self._trusted = False
            logging.getLogger(__name__).warning(
                "Culling changes pixels with OpenGL %s, so this scene is drawn in full: same frames, more time.",
                GL.glGetString(GL.GL_VERSION).decode(),
            )
        return plain

    def _supported(self, geoms: np.ndarray, eye: np.ndarray) -> bool:
        kind, scene = geoms["type"], self._scene
        planes = geoms[kind == g.PLANE]
        return bool(
            ((kind == g.PLANE) | ((kind >= g.SPHERE) & (kind <= g.MESH))).all()
            and not (geoms["dataid"][kind == g.MESH] % 2).any()  # convex hulls
            and not (self._has_cube[geoms["matid"]] & (geoms["texcoord"] != 0)).any()
            and (planes["size"][:, :2] > 0).all()
            and not g.is_behind(eye, planes).any()
            and np.isfinite(geoms["pos"].sum() + geoms["mat"].sum() + eye.sum())
            and not scene.camera[0].orthographic
            and not (self._context.shadowFBO and any(light.castshadow for light in self._lights[: scene.nlight]))
        )

    def _redraw(self, history: _History, viewport: mujoco.MjrRect, geoms: np.ndarray, eye: np.ndarray) -> np.ndarray:
        projection, view = self._painter.begin(viewport)
        passes = _passes(geoms, eye)
        visible, reflected, pixels = self._cull(history, viewport, passes, eye, projection, view)
        if pixels.any():
            self._painter.paint(passes, eye, visible, reflected)
            left, bottom, right, top = bounding_box(pixels)
            patch = np.empty((top - bottom, right - left, 3), np.uint8)
            mujoco.mjr_readPixels(patch, None, mujoco.MjrRect(left, bottom, right - left, top - bottom), self._context)
            if pixels.all():
                history.rgb = patch
            else:
                paste(patch, left, bottom, pixels, history.rgb)
        return history.rgb

    def _cull(
        self,
        history: _History,
        viewport: mujoco.MjrRect,
        passes: Passes,
        eye: np.ndarray,
        projection: np.ndarray,
        view: np.ndarray,
    ) -> tuple[Visible, Visible | None, np.ndarray]:
        """What can show directly, what can show in the mirror, and the pixels to redraw."""
        geoms, face = passes.geoms, passes.geoms[:0]
        if passes.mirror is not None and self._scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION]:
            face = g.top_face(geoms[passes.mirror : passes.mirror + 1])
            face = face[~g.is_behind(eye, face)]
        # The mirror's face joins as a last geom that hides nothing, to learn its pixels.
        geoms = np.frombuffer(geoms.tobytes() + face.tobytes(), g.GEOM)
        is_face = np.arange(len(geoms)) >= len(passes.geoms)
        poses = g.poses(geoms)
        views = [view, *(g.product(view, g.reflection(plane)) for plane in face)]
        matrices = [g.product(each, poses) for each in views]

        lights = [getattr(light, name) for light in self._lights[: self._scene.nlight] for name in LIGHTING]
        plane = [face[name].ravel() for name in ("pos", "mat", "size", "reflectance")]
        order = [len(geoms), -1 if passes.mirror is None else passes.mirror, *passes.blended]
        setting = np.hstack([projection.ravel(), view.ravel(), eye, *lights, *plane, order]).tobytes()
        columns = [*matrices, g.looks(geoms)]
        states = np.hstack([column.reshape(len(geoms), -1) for column in columns])
        changed = (states != history.states).any(axis=1) if setting == history.setting else np.ones(len(geoms), bool)
        history.setting, history.states = setting, states

        width, height, camera = viewport.width, viewport.height, self._scene.camera[0]
        to_pixels = np.array([[width / 2, 0, 0, width / 2], [0, height / 2, 0, height / 2], [0, 0, 0, 1]]) @ projection
        focal = max(to_pixels[0, 0], to_pixels[1, 1])
        screen = Screen(
            width, height, self._offsets, camera.frustum_near, camera.frustum_far, focal, (0, 0, width, height)
        )
        placed = self._place(geoms, matrices[0], to_pixels, NO_MIRROR)
        placed.hides[is_face] = False
        pixels = history.direct.update(placed, screen, changed)
        reflected = None
        if len(face) and (glass := history.direct.pixels(is_face)).any():
            behind = g.clip_plane(face[0]) @ g.reflection(face[0]) @ poses
            placed = self._place(geoms, matrices[1], to_pixels, behind)
            placed.shape[passes.mirror] = placed.shape[-1] = UNSEEN
            pixels |= glass & history.mirrored.update(placed, screen._replace(window=bounding_box(glass)), changed)
            reflected = history.mirrored.visible(pixels & glass)
        return history.direct.visible(pixels), reflected, pixels

    def _place(self, geoms: np.ndarray, matrices: np.ndarray, to_pixels: np.ndarray, behind: np.ndarray) -> Placed:
        kind, half_size = geoms["type"], geoms["size"].astype(float)
        is_mesh, is_flat = kind == g.MESH, (kind == g.PLANE) | (kind == g.BOX)
        mesh = np.where(is_mesh, geoms["dataid"] // 2, 0)
        half_size[is_mesh] = self._meshes.half_size[mesh[is_mesh]]
        half_size[kind == g.PLANE, 2] = 0
        half_size[kind == g.CAPSULE, 2] += half_size[kind == g.CAPSULE, :2].max(axis=1)
        shape = np.where(is_mesh | is_flat, kind, ROUNDED).astype(np.int32)
        shape[geoms["rgba"][:, 3] <= 0] = UNSEEN
        matrix = np.empty((len(geoms), 4, 4))
        matrix[:, :3], matrix[:, 3] = to_pixels @ matrices, behind
        reach = np.linalg.norm(matrices[:, :3, 3], axis=1) + np.linalg.norm(half_size, axis=1)
        mirrored = behind.ndim == 2
        return Placed(shape, mesh, half_size, g.is_opaque(geoms), matrix, reach, mirrored)


def _passes(geoms: np.ndarray, eye: np.ndarray) -> Passes:
    """MuJoCo lets only the first reflecting plane or box be a mirror."""
    opaque, kind = g.is_opaque(geoms), geoms["type"]
    mirrors = np.flatnonzero(opaque & (geoms["reflectance"] > 0) & ((kind == g.PLANE) | (kind == g.BOX)))[:1]
    opaque[mirrors] = False
    mirror = int(mirrors[0]) if len(mirrors) else None
    return Passes(geoms, mirror, np.flatnonzero(opaque).tolist(), g.blending_order(eye, geoms))
