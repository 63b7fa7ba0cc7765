"""The set-up plan: the steps that make up the core workspace and each optional part."""

import importlib
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from vla_bringup.workspace import (
    colcon_build,
    isolated_envs,
    libero_assets,
    pinned_packages,
    system_packages,
    user_packages,
)
from vla_bringup.workspace.environment import activation_variables
from vla_bringup.workspace.layout import (
    ISOLATED_PYTHON_VARIABLES,
    LIBERO_FOLDER_VARIABLES,
    WorkspaceLayout,
    locate_workspace,
)
from vla_bringup.workspace.setup_steps import (
    SetupFailed,
    SetupStep,
    StepContext,
    fingerprint_of,
    log_progress,
    run_steps,
)

OPTIONAL_PARTS = (
    *LIBERO_FOLDER_VARIABLES,
    "lerobot",
    "maniskill",
    "models",
    "openvla",
    "parquet",
    "piper",
    "ray",
    "test",
)
PINNED_EXTRAS = ("parquet", "piper", "ray")  # parts that only add pinned packages to the core environment


def require(part: str) -> None:
    """Set an optional part up if it is missing, for this process and its children. Raises SetupFailed."""
    layout = locate_workspace(os.environ)
    set_up(layout, os.environ, part)
    os.environ.update(activation_variables(layout, os.environ))
    importlib.invalidate_caches()


def python_of(part: str) -> str:
    """The interpreter of a part's isolated environment: the user's own, or the workspace's, set up on first use."""
    if not os.environ.get(ISOLATED_PYTHON_VARIABLES[part]):
        require(part)
    return os.environ[ISOLATED_PYTHON_VARIABLES[part]]


def set_up(
    layout: WorkspaceLayout, environ: Mapping[str, str], part: str | None = None, assets: Path | None = None
) -> None:
    """Bring the core workspace, and `part` if given, up to date. `assets` is a user's own folder for it."""
    if part is not None and part not in OPTIONAL_PARTS:
        raise SetupFailed(f"There is no optional part {part!r}. Choose from {', '.join(OPTIONAL_PARTS)}.")
    if part == "test" and layout.installed:
        raise SetupFailed("The tests are not part of an installed vla-stack. Run this in a checkout, as ./vla.")
    layout.check_paths()
    folder_parts = _folder_parts(part)
    given = {}
    if assets:
        owner = part if part in LIBERO_FOLDER_VARIABLES else "libero"
        given[owner] = libero_assets.checked_folder(owner, assets, "--assets")
    own = {name for name in folder_parts if name not in given and libero_assets.is_set_by_user(layout, name, environ)}
    if part in LIBERO_FOLDER_VARIABLES:
        # Assets that came with the tests' packages are lost with them when the environment is remade.
        from_tests = layout.libero_link("libero").resolve().is_relative_to(layout.package_target.resolve())
        part = "test" if from_tests else "libero"

    steps = _core_steps(layout, environ)
    if part:
        steps += _part_steps(layout, environ, part)
    run_steps(steps + user_packages.steps(layout, environ), layout.state)

    for name in folder_parts:
        if name in given:
            libero_assets.link_folder(layout, name, given[name])
        elif name not in own and not layout.libero_link(name).is_dir():
            for_tests = _pins_step(layout, environ, "test").done()
            libero_assets.link_folder(layout, name, libero_assets.fetch(layout, name, environ, for_tests))


def _folder_parts(part: str | None) -> list[str]:
    """The folders of LIBERO's files that a part needs."""
    if part == "test":
        return ["libero", "libero_pro", "libero_plus"]
    return list(dict.fromkeys(["libero", part])) if part in LIBERO_FOLDER_VARIABLES else []


def _core_steps(layout: WorkspaceLayout, environ: Mapping[str, str]) -> list[SetupStep]:
    python = pinned_packages.base_python(layout)
    # Environments and builds hold absolute paths, so a moved checkout starts again.
    location = fingerprint_of(str(layout.state), str(python), str(layout.ros))
    core_parts = ["core"] if layout.ros else ["core", "ros"]
    sources = colcon_build.fingerprints(
        layout, fingerprint_of(location, *map(layout.pins, core_parts), *layout.overrides)
    )

    def install_system_packages(context: StepContext) -> None:
        system_packages.install(
            system_packages.missing_packages(python, not layout.installed, environ), context, environ
        )

    steps = [
        SetupStep(
            f"checking system packages (the log is {layout.state / 'setup.log'})",
            layout.state / "system.stamp",
            fingerprint_of(location, *system_packages.libraries(environ)),
            install_system_packages,
        )
    ]
    if not layout.installed:
        create = partial(pinned_packages.create_venv, layout, environ=environ)
        steps.append(SetupStep("making the virtual environment", layout.prefix / "venv.stamp", location, create))
        steps += [_pins_step(layout, environ, part) for part in core_parts]
    build = partial(colcon_build.build, layout, sources, environ=environ)
    return [*steps, SetupStep("building", layout.install / "build.stamp", fingerprint_of(*sources.values()), build)]


def _part_steps(layout: WorkspaceLayout, environ: Mapping[str, str], part: str) -> list[SetupStep]:
    if part in PINNED_EXTRAS:
        return [_pins_step(layout, environ, part)]
    if part in ISOLATED_PYTHON_VARIABLES:
        return [_isolated_env_step(layout, environ, part)]
    if part == "libero":
        return _libero_steps(layout, environ)
    return _test_steps(layout, environ)


def _libero_steps(layout: WorkspaceLayout, environ: Mapping[str, str]) -> list[SetupStep]:
    configure = partial(libero_assets.write_config, layout, environ=environ)
    stamp = layout.libero_config / "config.stamp"
    return [
        _pins_step(layout, environ, "libero"),
        SetupStep("configuring LIBERO", stamp, fingerprint_of(str(layout.state)), configure),
    ]


def _test_steps(layout: WorkspaceLayout, environ: Mapping[str, str]) -> list[SetupStep]:
    return [
        *_libero_steps(layout, environ),
        *(_pins_step(layout, environ, part) for part in (*PINNED_EXTRAS, "test")),
        _browser_step(layout, environ),
        *(_isolated_env_step(layout, environ, part) for part in ("models", "lerobot", "peers")),
    ]


def _browser_step(layout: WorkspaceLayout, environ: Mapping[str, str]) -> SetupStep:
    def install_browser(context: StepContext) -> None:
        try:
            system_packages.install([] if system_packages.find_browser(environ) else ["chromium"], context, environ)
        except SetupFailed as failure:
            log_progress(f"  the browser's tests will be skipped. {failure}")

    return SetupStep("checking for a browser", layout.state / "browser.stamp", "chromium", install_browser)


def _isolated_env_step(layout: WorkspaceLayout, environ: Mapping[str, str], part: str) -> SetupStep:
    create = {
        "models": isolated_envs.create_with_pip,
        "maniskill": isolated_envs.create_with_pip,
        "lerobot": isolated_envs.create_with_python_312,
    }.get(part, isolated_envs.create_with_uv)
    return SetupStep(
        f"installing the {part} environment",
        layout.isolated_env(part) / f"{part}.stamp",
        fingerprint_of(str(layout.state), layout.pins(part)),
        partial(create, part, layout, environ=environ),
    )


def _pins_step(layout: WorkspaceLayout, environ: Mapping[str, str], part: str) -> SetupStep:
    install = partial(pinned_packages.install_pins, layout, part, environ=environ)
    pins = fingerprint_of(layout.pins(part), *layout.overrides)
    return SetupStep(f"installing the {part} packages", layout.package_target / f"{part}.stamp", pins, install)
