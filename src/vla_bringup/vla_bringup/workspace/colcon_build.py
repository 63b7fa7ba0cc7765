"""The incremental colcon build: only packages whose manifests or interfaces changed are built again."""

import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from vla_bringup.workspace.environment import SEARCH_PATHS, build_environment, overlay_file
from vla_bringup.workspace.layout import WorkspaceLayout
from vla_bringup.workspace.pinned_packages import patch_cmake_exports
from vla_bringup.workspace.setup_steps import StepContext, fingerprint_of, log_progress, stamp_matches

# Python code is absent on purpose: the symlink install runs it from the source folder.
BUILD_INPUTS = ("package.xml", "setup.py", "setup.cfg", "CMakeLists.txt", "msg/*.msg", "srv/*.srv", "action/*.action")


def fingerprints(layout: WorkspaceLayout, underlay: str) -> dict[str, str]:
    """By package, a fingerprint of what its build depends on."""
    result = {}
    for manifest in sorted(layout.root.glob("src/*/package.xml")):
        folder = manifest.parent
        files = [path for pattern in BUILD_INPUTS for path in sorted(folder.glob(pattern))]
        launch_files = _launch_files(layout) if folder.name == "vla_bringup" else []
        # A stand-in such as control_msgs must give way once ROS's own is installed, or it would hide that one.
        ros_own = [str(path) for path in layout.ros.glob(f"share/{folder.name}")] if layout.ros else []
        result[folder.name] = fingerprint_of(underlay, *files, *launch_files, *ros_own)
    return result


def colcon(layout: WorkspaceLayout, verb: str) -> list[str | Path]:
    """A colcon command that stays out of the build/, install/ and log/ of a plain `colcon build`."""
    return [
        *(layout.python, "-P", "-m", "colcon", "--log-base", layout.state / "log", verb),
        *("--base-paths", layout.root / "src", "--metas", layout.root / "colcon.meta"),
        *("--build-base", layout.build, "--install-base", layout.install),
    ]


def build(
    layout: WorkspaceLayout, packages: Mapping[str, str], context: StepContext, environ: Mapping[str, str]
) -> None:
    stale = [name for name, fingerprint in packages.items() if not stamp_matches(_stamp(layout, name), fingerprint)]
    _remove_outdated_builds(layout, packages, stale)
    if layout.installed:  # pip put the ROS wheels there, unpatched
        patch_cmake_exports(layout.prefix)
    # The user's colcon defaults (a merged install, say) are meant for their own builds.
    build_env = build_environment(layout, environ) | {"COLCON_DEFAULTS_FILE": os.devnull}
    pip_installed = [name for name in packages if layout.installed and _is_python(layout, name)]
    if to_build := [name for name in stale if name not in pip_installed]:
        log_progress(f"  {' '.join(to_build)}")
        command = [*colcon(layout, "build"), "--symlink-install", "--packages-select", *to_build]
        if pip_installed:
            command += ["--packages-ignore", *pip_installed]
        command += ["--cmake-args", f"-DPython3_EXECUTABLE={layout.python}", "--no-warn-unused-cli"]
        context.run(command, build_env, "colcon could not build the workspace. Mend the error below and try again.")
    overlay = _read_overlay(layout, build_env)
    for name in pip_installed:
        _register_with_ament(layout, name)
        overlay["AMENT_PREFIX_PATH"].append(str(layout.install / name))
    if "vla_bringup" in stale:
        _link_shared_folders(layout)
    layout.package_target.mkdir(exist_ok=True)
    _write_overlay(layout, overlay)
    for name in stale:
        _stamp(layout, name).write_text(packages[name])


def _remove_outdated_builds(layout: WorkspaceLayout, packages: Mapping[str, str], stale: list[str]) -> None:
    """A package is built from scratch, so that neither a deleted message nor a half-written object file survives."""
    for folder in [*layout.build.glob("*/"), *layout.install.glob("*/")]:
        if folder.is_dir() and (folder.name in stale or folder.name not in packages):
            _stamp(layout, folder.name).unlink(missing_ok=True)
            shutil.rmtree(folder)


def _write_overlay(layout: WorkspaceLayout, overlay: dict[str, list[str]]) -> None:
    draft = overlay_file(layout).with_suffix(".draft")
    draft.write_text(json.dumps(overlay, indent=2))
    draft.replace(overlay_file(layout))


def _stamp(layout: WorkspaceLayout, package: str) -> Path:
    return layout.install / package / "built.stamp"


def _is_python(layout: WorkspaceLayout, package: str) -> bool:
    return not (layout.root / "src" / package / "CMakeLists.txt").exists()


def _read_overlay(layout: WorkspaceLayout, build_env: Mapping[str, str]) -> dict[str, list[str]]:
    script = '. ./local_setup.sh && printf "%s\\n" ' + " ".join(f'"${name}"' for name in SEARCH_PATHS)
    without_search_paths = {name: value for name, value in build_env.items() if name not in SEARCH_PATHS}
    lines = subprocess.check_output(
        ["sh", "-c", script], env=without_search_paths, cwd=layout.install, text=True
    ).splitlines()
    return {name: list(filter(None, line.split(os.pathsep))) for name, line in zip(SEARCH_PATHS, lines, strict=True)}


def _link_shared_folders(layout: WorkspaceLayout) -> None:
    config = layout.bringup_share / "config"
    launch = layout.bringup_share / "launch"
    for folder in (config, launch):
        shutil.rmtree(folder, ignore_errors=True)
    # colcon links file by file; a link to the whole folder shows a new file without a rebuild.
    config.symlink_to(layout.root / "config")
    # `ros2 launch` does not search a linked folder.
    for name in _launch_files(layout):
        (launch / name).parent.mkdir(parents=True, exist_ok=True)
        (launch / name).symlink_to(layout.root / "launch" / name)


def _launch_files(layout: WorkspaceLayout) -> list[str]:
    folder = layout.root / "launch"
    return sorted(
        str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"
    )


def _register_with_ament(layout: WorkspaceLayout, package: str) -> None:
    """Give a package that pip installed what ROS looks for: a marker, a manifest and its executables."""
    from importlib.metadata import entry_points  # slow to import, and only a first use needs it

    prefix = layout.install / package
    files = {
        prefix / "share/ament_index/resource_index/packages" / package: "",
        prefix / "share" / package / "package.xml": (layout.root / "src" / package / "package.xml").read_text(),
    }
    for node in entry_points(group=f"vla.executables.{package}"):
        script = f"#!{layout.python}\nfrom {node.module} import {node.attr}\nraise SystemExit({node.attr}())\n"
        files[prefix / "lib" / package / node.name] = script
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755 if text.startswith("#!") else 0o644)
