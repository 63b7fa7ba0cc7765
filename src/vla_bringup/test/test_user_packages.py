"""The example, installed as `vla setup --add` does it, but in a scratch environment that borrows our packages."""

import json
import os
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

from vla_bringup.workspace import SetupFailed, user_packages
from vla_bringup.workspace.layout import WorkspaceLayout
from vla_bringup.workspace.setup_steps import run_steps

ROOT = Path(__file__).resolve().parents[3]
EXAMPLE = ROOT / "examples" / "toybox"
OFFLINE = os.environ | {"UV_OFFLINE": "1", "UV_NO_BUILD_ISOLATION": "1"}


def make_environment(layout):
    venv.create(layout.prefix, clear=True, symlinks=True)
    (layout.site_packages()[0] / "borrowed.pth").write_text(sysconfig.get_path("purelib"))


def run(layout, *words):
    command, environ = [layout.python, *map(str, words)], os.environ | {"PYTEST_ADDOPTS": ""}  # colcon sets it
    result = subprocess.run(command, cwd=layout.state, env=environ, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def robots(layout):
    return run(layout, "-c", "from vla_core import plugins; print(*plugins.names('robot'))").split()


@pytest.fixture
def layout(tmp_path):
    layout = WorkspaceLayout(ROOT, tmp_path / "state" / "wheels", installed=False, ros=None)
    make_environment(layout)
    return layout


@pytest.fixture
def package(tmp_path):
    return Path(shutil.copytree(EXAMPLE, tmp_path / "toybox", ignore=shutil.ignore_patterns("*.egg-info")))


def add(layout, given):
    user_packages.add(layout, OFFLINE, *user_packages.identify(layout, str(given)))


def test_the_example_is_under_100_lines_with_its_manifest_and_its_tests():
    files = [EXAMPLE / "pyproject.toml", *EXAMPLE.rglob("*.py")]
    assert sum(len(file.read_text().splitlines()) for file in files) < 100


def test_the_example_passes_both_conformance_suites_and_its_policy_solves_its_task(layout, package):
    add(layout, package)
    assert "15 passed in" in run(layout, "-m", "pytest", "-q", package)
    run(
        layout,
        "-m",
        "vla_bringup.cli",
        *["eval", "toybox", "--policy", "lifter", "--episodes", "2", "--workers", "1", "--out", "run"],
    )
    summary, manifest = (json.loads((layout.state / "run" / name).read_text()) for name in ("summary.json", "run.json"))
    assert (summary["successes"], summary["errors"]) == (2, 0)
    assert manifest["versions"]["vla-toybox"] == "1.0.0" and manifest["authors"]["actions"] == "the plug-in lifter"


def test_a_package_follows_its_manifest_into_a_new_environment_until_it_is_removed(layout, package):
    manifest = package / "pyproject.toml"
    manifest.write_text(manifest.read_text().replace("[project]", '[project]\ndependencies = ["vla-stack"]'))
    add(layout, package)
    assert all(step.done() for step in user_packages.steps(layout, OFFLINE))
    manifest.write_text(manifest.read_text().replace('toybox = "toybox:Toybox"', 'renamed = "toybox:Toybox"'))
    assert not any(step.done() for step in user_packages.steps(layout, OFFLINE))
    make_environment(layout)
    run_steps(user_packages.steps(layout, OFFLINE), layout.state)
    assert "renamed" in robots(layout)
    shutil.rmtree(package)
    with pytest.raises(SetupFailed, match="--remove vla-toybox"):
        run_steps(user_packages.steps(layout, OFFLINE), layout.state)
    user_packages.remove(layout, OFFLINE, "vla_toybox")
    assert "renamed" not in robots(layout) and not user_packages.steps(layout, OFFLINE)


def test_a_package_that_would_move_a_pin_is_refused_and_blocks_no_later_command(layout, package):
    manifest = package / "pyproject.toml"
    manifest.write_text(manifest.read_text().replace("[project]", '[project]\ndependencies = ["mujoco>=4"]'))
    with pytest.raises(SetupFailed, match=r"mujoco==3\.3\.7"):
        add(layout, package)
    assert not user_packages.steps(layout, OFFLINE)


@pytest.mark.parametrize(
    ("given", "message"),
    [("empty", "no folder with a pyproject"), ("./absent", "no folder"), ("NumPy==1.0", "part of the workspace")],
)
def test_what_is_no_package_of_the_users_is_refused(layout, tmp_path, monkeypatch, given, message):
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SetupFailed, match=message):
        add(layout, given)
