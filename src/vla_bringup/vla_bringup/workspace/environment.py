"""The environment variables that activate a workspace."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from vla_bringup.workspace.layout import (
    ISOLATED_PYTHON_VARIABLES,
    LIBERO_FOLDER_VARIABLES,
    LIKE_JAZZY_VARIABLE,
    WorkspaceLayout,
)
from vla_bringup.workspace.setup_steps import SetupFailed

SEARCH_PATHS = ("AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH", "LD_LIBRARY_PATH", "PYTHONPATH")
USER_RMW_VARIABLE = "VLA_USER_RMW"  # what the shell that ran `vla` had as RMW_IMPLEMENTATION
OPENGL_BACK_ENDS = ("egl", "osmesa", "glfw", "glx")
OPENGL_SWITCHES = ("enable", "enabled", "on", "true", "1", "disable", "disabled", "off", "false", "0")


def overlay_file(layout: WorkspaceLayout) -> Path:
    """Caches what colcon's setup script adds to each search path; sourcing it takes too long for every command."""
    return layout.install / "overlay.json"


def build_environment(layout: WorkspaceLayout, environ: Mapping[str, str]) -> dict[str, str]:
    """The whole environment for installing and building: the ROS underlay, without the workspace's overlay."""
    dropped = {"COLCON_PREFIX_PATH", "PYTHONHOME"}
    if not layout.ros:
        dropped.update(SEARCH_PATHS)
    kept = {name: value for name, value in environ.items() if name not in dropped}
    for name in kept.keys() & SEARCH_PATHS:
        kept[name] = _join(entry for entry in _inherited(layout, kept, name) if not entry.is_relative_to(layout.root))
    return kept | _underlay(layout, kept)


def activation_variables(layout: WorkspaceLayout, environ: Mapping[str, str]) -> dict[str, str]:
    """The variables to set on top of `environ`. Applying them twice changes nothing."""
    changes = _underlay(layout, environ)
    overlay = json.loads(overlay_file(layout).read_text())
    for name in SEARCH_PATHS:
        workspace_entries = [Path(entry) for entry in overlay[name]]
        user_entries = _inherited(layout, {**environ, **changes}, name)
        if name == "PYTHONPATH" and layout.installed:
            workspace_entries.append(layout.package_target)
        if name == "PYTHONPATH" and set(user_entries) - set(workspace_entries):
            workspace_entries += (
                layout.site_packages()
            )  # a user's own packages stay importable, but behind the pinned ones
        changes[name] = _join([*workspace_entries, *user_entries])
    changes["LIBERO_CONFIG_PATH"] = str(layout.libero_config)
    # Packages are installed without bytecode, so every node would compile SciPy afresh if it could not be cached.
    # Empty rather than unset, because `colcon test` sets it when it is absent.
    changes["PYTHONDONTWRITEBYTECODE"] = ""
    # A client on another RMW would get no answer from `stop`, and one that is not installed ends `import rclpy`.
    changes["RMW_IMPLEMENTATION"] = "rmw_fastrtps_cpp"
    changes["MUJOCO_GL"] = _opengl_back_end(environ)
    if layout.like_jazzy:
        changes[LIKE_JAZZY_VARIABLE] = "1"
    for part, variable in LIBERO_FOLDER_VARIABLES.items():
        if layout.libero_link(part).is_dir():
            changes[variable] = environ.get(variable) or str(layout.libero_link(part))
    for part, variable in ISOLATED_PYTHON_VARIABLES.items():
        stamp = layout.isolated_env(part) / f"{part}.stamp"
        if stamp.exists() and stamp.read_text():
            changes[variable] = environ.get(variable) or str(layout.isolated_env(part) / "bin" / "python")
    return changes


def activated_environment(layout: WorkspaceLayout, environ: Mapping[str, str]) -> dict[str, str]:
    """The whole environment for running in the workspace."""
    return {name: value for name, value in environ.items() if name != "PYTHONHOME"} | activation_variables(
        layout, environ
    )


def _opengl_back_end(environ: Mapping[str, str]) -> str:
    """With a value that it does not know, MuJoCo cannot even be imported."""
    chosen = environ.get("MUJOCO_GL") or "egl"
    if chosen.strip().lower() not in (*OPENGL_BACK_ENDS, *OPENGL_SWITCHES):
        raise SetupFailed(f"MUJOCO_GL is {chosen!r}. Unset it, or choose one of {', '.join(OPENGL_BACK_ENDS)}.")
    return chosen


def _underlay(layout: WorkspaceLayout, environ: Mapping[str, str]) -> dict[str, str]:
    changes = {"PATH": _join([layout.prefix / "bin", *os.get_exec_path(environ)])}
    if not layout.installed:
        changes["VIRTUAL_ENV"] = str(layout.prefix)
    if layout.ros is None:
        bundled = [folder for site in layout.site_packages() for folder in sorted(site.glob("ros_*.libs"))]
        wheel_paths = {
            "AMENT_PREFIX_PATH": [layout.prefix],
            "CMAKE_PREFIX_PATH": [layout.prefix],
            "LD_LIBRARY_PATH": [layout.prefix / "lib", *bundled],
        }
        for name, workspace_entries in wheel_paths.items():
            changes[name] = _join([*workspace_entries, *_inherited(layout, environ, name)])
        # With the library path set here, the wheels need not restart each Python process to set it.
        changes["_ROS_WHEELS_BOOTSTRAP_COMPLETE"] = "1"
    return changes


def _inherited(layout: WorkspaceLayout, environ: Mapping[str, str], name: str) -> list[Path]:
    """The user's entries of a search path, without relative ones, or the root, whose launch/ would shadow ROS's."""
    entries = map(Path, environ.get(name, "").split(os.pathsep))
    return [entry for entry in entries if entry.is_absolute() and entry != layout.root]


def _join(entries: Iterable[str | Path]) -> str:
    return os.pathsep.join(dict.fromkeys(map(str, entries)))
