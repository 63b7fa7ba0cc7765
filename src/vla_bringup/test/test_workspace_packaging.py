import os
import re
import subprocess
import sys
import tomllib
import zipfile
from dataclasses import replace
from importlib.metadata import PathDistribution, entry_points
from pathlib import Path
from xml.etree import ElementTree

import pytest
from ament_index_python import get_package_prefix, get_package_share_path

from vla_bringup.workspace.layout import WorkspaceLayout, locate_workspace
from vla_bringup.workspace.pinned_packages import all_pins

ROOT = Path(__file__).resolve().parents[3]
PYTHON_PACKAGES = sorted(setup.parent.name for setup in ROOT.glob("src/*/setup.py"))
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def files_under(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in files}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """The wheel, unpacked."""
    pytest.importorskip("hatchling", reason="run ./vla setup test")
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "unpacked")
    return folder / "unpacked"


def test_the_wheel_holds_every_file_of_every_package(wheel):
    for name in PYTHON_PACKAGES:
        assert files_under(ROOT / "src" / name / name) <= files_under(wheel / name)
    for folder in ("config", "launch", "requirements", "src/control_msgs", "src/tf2_msgs", "src/vla_interfaces"):
        assert files_under(ROOT / folder) == files_under(wheel / "vla_bringup/carried" / folder)


def test_the_wheel_and_the_workspace_register_the_same_plug_ins(wheel):
    shipped = PathDistribution(next(wheel.glob("*.dist-info"))).entry_points
    for group in ("vla.robots", "vla.suites", "vla.policies", "vla.planners", "vla.verifiers"):
        built = {(point.name, point.value) for point in entry_points(group=group)}
        assert set() < {(point.name, point.value) for point in shipped.select(group=group)} <= built


def test_launch_ros_can_find_every_node_executable(wheel):
    shipped = PathDistribution(next(wheel.glob("*.dist-info"))).entry_points
    nodes = [(name, node.name) for name in PYTHON_PACKAGES for node in shipped.select(group=f"vla.executables.{name}")]
    assert ("vla_ros", "robot") in nodes
    for package, executable in nodes:
        assert os.access(Path(get_package_prefix(package), "lib", package, executable), os.X_OK)


@pytest.mark.parametrize("folder", ["config", "launch"])
def test_the_share_folder_holds_the_roots_files(folder):
    assert files_under(get_package_share_path("vla_bringup") / folder) == files_under(ROOT / folder) != set()


def test_ros2_launch_finds_the_launch_files_without_following_links_to_folders():
    found = {name for _, _, names in os.walk(get_package_share_path("vla_bringup")) for name in names}
    assert set() < {path.name for path in ROOT.glob("launch/*.launch.py")} <= found


def test_every_requirement_is_pinned_to_one_version():
    """Of the workspace's own environment. The isolated ones are resolved on set-up."""
    pins = {pin for file in ROOT.glob("requirements/*.in") for pin in file.with_suffix(".txt").read_text().split()}
    assert [pin for pin in pins if not re.fullmatch(r"[a-z0-9-]+==[\w.]+", pin)] == []
    assert len({pin.partition("==")[0] for pin in pins}) == len(pins) > 0


def test_a_sourced_jazzy_keeps_its_numpy_and_the_wheels_keep_theirs(tmp_path):
    wheels = WorkspaceLayout(ROOT, tmp_path, installed=False, ros=None)
    for jazzy in (replace(wheels, ros=tmp_path), locate_workspace({"VLA_LIKE_JAZZY": "1"})):
        assert all_pins(jazzy)["numpy"] == "numpy==1.26.4" != all_pins(wheels)["numpy"]
        assert all_pins(jazzy).keys() == all_pins(wheels).keys() and jazzy.state != locate_workspace({}).state


def test_the_import_rules_cover_every_package():
    rules = PROJECT["tool"]["importlinter"]
    assert rules["root_packages"] == PYTHON_PACKAGES
    assert sorted(re.findall(r"\w+", " ".join(rules["contracts"][0]["layers"]))) == PYTHON_PACKAGES


@pytest.mark.parametrize("name", PYTHON_PACKAGES)
def test_a_manifest_has_the_projects_version(name):
    assert ElementTree.parse(ROOT / "src" / name / "package.xml").findtext("version") == PROJECT["project"]["version"]
