"""A user's own packages, such as plug-ins. They are listed, so that an environment that is made anew gets them too."""

import json
import re
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from vla_bringup.workspace.environment import for_tools
from vla_bringup.workspace.layout import WorkspaceLayout
from vla_bringup.workspace.packages import pinned, uv_pip
from vla_bringup.workspace.steps import Attempt, SetupFailed, SetupStep, complete, digest

# What a folder's entry points and dependencies come from. Its code runs from where it lies.
MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
URL_WITH_LOGIN = re.compile(r"https?://[^/]*@")
NAMED = r"([A-Za-z0-9][\w.-]*)\s*(?:$|[\[<>=!~@;])"


def listed(layout: WorkspaceLayout) -> dict[str, str]:
    """Each one's name, and its folder or requirement."""
    try:
        return dict(json.loads(layout.outside.read_text())) if layout.outside.exists() else {}
    except (ValueError, TypeError) as error:
        raise SetupFailed(f"{layout.outside} is damaged: {error}. Delete it, and add your packages again.") from None


def steps(layout: WorkspaceLayout, environ: Mapping[str, str]) -> list[SetupStep]:
    return [_step(layout, environ, name, source) for name, source in listed(layout).items()]


def identify(layout: WorkspaceLayout, given: str) -> tuple[str, str]:
    """The name and the source of a folder, a wheel or a requirement."""
    if URL_WITH_LOGIN.search(given):
        raise SetupFailed("A package's URL is stored and shown, so it may hold no login. Put that in ~/.netrc.")
    if layout.installed:
        raise SetupFailed(f"In an installed vla-stack, use pip: {layout.python} -m pip install {given}")
    path = Path(given).expanduser()
    if path.suffix == ".whl" and path.is_file():
        return _canonical(path.name.partition("-")[0]), str(path.resolve())
    if any((path / manifest).is_file() for manifest in MANIFESTS):
        return _canonical(_name_in(path)), str(path.resolve())
    # A folder that lacks its manifest must not be taken for a stranger's package of that name.
    if not path.exists() and (named := re.match(NAMED, given)) and path.suffix != ".whl":
        return _canonical(named[1]), given
    raise SetupFailed(f"'{given}' is no folder with a pyproject.toml, no wheel, and not NAME==VERSION or 'NAME @ URL'.")


def add(layout: WorkspaceLayout, environ: Mapping[str, str], name: str, source: str) -> None:
    """It is listed only once it has installed, so one that cannot does not block later commands."""
    if name == "vla-stack" or name in pinned(layout):
        raise SetupFailed(f"{name} is a part of the workspace already, in the version that requirements/ pins.")
    step = _step(layout, environ, name, source)
    step.stamp.unlink(missing_ok=True)
    complete([step], layout.state)
    _save(layout, listed(layout) | {name: source})


def remove(layout: WorkspaceLayout, environ: Mapping[str, str], name: str) -> None:
    """Needs no set-up first, which a package that is gone would stop."""
    packages, name = listed(layout), _canonical(name)
    if not packages.pop(name, None):
        raise SetupFailed(f"'{name}' has not been added. These have: {', '.join(packages) or 'none'}.")

    def uninstall(attempt: Attempt) -> None:
        attempt.run([*uv_pip(layout, "uninstall"), name], for_tools(layout, environ), f"Removing {name} failed.")

    if (stamp := _stamp(layout, name)).exists():
        complete([SetupStep(f"removing {name}", stamp, "removed", uninstall)], layout.state)
    _save(layout, packages)


def _step(layout: WorkspaceLayout, environ: Mapping[str, str], name: str, source: str) -> SetupStep:
    manifests = [file for manifest in MANIFESTS if (file := Path(source, manifest)).is_absolute() and file.is_file()]
    install = partial(_install, layout, environ, name, source, bool(manifests))
    return SetupStep(f"installing {name}", _stamp(layout, name), digest(source, *manifests), install)


def _install(
    layout: WorkspaceLayout, environ: Mapping[str, str], name: str, source: str, editable: bool, attempt: Attempt
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        # Scores depend on the pins, so no dependency may move one. A checkout is no distribution that uv could see.
        (pins := Path(scratch, "pins.txt")).write_text("\n".join(pinned(layout).values()))
        (present := Path(scratch, "present.txt")).write_text("vla-stack")
        command = [*uv_pip(layout, "install"), "--constraints", pins, "--excludes", present]
        command += [f"--reinstall-package={name}", *["--editable"] * editable, source]
        advice = f"Installing {source} failed. Mend the error below"
        advice += f", or run `./vla setup --remove {name}`." if name in listed(layout) else " and try again."
        attempt.run(command, for_tools(layout, environ), advice)


def _name_in(folder: Path) -> str:
    import tomllib  # only `--add` needs these
    from configparser import ConfigParser, Error

    project, config = folder / "pyproject.toml", ConfigParser()
    try:
        config.read(folder / "setup.cfg")
        declared = tomllib.loads(project.read_text()).get("project", {}) if project.is_file() else {}
    except (ValueError, Error) as error:
        raise SetupFailed(f"The package in {folder} cannot be read: {error}.") from None
    return str(declared.get("name") or config.get("metadata", "name", fallback=folder.resolve().name))


def _canonical(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name).lower()


def _stamp(layout: WorkspaceLayout, name: str) -> Path:
    return layout.prefix / "outside" / f"{name}.stamp"


def _save(layout: WorkspaceLayout, packages: Mapping[str, str]) -> None:
    draft = layout.outside.with_suffix(".draft")
    draft.write_text(json.dumps(packages, indent=2))
    draft.replace(layout.outside)
