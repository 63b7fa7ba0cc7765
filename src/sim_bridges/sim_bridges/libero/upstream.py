"""Imports LIBERO and robosuite, which configure themselves through globals."""

import io
import os
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import NamedTemporaryFile
from types import ModuleType
from typing import Any

import mujoco

from sim_bridges.libero.assets import absence_of_assets, folder_with, plus_arena
from sim_bridges.libero.files import read_bddl
from sim_bridges.libero.plus_definitions import Arena
from sim_bridges.libero.task_file import JOINT_PREDICATES, declared_types, problem_of
from sim_bridges.mujoco_world.devices import cuda_devices_hidden
from vla_core.status import BadSetup


def import_libero() -> None:
    assets = os.environ.get("VLA_LIBERO_ASSETS", "")
    if not assets or not Path(assets, "scenes").is_dir():
        raise BadSetup(f"LIBERO's assets are not at VLA_LIBERO_ASSETS='{assets}'. Run `vla setup libero`.")
    # Without these settings robosuite warns on import, and logs to a file in /tmp that another user may own.
    settings = sys.modules.setdefault("robosuite.macros_private", ModuleType("robosuite.macros_private"))
    vars(settings).update(FILE_LOGGING_LEVEL=None)
    # LIBERO asks a question on its first import if it sees a terminal.
    with redirect_stdout(io.StringIO()), cuda_devices_hidden():
        import libero.libero

        libero.libero._assets_path_cache = assets
        import libero.libero.envs


def stock_environment(bddl: Path, **options: Any) -> Any:
    """LIBERO's own environment for a task file, with what that takes from LIBERO-PRO or LIBERO-Plus."""
    import_libero()
    from libero.libero.envs.env_wrapper import ControlEnv

    from sim_bridges.libero import added_objects

    text = read_bddl(bddl)
    if absence := absence_of_assets(text):
        raise BadSetup(f"{bddl} cannot run. {absence}")
    added_objects.register(declared_types(text))
    if arena := plus_arena(text):
        text = re.sub(re.escape(problem_of(text)), arena.base_problem, text, flags=re.IGNORECASE)
        options |= _arena_options(arena)
    # LIBERO's parser takes neither a byte-order mark nor a file name in capitals.
    with (
        redirect_stdout(io.StringIO()),
        cuda_devices_hidden(),
        NamedTemporaryFile("w", suffix=".bddl", encoding="utf-8") as clean,
    ):
        clean.write(text)
        clean.flush()
        try:
            environment = ControlEnv(clean.name, **options)
            _check_joint_conditions(environment.env)
            environment.check_success()
            return environment
        except Exception as error:  # it has no errors of its own: a misspelt name is a KeyError
            raise BadSetup(f"LIBERO cannot build the scene of {bddl}: {type(error).__name__}: {error}") from error


def _arena_options(arena: Arena) -> dict[str, Any]:
    """LIBERO takes textures by the name of a style, so each becomes a style of its own name."""
    from libero.libero.envs.arenas.style import FLOOR_STYLE, WALL_STYLE

    FLOOR_STYLE[arena.floor_texture] = arena.floor_texture
    WALL_STYLE[arena.wall_texture] = arena.wall_texture
    return {
        "scene_xml": f"{folder_with(*arena.files)}/{arena.scene_xml}",
        "scene_properties": {"floor_style": arena.floor_texture, "wall_style": arena.wall_texture},
    }


def _check_joint_conditions(scene: Any) -> None:
    """LIBERO skips a start state for a part that its model lacks, and counts a part with no joint as closed."""
    problem = scene.parsed_problem
    for predicate, name, *_ in (*problem["initial_state"], *problem["goal_state"]):
        if predicate in JOINT_PREDICATES:
            part = scene.get_object(name) if name in scene.object_states_dict else None
            if not getattr(part, "joints", None):
                raise ValueError(f"({predicate} {name}) needs a part with a joint, and the scene has no such '{name}'.")


def restore_colours(model: mujoco.MjModel) -> None:
    """MuJoCo 3.3.3 began to darken sRGB textures. Checkpoints were trained on the earlier pixels."""
    model.tex_colorspace[:] = mujoco.mjtColorSpace.mjCOLORSPACE_LINEAR
