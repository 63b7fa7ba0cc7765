"""The virtual environment and its pinned packages."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from vla_bringup.workspace.environment import build_environment
from vla_bringup.workspace.layout import JAZZY_PYTHON, LIKE_JAZZY_VARIABLE, WorkspaceLayout
from vla_bringup.workspace.setup_steps import SetupFailed, StepContext

INDEX_ADVICE = "Check the network and the free disk space; for a mirror, set PIP_INDEX_URL and UV_DEFAULT_INDEX."


def base_python(layout: WorkspaceLayout) -> Path:
    """The interpreter to make the environment from. A sourced ROS works only with the one it was built for."""
    if layout.like_jazzy:
        return _jazzy_python(layout)
    if layout.ros is None:
        return Path(sys.executable).resolve()
    for rclpy in layout.ros.glob("lib/python3.*/site-packages/rclpy"):
        search = os.pathsep.join([str(layout.ros / "bin"), "/usr/bin", *os.get_exec_path()])
        if python := shutil.which(rclpy.parents[1].name, path=search):
            return Path(python).resolve()
    raise SetupFailed(f"No Python matches the rclpy in {layout.ros}. Use a shell where that ROS is not sourced.")


def _jazzy_python(layout: WorkspaceLayout) -> Path:
    if layout.python.exists():
        return layout.python.resolve()
    if found := shutil.which(f"python{JAZZY_PYTHON}"):
        # It may be a shim, and pyenv's refuses to run unless it is told the version.
        command = [found, "-ISc", "import sys; print(sys.executable)"]
        environ = os.environ | {"PYENV_VERSION": JAZZY_PYTHON}
        executable = subprocess.run(command, env=environ, capture_output=True, text=True).stdout.strip()
        if executable:
            return Path(executable).resolve()
    raise SetupFailed(
        f"{LIKE_JAZZY_VARIABLE} needs python{JAZZY_PYTHON} on the PATH. Install it, or unset that variable."
    )


def all_pins(layout: WorkspaceLayout) -> dict[str, str]:
    """Every pin that this environment has or may get, by its package."""
    files = [file.with_suffix(".txt") for file in sorted(layout.root.glob("requirements/*.in"))] + layout.overrides
    return {pin.partition("==")[0]: pin for file in files for pin in file.read_text().split()}


def uv_pip(layout: WorkspaceLayout, verb: str) -> list[str | Path]:
    return [layout.python, "-m", "uv", "pip", verb, "--system-certs", "--python", layout.python]


def create_venv(layout: WorkspaceLayout, context: StepContext, environ: Mapping[str, str]) -> None:
    # A sourced ROS finds its own dependencies (lark, catkin_pkg) among the system's packages.
    options = ["--system-site-packages"] if layout.ros else []
    python = base_python(layout)
    build_env = build_environment(layout, environ)
    context.run(
        [python, "-I", "-m", "venv", "--clear", *options, layout.prefix], build_env, f"{python} -m venv failed."
    )
    uv = next(pin for pin in layout.pins("core").read_text().split() if pin.startswith("uv=="))
    context.run([layout.python, "-m", "pip", "install", uv], build_env, f"Installing {uv} failed. {INDEX_ADVICE}")
    if not (layout.ros or layout.like_jazzy):
        shortcut = layout.state.parent / "python"
        shortcut.unlink(missing_ok=True)
        shortcut.symlink_to(python)


def install_pins(layout: WorkspaceLayout, part: str, context: StepContext, environ: Mapping[str, str]) -> None:
    """Install exactly the files' pins: they are complete, so nothing is resolved."""
    command = [*uv_pip(layout, "install"), "--no-deps", "--requirements", layout.pins(part)]
    command += [f"--overrides={file}" for file in layout.overrides]
    if layout.installed:
        command += ["--target", layout.package_target]
    if context.resumed:
        # A half-copied package can look installed. uv is left out, so that it always remains to repair the rest.
        names = [pin.partition("==")[0] for pin in layout.pins(part).read_text().split()]
        command += [f"--reinstall-package={name}" for name in names if name != "uv"]
    context.run(command, build_environment(layout, environ), f"Installing the {part} packages failed. {INDEX_ADVICE}")
    if part == "ros":
        patch_cmake_exports(layout.prefix)


def patch_cmake_exports(prefix: Path) -> None:
    """Drop the include folders of the ROS wheels' build host; rosidl adds this machine's by itself."""
    for export in prefix.glob("share/*/cmake/*_generator_pyExport.cmake"):
        text = export.read_text()
        patched = re.sub(r'(INTERFACE_INCLUDE_DIRECTORIES) "/opt/python/[^"]*"', r'\1 ""', text)
        if patched != text:
            # Replaced, not rewritten: the file is a hard link into uv's cache.
            replacement = export.with_suffix(".patched")
            replacement.write_text(patched)
            replacement.replace(export)
