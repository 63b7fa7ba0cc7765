"""System packages: the programs and libraries that must come from the operating system."""

import json
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from vla_bringup.workspace.setup_steps import SetupFailed, StepContext, log_progress

# Each maps what is looked for to the Debian and Ubuntu package that provides it.
REQUIRED_PROGRAMS = {"c++": "g++", "cmake": "cmake", "make": "make"}
REQUIRED_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libEGL_mesa.so.0": "libegl-mesa0",
    "libGL.so.1": "libgl1",
    "libOpenGL.so.0": "libopengl0",
    "libglib-2.0.so.0": "libglib2.0-0",
}
OSMESA_LIBRARIES = {"libOSMesa.so.8": "libosmesa6"}
MESA_DRIVERS = "libgl1-mesa-dri"  # libegl-mesa0 loads without them, then finds no device to render on

# Runs in the workspace's interpreter, which need not be this one.
_PROBE_SCRIPT = """
import ctypes, importlib.util, json, os, sys, sysconfig
def loads(name):
    try:
        return bool(ctypes.CDLL(name))
    except OSError:
        return False
print(json.dumps({
    "name": "python%d.%d" % sys.version_info[:2],
    "headers": os.path.exists(os.path.join(sysconfig.get_path("include"), "Python.h")),
    "ensurepip": bool(importlib.util.find_spec("ensurepip")),
    "absent": [name for name in sys.argv[1:] if not loads(name)],
}))
"""


def libraries(environ: Mapping[str, str]) -> dict[str, str]:
    return REQUIRED_LIBRARIES | OSMESA_LIBRARIES if environ.get("MUJOCO_GL") == "osmesa" else REQUIRED_LIBRARIES


def find_browser(environ: Mapping[str, str]) -> str | None:
    found = (shutil.which(name, path=environ.get("PATH")) for name in ("chromium", "chromium-browser", "google-chrome"))
    return next(filter(None, found), None)


def missing_packages(python: Path, needs_venv: bool, environ: Mapping[str, str]) -> list[str]:
    wanted = libraries(environ)
    found = json.loads(subprocess.check_output([python, "-IS", "-c", _PROBE_SCRIPT, *wanted], env=environ))
    missing = [
        package for program, package in REQUIRED_PROGRAMS.items() if not shutil.which(program, path=environ.get("PATH"))
    ]
    missing += [wanted[library] for library in found["absent"]]
    if "libegl-mesa0" in missing:
        missing.append(MESA_DRIVERS)
    if not found["headers"]:
        missing.append(f"{found['name']}-dev")
    if needs_venv and not found["ensurepip"]:
        missing.append(f"{found['name']}-venv")
    return missing


def install(packages: Sequence[str], context: StepContext, environ: Mapping[str, str]) -> None:
    """Install with apt if that needs no password. Otherwise say what to run."""
    if not packages:
        return
    names = " ".join(packages)
    if not shutil.which("apt-get", path=environ.get("PATH")):
        raise SetupFailed(f"Install your system's equivalents of these Debian packages, then try again: {names}")
    command = f"apt-get install -y --no-install-recommends {names}"
    manual_advice = f"Run this, then try again:\n  sudo apt-get update && sudo {command}"
    sudo = [] if os.geteuid() == 0 else ["sudo", "-n"]
    if sudo and subprocess.run("sudo -n true", shell=True, env=environ, capture_output=True).returncode:
        raise SetupFailed(f"System packages are missing. {manual_advice}")
    log_progress(f"  installing {names}")
    # One dead source fails `update` although the rest can serve; dpkg refuses to work after an interruption.
    script = f"export DEBIAN_FRONTEND=noninteractive; apt-get update; dpkg --configure -a; {command}"
    context.run([*sudo, "sh", "-c", script], environ, f"apt could not install the system packages. {manual_advice}")
