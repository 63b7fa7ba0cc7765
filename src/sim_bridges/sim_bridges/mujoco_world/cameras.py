"""Camera rendering for a MuJoCo model. OpenGL is not touched until the first frame is asked for."""

from collections.abc import Callable, Mapping
from importlib import reload
from typing import TYPE_CHECKING, Literal
from zlib import crc32

import mujoco
import numpy as np

from sim_bridges.mujoco_world.appearance import object_colours
from sim_bridges.mujoco_world.assets.detached import NOTHING_DETACHED, DetachedAssets
from sim_bridges.mujoco_world.devices import explain_opengl_errors
from sim_bridges.mujoco_world.snapshot import Snapshot
from sim_bridges.mujoco_world.stereo import FIXED_BASELINE_M, WRIST_BASELINE_M, StereoSensor
from vla_core.geometry import Pose
from vla_core.robot import Frame, Masks
from vla_core.spec import CameraSpec

if TYPE_CHECKING:
    from sim_bridges.mujoco_world.culling.renderer import CullingRenderer
    from sim_bridges.mujoco_world.offscreen import Offscreen

# "plain" is mjr_render, "exact" its pixels at less cost, and "fast" drops multisampling and reflections too.
Quality = Literal["exact", "fast", "plain"]
MIN_CULLING_TRIANGLES = 10_000  # a model with fewer is drawn faster without culling
SPARE_SCENE_GEOMS = 1000  # for sites and the like


