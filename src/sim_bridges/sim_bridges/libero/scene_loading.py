"""Builds a task's scene with LIBERO's own code, in a fraction of its memory."""

import ctypes
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import mujoco
import numpy as np

from sim_bridges.libero.upstream import stock_environment
from sim_bridges.mujoco_world.assets.detached import DetachedAssets, compile_detached

MAX_MESH_CACHE_BYTES = 64 << 20  # MuJoCo's own cache, which is left with the collision meshes


def load_scene(bddl: Path) -> tuple[Any, DetachedAssets]:
    """LIBERO's environment without cameras, and the assets that its model has placeholders for."""
    assets = DetachedAssets()
    with ExitStack() as interception, global_generator_restored():

        def compile_scene(xml: str) -> mujoco.MjModel:
            nonlocal assets
            interception.close()
            model, assets = compile_detached(xml)
            return model

        # robosuite compiles inside its constructor, before its own hook for the XML can be set.
        interception.enter_context(patch.object(mujoco.MjModel, "from_xml_string", compile_scene))
        environment = stock_environment(bddl, use_camera_obs=False, has_offscreen_renderer=False)
    cache = mujoco.mj_getCache()
    if mujoco.mj_getCacheSize(cache) > MAX_MESH_CACHE_BYTES:  # it never evicts by itself
        mujoco.mj_clearCache(cache)
    ctypes.CDLL(None).malloc_trim(0)  # glibc would keep what the compiler has freed
    return environment, assets


@contextmanager
def global_generator_restored() -> Iterator[None]:
    """LIBERO seeds NumPy's global generator and draws from it. The program round us may be using it too."""
    state = np.random.get_state()
    try:
        yield
    finally:
        np.random.set_state(state)
