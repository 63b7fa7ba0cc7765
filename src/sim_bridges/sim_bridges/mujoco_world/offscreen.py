"""One model's OpenGL resources: its offscreen buffer, display lists and textures."""

import weakref
from collections.abc import Collection

import mujoco
import numpy as np
from OpenGL import GL

from sim_bridges.mujoco_world.assets.detached import DetachedAssets
from sim_bridges.mujoco_world.assets.uploads import LISTS_PER_MESH, DisplayList, Texture, Upload
from sim_bridges.mujoco_world.shared_context import SharedContext


class Offscreen:
    """An MjrContext in the thread's shared OpenGL context, with the model's detached assets put back."""

    def __init__(
        self, model: mujoco.MjModel, assets: DetachedAssets, hidden_groups: Collection[int], samples: int
    ) -> None:
        self._shared = SharedContext.of_thread()
        self._shared.make_current()
        self.context = _mjr_context(model, samples)
        textures = _shown_textures(model, assets, hidden_groups)
        lists = {mesh: DisplayList(source) for mesh, source in assets.meshes.items()}
        borrowed: list[Upload] = [*textures.values(), *lists.values()]
        names = self._shared.acquire(borrowed)
        # Also if this object is never closed: an MjrContext deletes the textures that it names when it goes.
        self._release = weakref.finalize(
            self, _release, self._shared, borrowed, self.context, self.context.texture.copy()
        )
        for index, texture in textures.items():
            self.context.texture[index] = names[texture]
        for index, display_list in lists.items():
            GL.glNewList(self.context.baseMesh + LISTS_PER_MESH * index, GL.GL_COMPILE)
            GL.glCallList(names[display_list])
            GL.glEndList()

    def bind(self, width: int, height: int, samples: int) -> None:
        """Draw into this buffer from now on."""
        self._shared.make_current()
        context = self.context
        if (width, height, samples) != (context.offWidth, context.offHeight, context.offSamples):
            context.offSamples = samples
            mujoco.mjr_resizeOffscreen(width, height, context)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)

    def close(self) -> None:
        """The shared context stays current, for whatever else is to be deleted."""
        self._shared.make_current()
        self._release()
        self.context.free()


def _mjr_context(model: mujoco.MjModel, samples: int) -> mujoco.MjrContext:
    """A shadow map takes 64 MB, so there is none unless a light casts shadows."""
    quality = model.vis.quality
    usual_samples = quality.offsamples
    usual_shadow_size = quality.shadowsize
    quality.offsamples = samples
    quality.shadowsize = usual_shadow_size if model.light_castshadow.any() else 0
    try:
        return mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_150)
    finally:
        quality.offsamples = usual_samples
        quality.shadowsize = usual_shadow_size


def _shown_textures(
    model: mujoco.MjModel, assets: DetachedAssets, hidden_groups: Collection[int]
) -> dict[int, Texture]:
    """The detached ones, by their ids."""
    materials = np.append(model.geom_matid[~np.isin(model.geom_group, list(hidden_groups))], model.site_matid)
    skies = np.flatnonzero(model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX)
    shown = np.union1d(model.mat_texid[materials[materials >= 0]], skies)
    return {
        index: Texture(
            image,
            is_cube=bool(model.tex_type[index] != mujoco.mjtTexture.mjTEXTURE_2D),
            is_srgb=bool(model.tex_colorspace[index] == mujoco.mjtColorSpace.mjCOLORSPACE_SRGB),
        )
        for index, image in assets.images.items()
        if index in shown
    }


def _release(
    shared: SharedContext, borrowed: list[Upload], context: mujoco.MjrContext, own_textures: np.ndarray
) -> None:
    context.texture[:] = own_textures
    shared.release(borrowed)
