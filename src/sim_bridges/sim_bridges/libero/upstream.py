"""Imports LIBERO and robosuite, which configure themselves through globals."""

import io
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

import mujoco

from vla_core.status import Refused


def stock_environment(bddl: Path, **options: Any) -> Any:
    """LIBERO's own environment for a task file."""
    assets = os.environ.get("VLA_LIBERO_ASSETS", "")
    if not assets or not Path(assets, "scenes").is_dir():
        raise Refused(f"LIBERO's assets are not at VLA_LIBERO_ASSETS='{assets}'. Run `vla setup libero`.")
    # Without these settings robosuite warns on import, and logs to a file in /tmp that another user may own.
    settings = sys.modules.setdefault("robosuite.macros_private", ModuleType("robosuite.macros_private"))
    vars(settings).update(FILE_LOGGING_LEVEL=None)
    # LIBERO asks a question on its first import if it sees a terminal.
    with redirect_stdout(io.StringIO()):
        import libero.libero

        libero.libero._assets_path_cache = assets
        from libero.libero.envs.env_wrapper import ControlEnv

        return ControlEnv(str(bddl), **options)


def restore_colours(model: mujoco.MjModel) -> None:
    """MuJoCo 3.3.3 began to darken sRGB textures. Checkpoints were trained on the earlier pixels."""
    model.tex_colorspace[:] = mujoco.mjtColorSpace.mjCOLORSPACE_LINEAR
