"""Isolated Python environments, for parts whose versions clash with the core's. Each is resolved for this machine."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from vla_bringup.workspace.environment import build_environment
from vla_bringup.workspace.layout import WorkspaceLayout
from vla_bringup.workspace.pinned_packages import INDEX_ADVICE, base_python
from vla_bringup.workspace.setup_steps import StepContext

LEROBOT_PYTHON = "3.12"
CONDA_NAMES = {"torch": "pytorch", "torchcodec": "torchcodec", "torchvision": "torchvision"}


def create_with_pip(part: str, layout: WorkspaceLayout, context: StepContext, environ: Mapping[str, str]) -> None:
    """pip resolves these: what torch needs depends on the build that the user's pip settings find."""
    build_env = build_environment(layout, environ)
    folder = layout.isolated_env(part)
    context.run([base_python(layout), "-I", "-m", "venv", "--clear", folder], build_env, "python -m venv failed.")
    command: list[str | Path] = [folder / "bin" / "python", "-I", "-m", "pip", "install", "--no-compile"]
    command += ["-r", layout.pins(part)]
    if part == "models":
        command += _core_pins(layout, "msgpack", "numpy", "pillow")
    context.run(command, build_env, f"Installing the {part} packages failed. {INDEX_ADVICE}")


def create_with_python_312(
    part: str, layout: WorkspaceLayout, context: StepContext, environ: Mapping[str, str]
) -> None:
    """Without a GPU, conda-forge's builds of torch save several gigabytes of CUDA."""
    build_env = build_environment(layout, environ)
    folder = layout.isolated_env(part)
    shutil.rmtree(folder)
    micromamba = shutil.which("micromamba", path=build_env["PATH"])
    has_gpu = shutil.which("nvidia-smi", path=build_env["PATH"])
    if micromamba and not has_gpu:
        pins = (pin.split("==") for pin in layout.pins(part).read_text().split())
        builds = [f"{CONDA_NAMES[name]}={version}=cpu*" for name, version in pins if name in CONDA_NAMES]
        builds += _core_pins(layout, "numpy")
        command: list[str | Path] = [micromamba, "create", "--yes", "--quiet", "--prefix", folder]
        command += ["--override-channels", "--channel", "conda-forge", f"python={LEROBOT_PYTHON}", *builds]
        context.run(
            command, build_env, "micromamba could not install torch. Check the network and the free disk space."
        )
    else:
        build_env["PYENV_VERSION"] = LEROBOT_PYTHON  # or else pyenv's `python3.12` refuses to run
        advice = f"LeRobot needs Python {LEROBOT_PYTHON}, which is not installed and could not be downloaded."
        context.run([*_uv(layout), "venv", "--no-project", "--python", LEROBOT_PYTHON, folder], build_env, advice)
    _install(layout, part, context, build_env, _core_pins(layout, "msgpack", "numpy"))


def create_with_uv(part: str, layout: WorkspaceLayout, context: StepContext, environ: Mapping[str, str]) -> None:
    build_env = build_environment(layout, environ)
    shutil.rmtree(layout.isolated_env(part))
    command = [*_uv(layout), "venv", "--no-project", "--python", base_python(layout)]
    context.run([*command, layout.isolated_env(part)], build_env, "uv venv failed.")
    _install(layout, part, context, build_env, [])


def _install(
    layout: WorkspaceLayout, part: str, context: StepContext, build_env: Mapping[str, str], extra_pins: list[str]
) -> None:
    command = [
        *_uv(layout),
        "pip",
        "install",
        "--system-certs",
        "--python",
        layout.isolated_env(part) / "bin" / "python",
    ]
    command += ["--requirements", layout.pins(part), *extra_pins]
    context.run(command, build_env, f"Installing the {part} packages failed. {INDEX_ADVICE}")


def _uv(layout: WorkspaceLayout) -> list[str | Path]:
    return [layout.python, "-m", "uv"]


def _core_pins(layout: WorkspaceLayout, *names: str) -> list[str]:
    return [pin for pin in layout.pins("core").read_text().split() if pin.partition("==")[0] in names]
