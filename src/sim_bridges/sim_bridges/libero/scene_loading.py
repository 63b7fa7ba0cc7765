"""Builds a task's scene with LIBERO's own code, in a fraction of its memory."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import mujoco
import numpy as np

from sim_bridges.libero.upstream import stock_environment
from sim_bridges.mujoco_world.assets.detached import DetachedAssets, compile_detached
from sim_bridges.mujoco_world.heap import trim_heap

MUTABLE_MODEL_FIELDS = ("body_pos", "body_quat", "site_rgba", "cam_pos", "cam_quat")  # an episode changes them
MAX_MESH_CACHE_BYTES = 64 << 20  # MuJoCo's own cache, which is left with the collision meshes


class LoadedScene(NamedTuple):
    """LIBERO's environment without cameras."""

    environment: Any
    assets: DetachedAssets  # those that its model has placeholders for
    compiled_fields: dict[str, np.ndarray]  # `MUTABLE_MODEL_FIELDS`, before LIBERO first placed the fixtures


def load_scene(bddl: Path) -> LoadedScene:
    assets = DetachedAssets()
    compiled_fields = {}
    with ExitStack() as interception, global_generator_restored():

        def compile_scene(xml: str) -> mujoco.MjModel:
            nonlocal assets
            interception.close()
            model, assets = compile_detached(xml)
            compiled_fields.update({name: getattr(model, name).copy() for name in MUTABLE_MODEL_FIELDS})
            return model

        # robosuite compiles inside its constructor, before its own hook for the XML can be set.
        interception.enter_context(patch.object(mujoco.MjModel, "from_xml_string", compile_scene))
        environment = stock_environment(bddl, use_camera_obs=False, has_offscreen_renderer=False)
    cache = mujoco.mj_getCache()
    if mujoco.mj_getCacheSize(cache) > MAX_MESH_CACHE_BYTES:  # it never evicts by itself
        mujoco.mj_clearCache(cache)
    trim_heap()
    return LoadedScene(environment, assets, compiled_fields)


@contextmanager
def global_generator_restored() -> Iterator[None]:
    """LIBERO seeds NumPy's global generator and draws from it. The program round us may be using it too."""
    state = np.random.get_state()
    try:
        yield
    finally:
        np.random.set_state(state)