class Cameras:
    """Renders colour, depth and segmentation masks from a model's fixed cameras."""

    def __init__(
        self,
        model: mujoco.MjModel,
        cameras: dict[str, CameraSpec],
        hidden_groups: tuple[int, ...] = (),
        quality: Quality = "exact",
        noisy_depth: bool = False,
        assets: DetachedAssets = NOTHING_DETACHED,
    ):
        """`cameras` is keyed by their names in the model."""
        self._model = model
        self._assets = assets
        self._quality = quality
        self._noisy_depth = noisy_depth
        self._cameras = {spec.name: (model.camera(name).id, spec) for name, spec in cameras.items()}
        self._hidden_groups = hidden_groups
        self._colours: dict[int, tuple[str, ...]] = {}  # by body
        self._options = mujoco.MjvOption()
        self._mask_options = mujoco.MjvOption()
        for options in (self._options, self._mask_options):
            options.geomgroup[list(hidden_groups)] = 0
        self._mask_options.sitegroup = 0  # in a mask, a transparent site would hide what is behind it
        self._offscreen: Offscreen | None = None
        self._is_closed = False
        self._culling: CullingRenderer | None = None
        self.draw_sensors(0, 0)

    def draw_sensors(self, seed: int, episode: int) -> None:
        """Give each camera the depth defects that it keeps for an episode."""
        self._sensors = {}
        for name, (index, spec) in self._cameras.items():
            on_arm = self._model.body_weldid[self._model.cam_bodyid[index]] != 0
            baseline_m = WRIST_BASELINE_M if on_arm else FIXED_BASELINE_M
            self._sensors[name] = StereoSensor(spec.fovy_deg, baseline_m, [seed, episode, index])

    def pose(self, data: mujoco.MjData, name: str) -> Pose:
        """The optical frame: z forward, x right, y down."""
        index, _ = self._cameras[name]
        return Pose.of(data.cam_xpos[index], data.cam_xmat[index].reshape(3, 3) * (1, -1, -1))

    def render(self, data: mujoco.MjData, name: str, depth: bool, min_height: int = 0) -> Frame:
        index, viewport = self._update_scene(data, name, self._options, min_height)
        if self._culling and not depth:
            culled = self._culling.render(index, viewport)
            if culled is not None:
                return Frame(culled[::-1].copy())
        frame = self._draw(viewport, depth)
        if frame.depth is None or not self._noisy_depth:
            return frame
        frame_seed = crc32(data.qpos)  # the same state gives the same noise
        return Frame(frame.rgb, self._sensors[name].measure(frame.depth, frame_seed))

    def render_reduced(self, data: mujoco.MjData, name: str, height: int) -> Frame:
        """Colour in `height` rows, or in the camera's own if it has fewer."""
        _, spec = self._cameras[name]
        if height >= spec.height:
            return self.render(data, name, depth=False)
        spec = spec.with_height(height)
        self._update_scene(data, name, self._options, 0, spec)
        return self._draw(mujoco.MjrRect(0, 0, spec.width, spec.height), depth=False)

    def snapshot(self, data: mujoco.MjData) -> Callable[[str], Frame]:
        """A function that renders a camera's present colour frame at any later time, even after `close`."""
        snapshot = Snapshot(self._model, data)

        def render(name: str) -> Frame:
            with snapshot.restored() as earlier:
                frame = self.render(earlier, name, depth=False)
            if self._is_closed:
                self.close()
            return frame

        return render

    def masks(self, data: mujoco.MjData, name: str, named: Mapping[int, tuple[str, str]], min_height: int = 0) -> Masks:
        """`named` gives the name and label of each child of the world that is to be told apart."""
        _, viewport = self._update_scene(data, name, self._mask_options, min_height)
        flags = [int(mujoco.mjtRndFlag.mjRND_SEGMENT), int(mujoco.mjtRndFlag.mjRND_IDCOLOR)]
        self._scene.flags[flags] = True
        frame = self._draw(viewport, depth=True)
        self._scene.flags[flags] = False
        object_numbers = {body: number for number, body in enumerate(named, start=1)}  # 0 is the background
        object_of_segment = np.zeros(2**16, np.uint8)
        for geom in self._scene.geoms[: self._scene.ngeom]:
            if geom.objtype == mujoco.mjtObj.mjOBJ_GEOM:
                root = self._model.body_rootid[self._model.geom_bodyid[geom.objid]]
                object_of_segment[geom.segid + 1] = object_numbers.get(root, 0)
        segments = frame.rgb[..., :2] @ (1, 256)  # MuJoCo writes each segment's id, plus one, as its colour
        names, labels = zip(("", ""), *named.values(), strict=True)
        for body in named.keys() - self._colours.keys():
            self._colours[body] = object_colours(self._model, data, body, self._hidden_groups, self._assets)
        colours = ((), *(self._colours[body] for body in named))
        assert frame.depth is not None
        return Masks(object_of_segment[segments], frame.depth, names, labels, colours)

    def _update_scene(
        self,
        data: mujoco.MjData,
        name: str,
        options: mujoco.MjvOption,
        min_height: int,
        reduced: CameraSpec | None = None,
    ) -> tuple[int, mujoco.MjrRect]:
        index, spec = self._cameras[name]
        offscreen = self._offscreen or self._open()
        enlarged = min_height > spec.height
        if enlarged:  # multisampling and reflections would treble its cost
            spec = spec.with_height(min_height)
            offscreen.bind(spec.width, spec.height, samples=0)
        elif reduced:
            offscreen.bind(reduced.width, reduced.height, samples=0)
        else:
            offscreen.bind(*self._usual_buffer)
        self._scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = not enlarged and self._quality != "fast"
        camera = mujoco.MjvCamera()
        camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        camera.fixedcamid = index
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
        near = self._model.vis.map.znear * self._model.stat.extent
        far = self._model.vis.map.zfar * self._model.stat.extent
        metres = near / (1 - buffer[::-1].astype(float) * (1 - near / far))
        return Frame(upright, metres.astype(np.float32))

    def close(self) -> None:
        self._is_closed = True
        if self._offscreen:
            self._offscreen.close()
            self._offscreen = None
        if self._culling:
            self._culling.close()
            self._culling = None

    def _open(self) -> "Offscreen":
        model = self._model
        samples = 0 if self._quality == "fast" else model.vis.quality.offsamples
        with explain_opengl_errors():
            reload(mujoco.gl_context)  # which chose a back end already if MuJoCo was imported before MUJOCO_GL was set
            from sim_bridges.mujoco_world.offscreen import Offscreen  # PyOpenGL fails on import if it finds no library

            offscreen = Offscreen(model, self._assets, self._hidden_groups, samples)
        self._offscreen = offscreen
        self._context = offscreen.context
        self._scene = mujoco.MjvScene(model, maxgeom=SPARE_SCENE_GEOMS + model.ngeom)
        specs = [spec for _, spec in self._cameras.values()]
        # A buffer with nothing to spare clears faster.
        self._usual_buffer = (max(s.width for s in specs), max(s.height for s in specs), self._context.offSamples)
        offscreen.bind(*self._usual_buffer)
        if self._quality != "plain" and (self._assets.meshes or model.nmeshface >= MIN_CULLING_TRIANGLES):
            from sim_bridges.mujoco_world.culling.renderer import CullingRenderer, can_cull  # numba is slow to import

            if can_cull(self._context):
                self._culling = CullingRenderer(model, self._assets, self._scene, self._context)
        return offscreen
