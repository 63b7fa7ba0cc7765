"""The environments that stand apart from the core's, and whose packages are resolved for this machine."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from vla_bringup.workspace.environment import for_tools
from vla_bringup.workspace.layout import WorkspaceLayout
from vla_bringup.workspace.packages import INDEX_ADVICE, base_python
from vla_bringup.workspace.steps import Attempt

LEROBOT_PYTHON = "3.12"
CONDA_NAMES = {"torch": "pytorch", "torchcodec": "torchcodec", "torchvision": "torchvision"}


def with_pip(part: str, layout: WorkspaceLayout, attempt: Attempt, environ: Mapping[str, str]) -> None:
    """pip resolves these: what torch needs depends on the build that the user's pip settings find."""
    tools, folder = for_tools(layout, environ), layout.apart(part)
    attempt.run([base_python(layout), "-I", "-m", "venv", "--clear", folder], tools, "python -m venv failed.")
    command: list[str | Path] = [folder / "bin" / "python", "-I", "-m", "pip", "install", "--no-compile"]
    command += ["-r", layout.pins(part)]
    command += _as_in_core(layout, "msgpack", "numpy", "pillow") if part == "models" else []
    attempt.run(command, tools, f"Installing the {part} packages failed. {INDEX_ADVICE}")


def with_python_312(part: str, layout: WorkspaceLayout, attempt: Attempt, environ: Mapping[str, str]) -> None:
    """Without a GPU, conda-forge's builds of torch save several gigabytes of CUDA."""
    tools, folder = for_tools(layout, environ), layout.apart(part)
    shutil.rmtree(folder)
    micromamba, gpu = (shutil.which(name, path=tools["PATH"]) for name in ("micromamba", "nvidia-smi"))
    if micromamba and not gpu:
        pins = (pin.split("==") for pin in layout.pins(part).read_text().split())
        builds = [f"{CONDA_NAMES[name]}={version}=cpu*" for name, version in pins if name in CONDA_NAMES]
        builds += _as_in_core(layout, "numpy")
        command: list[str | Path] = [micromamba, "create", "--yes", "--quiet", "--prefix", folder]
        command += ["--override-channels", "--channel", "conda-forge", f"python={LEROBOT_PYTHON}", *builds]
        attempt.run(command, tools, "micromamba could not install torch. Check the network and the free disk space.")
    else:
        tools["PYENV_VERSION"] = LEROBOT_PYTHON  # or else pyenv's `python3.12` only complains
        advice = f"LeRobot needs Python {LEROBOT_PYTHON}, which is not installed and could not be downloaded."
        attempt.run([*_uv(layout), "venv", "--no-project", "--python", LEROBOT_PYTHON, folder], tools, advice)
    _install(layout, part, attempt, tools, _as_in_core(layout, "msgpack", "numpy"))


def with_uv(part: str, layout: WorkspaceLayout, attempt: Attempt, environ: Mapping[str, str]) -> None:
    tools = for_tools(layout, environ)
    shutil.rmtree(layout.apart(part))
    command = [*_uv(layout), "venv", "--no-project", "--python", base_python(layout)]
    attempt.run([*command, layout.apart(part)], tools, "uv venv failed.")
    _install(layout, part, attempt, tools, [])


def _install(layout: WorkspaceLayout, part: str, attempt: Attempt, tools: Mapping[str, str], more: list[str]) -> None:
    command = [*_uv(layout), "pip", "install", "--system-certs", "--python", layout.apart(part) / "bin" / "python"]
    command += ["--requirements", layout.pins(part), *more]
    attempt.run(command, tools, f"Installing the {part} packages failed. {INDEX_ADVICE}")


def _uv(layout: WorkspaceLayout) -> list[str | Path]:
    return [layout.python, "-m", "uv"]


def _as_in_core(layout: WorkspaceLayout, *names: str) -> list[str]:
    return [pin for pin in layout.pins("core").read_text().split() if pin.partition("==")[0] in names]
