"""Renders a model's cameras. OpenGL is not touched until the first frame is asked for."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal
from zlib import crc32

import mujoco
import numpy as np

from sim_bridges.mujoco_world.devices import opening_opengl
from sim_bridges.mujoco_world.stereo import as_measured
from vla_core.geometry import Pose
from vla_core.robot import Frame, Masks
from vla_core.spec import CameraSpec

if TYPE_CHECKING:
    from sim_bridges.mujoco_world.culling.renderer import CullingRenderer

# "plain" is mjr_render, "exact" its pixels at less cost, and "fast" drops multisampling and reflections too.
Quality = Literal["exact", "fast", "plain"]
WORTH_CULLING = 10_000  # triangles


class Cameras:
    def __init__(
        self,
        model: mujoco.MjModel,
        cameras: dict[str, CameraSpec],
        hidden_groups: tuple[int, ...] = (),
        quality: Quality = "exact",
        noisy_depth: bool = False,
    ):
        """`cameras` is keyed by their names in the model."""
        self._model = model
        self._quality, self._noisy_depth = quality, noisy_depth
        self._cameras = {spec.name: (model.camera(name).id, spec) for name, spec in cameras.items()}
        self._options, self._without_sites = mujoco.MjvOption(), mujoco.MjvOption()
        self._options.geomgroup[list(hidden_groups)] = self._without_sites.geomgroup[list(hidden_groups)] = 0
        self._without_sites.sitegroup = 0  # in a mask, a transparent one would hide what is behind it
        self._gl: mujoco.GLContext | None = None
        self._culling: CullingRenderer | None = None

    def pose(self, data: mujoco.MjData, name: str) -> Pose:
        index, _ = self._cameras[name]
        return Pose.of(data.cam_xpos[index], data.cam_xmat[index].reshape(3, 3) * (1, -1, -1))

    def render(self, data: mujoco.MjData, name: str, depth: bool) -> Frame:
        index, viewport = self._aim(data, name, self._options)
        if self._culling and not depth and (culled := self._culling.render(index, viewport)) is not None:
            return Frame(culled[::-1].copy())
        frame = self._draw(viewport, depth)
        if frame.depth is None or not self._noisy_depth:
            return frame
        return Frame(frame.rgb, as_measured(frame.depth, np.random.default_rng([index, crc32(data.qpos)])))

    def masks(self, data: mujoco.MjData, name: str, named: Mapping[int, tuple[str, str]]) -> Masks:
        """`named` gives the name and label of each child of the world that is to be told apart."""
        _, viewport = self._aim(data, name, self._without_sites)
        flags = [int(mujoco.mjtRndFlag.mjRND_SEGMENT), int(mujoco.mjtRndFlag.mjRND_IDCOLOR)]
        self._scene.flags[flags] = True
        frame = self._draw(viewport, depth=True)
        self._scene.flags[flags] = False
        owners, numbers = np.zeros(2**16, np.uint8), {body: number for number, body in enumerate(named, start=1)}
        for geom in self._scene.geoms[: self._scene.ngeom]:
            if geom.objtype == mujoco.mjtObj.mjOBJ_GEOM:
                owners[geom.segid + 1] = numbers.get(self._model.body_rootid[self._model.geom_bodyid[geom.objid]], 0)
        assert frame.depth is not None
        return Masks(owners[frame.rgb[..., :2] @ (1, 256)], frame.depth, *zip(("", ""), *named.values(), strict=True))

    def _aim(self, data: mujoco.MjData, name: str, options: mujoco.MjvOption) -> tuple[int, mujoco.MjrRect]:
        index, spec = self._cameras[name]
        self._make_current()
        camera = mujoco.MjvCamera()
        camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, index
        mujoco.mjv_updateScene(self._model, data, options, None, camera, mujoco.mjtCatBit.mjCAT_ALL, self._scene)
        return index, mujoco.MjrRect(0, 0, spec.width, spec.height)

    def _draw(self, viewport: mujoco.MjrRect, depth: bool) -> Frame:
        rgb = np.empty((viewport.height, viewport.width, 3), np.uint8)
        buffer = np.empty(rgb.shape[:2], np.float32) if depth else None
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(rgb, buffer, viewport, self._context)
        upright = np.ascontiguousarray(rgb[::-1])
        if buffer is None:
            return Frame(upright)
        near, far = (clip * self._model.stat.extent for clip in (self._model.vis.map.znear, self._model.vis.map.zfar))
        return Frame(upright, (near / (1 - buffer[::-1].astype(float) * (1 - near / far))).astype(np.float32))

    def close(self) -> None:
        if self._gl is not None:
            self._gl.make_current()
            if self._culling:
                self._culling.close()
                self._culling = None
            self._context.free()
            self._gl.free()
            self._gl = None

    def _make_current(self) -> None:
        if self._gl is not None:
            self._gl.make_current()
            return
        visual = self._model.vis
        with opening_opengl():
            gl = mujoco.GLContext(visual.global_.offwidth, visual.global_.offheight)
            gl.make_current()
        self._scene = mujoco.MjvScene(self._model, maxgeom=1000 + self._model.ngeom)
        cull = self._quality != "plain" and self._model.nmeshface >= WORTH_CULLING
        samples = visual.quality.offsamples
        if self._quality == "fast":
            visual.quality.offsamples = 0
            self._scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False
        with opening_opengl():
            self._context = mujoco.MjrContext(self._model, mujoco.mjtFontScale.mjFONTSCALE_150)
        self._gl = gl
        visual.quality.offsamples = samples
        if cull:  # a buffer with nothing to spare clears faster
            specs = [spec for _, spec in self._cameras.values()]
            mujoco.mjr_resizeOffscreen(max(s.width for s in specs), max(s.height for s in specs), self._context)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        if cull:
            from sim_bridges.mujoco_world.culling.renderer import CullingRenderer, can_cull  # numba is slow to import

            if can_cull(self._context):
                self._culling = CullingRenderer(self._model, self._scene, self._context)
