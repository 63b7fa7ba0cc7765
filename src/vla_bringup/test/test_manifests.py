"""Each package.xml against its package's imports. The keys are those of ros/rosdistro for Jazzy on Ubuntu 24.04."""

import ast
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).resolve().parents[3]
PACKAGES = sorted(setup.parent for setup in ROOT.glob("src/*/setup.py"))
WORKSPACE = {manifest.parent.name for manifest in ROOT.glob("src/*/package.xml")}
WITH_PIP = "$VLA_ROSDEP_PIP == 1"  # rosdep would otherwise install torch and NumPy 2 over the system's packages

ROS = """action_msgs ament_index_python builtin_interfaces diagnostic_msgs geometry_msgs launch launch_ros moveit_msgs
nav_msgs rcl_interfaces rclpy rosgraph_msgs sensor_msgs shape_msgs std_msgs std_srvs trajectory_msgs
visualization_msgs"""
APT = "can jinja2 msgpack numba numpy psutil pydantic pytest scipy tqdm transforms3d uvicorn websockets yaml"
PIP = "gymnasium huggingface_hub mcp mujoco openai pyrealsense2 rosbags transformers"
KEYS = {
    **{name: name for name in (*ROS.split(), *WORKSPACE)},
    **{name: f"python3-{name}" for name in APT.split()},
    **{name: f"python3-{name.replace('_', '-')}-pip" for name in PIP.split()},
    "cv2": "python3-opencv",
    "moveit": "moveit_py",
    "OpenGL": "python3-opengl",
    "PIL": "python3-pil",
    "torch": "python3-pytorch-pip",
}
# Needed, though nothing imports them.
RUN = {
    "moveit_planners_ompl",
    "rmw_fastrtps_cpp",
    "robot_state_publisher",
    "ros2launch",
    "rviz2",
    "python3-pytest-xdist",
}
# docs/setup.md says how the modules without a key are installed.
WITHOUT_KEY = (ROOT / "docs" / "setup.md").read_text().partition("| Modules without a key |")[2].partition("\n\n")[0]


def imports(*folders):
    files = [file for folder in folders for file in folder.rglob("*.py")]
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_bytes()))]
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    beside = {file.stem for folder in folders if folder.name == "test" for file in folder.glob("*.py")}
    return {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - beside


def imported_by(package):
    """To run, and to test."""
    tests = [package / "test"]
    if package.name == "vla_bringup":
        tests.append(ROOT / "test")
    return imports(package / package.name) - {package.name}, imports(*tests) - {package.name}


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.name)
def test_a_manifest_declares_what_its_package_imports_by_keys_that_rosdep_knows(package):
    running, testing = imported_by(package)
    assert [name for name in running | testing if name not in KEYS and f"`{name}`" not in WITHOUT_KEY] == []
    manifest = ElementTree.parse(package / "package.xml")
    to_run, to_test = ({each.text for each in manifest.iter(tag)} for tag in ("exec_depend", "test_depend"))
    assert {KEYS[name] for name in running & KEYS.keys()} - to_run == set()
    assert {KEYS[name] for name in testing & KEYS.keys()} - to_run - to_test == set()
    assert (to_run | to_test) - {*KEYS.values(), *RUN} == set()
    for each in (*manifest.iter("exec_depend"), *manifest.iter("test_depend")):
        assert each.get("condition") == (WITH_PIP if each.text.endswith("-pip") else None)
