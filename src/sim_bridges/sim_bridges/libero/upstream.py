"""Imports LIBERO and robosuite, which configure themselves through globals."""

import io
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import NamedTemporaryFile
from types import ModuleType
from typing import Any

import mujoco

from sim_bridges.libero.task_file import JOINT_PREDICATES
from sim_bridges.libero.tasks import read_bddl
from sim_bridges.mujoco_world.devices import cuda_devices_hidden
from vla_core.status import BadSetup


def stock_environment(bddl: Path, **options: Any) -> Any:
    """LIBERO's own environment for a task file."""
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
        from libero.libero.envs.env_wrapper import ControlEnv

        # LIBERO's parser takes neither a byte-order mark nor a file name in capitals.
        with NamedTemporaryFile("w", suffix=".bddl", encoding="utf-8") as clean:
            clean.write(read_bddl(bddl))
            clean.flush()
            try:
                environment = ControlEnv(clean.name, **options)
                _check_joint_conditions(environment.env)
                environment.check_success()
                return environment
            except Exception as error:  # it has no errors of its own: a misspelt name is a KeyError
                raise BadSetup(f"LIBERO cannot build the scene of {bddl}: {type(error).__name__}: {error}") from error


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
