"""User packages (`vla setup --add`), such as plug-ins. A list is kept, so that a rebuilt environment gets them too."""

import json
import re
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from vla_bringup.workspace.environment import build_environment
from vla_bringup.workspace.layout import WorkspaceLayout
from vla_bringup.workspace.pinned_packages import all_pins, uv_pip
from vla_bringup.workspace.setup_steps import SetupFailed, SetupStep, StepContext, fingerprint_of, run_steps

# What a folder's entry points and dependencies come from. Its code runs from where it lies.
PROJECT_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
URL_WITH_LOGIN = re.compile(r"https?://[^/]*@")
REQUIREMENT_NAME = r"([A-Za-z0-9][\w.-]*)\s*(?:$|[\[<>=!~@;])"


def read_list(layout: WorkspaceLayout) -> dict[str, str]:
    """By name, each package's source: a folder, a wheel or a requirement."""
    try:
        return dict(json.loads(layout.user_packages_file.read_text())) if layout.user_packages_file.exists() else {}
    except (ValueError, TypeError) as error:
        raise SetupFailed(
            f"{layout.user_packages_file} is damaged: {error}. Delete it, and add your packages again."
        ) from None


def steps(layout: WorkspaceLayout, environ: Mapping[str, str]) -> list[SetupStep]:
    return [_step(layout, environ, name, source) for name, source in read_list(layout).items()]


def identify(layout: WorkspaceLayout, given: str) -> tuple[str, str]:
    """The name and the source of a folder, a wheel or a requirement."""
    if URL_WITH_LOGIN.search(given):
        raise SetupFailed("A package's URL is stored and shown, so it may hold no login. Put that in ~/.netrc.")
    if layout.installed:
        raise SetupFailed(f"In an installed vla-stack, use pip: {layout.python} -m pip install {given}")
    path = Path(given).expanduser()
    if path.suffix == ".whl" and path.is_file():
        return _canonical_name(path.name.partition("-")[0]), str(path.resolve())
    if any((path / manifest).is_file() for manifest in PROJECT_FILES):
        return _canonical_name(_project_name(path)), str(path.resolve())
    # A folder that lacks its manifest must not be taken for a stranger's package of that name.
    requirement = re.match(REQUIREMENT_NAME, given)
    if requirement and not path.exists() and path.suffix != ".whl":
        return _canonical_name(requirement[1]), given
    raise SetupFailed(f"'{given}' is no folder with a pyproject.toml, no wheel, and not NAME==VERSION or 'NAME @ URL'.")


def add(layout: WorkspaceLayout, environ: Mapping[str, str], name: str, source: str) -> None:
    """A package is listed only once it has installed, so that a broken one does not block later commands."""
    if name == "vla-stack" or name in all_pins(layout):
        raise SetupFailed(f"{name} is a part of the workspace already, in the version that requirements/ pins.")
    step = _step(layout, environ, name, source)
    step.stamp.unlink(missing_ok=True)
    run_steps([step], layout.state)
    _write_list(layout, read_list(layout) | {name: source})


def remove(layout: WorkspaceLayout, environ: Mapping[str, str], name: str) -> None:
    """Runs before any other set-up, because a listed package whose source is gone would make that fail."""
    packages = read_list(layout)
    name = _canonical_name(name)
    if not packages.pop(name, None):
        raise SetupFailed(f"'{name}' has not been added. These have: {', '.join(packages) or 'none'}.")

    def uninstall(context: StepContext) -> None:
        context.run(
            [*uv_pip(layout, "uninstall"), name], build_environment(layout, environ), f"Removing {name} failed."
        )

    stamp = _stamp(layout, name)
    if stamp.exists():
        run_steps([SetupStep(f"removing {name}", stamp, "removed", uninstall)], layout.state)
    _write_list(layout, packages)


def _step(layout: WorkspaceLayout, environ: Mapping[str, str], name: str, source: str) -> SetupStep:
    candidates = (Path(source, file_name) for file_name in PROJECT_FILES)
    manifests = [file for file in candidates if file.is_absolute() and file.is_file()]
    install = partial(_install, layout, environ, name, source, bool(manifests))
    return SetupStep(f"installing {name}", _stamp(layout, name), fingerprint_of(source, *manifests), install)


def _install(
    layout: WorkspaceLayout, environ: Mapping[str, str], name: str, source: str, editable: bool, context: StepContext
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        constraints = Path(scratch, "constraints.txt")  # scores depend on the pins, so no dependency may move one
        constraints.write_text("\n".join(all_pins(layout).values()))
        excludes = Path(scratch, "excludes.txt")  # a checkout is not a distribution that uv could find
        excludes.write_text("vla-stack")
        command = [*uv_pip(layout, "install"), "--constraints", constraints, "--excludes", excludes]
        command.append(f"--reinstall-package={name}")
        if editable:
            command.append("--editable")
        command.append(source)
        advice = f"Installing {source} failed. Mend the error below"
        advice += f", or run `./vla setup --remove {name}`." if name in read_list(layout) else " and try again."
        context.run(command, build_environment(layout, environ), advice)


def _project_name(folder: Path) -> str:
    import tomllib  # only `--add` needs these
    from configparser import ConfigParser, Error

    project = folder / "pyproject.toml"
    config = ConfigParser()
    try:
        config.read(folder / "setup.cfg")
        declared = tomllib.loads(project.read_text()).get("project", {}) if project.is_file() else {}
    except (ValueError, Error) as error:
        raise SetupFailed(f"The package in {folder} cannot be read: {error}.") from None
    return str(declared.get("name") or config.get("metadata", "name", fallback=folder.resolve().name))


def _canonical_name(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name).lower()


def _stamp(layout: WorkspaceLayout, name: str) -> Path:
    return layout.prefix / "outside" / f"{name}.stamp"


def _write_list(layout: WorkspaceLayout, packages: Mapping[str, str]) -> None:
    draft = layout.user_packages_file.with_suffix(".draft")
    draft.write_text(json.dumps(packages, indent=2))
    draft.replace(layout.user_packages_file)
