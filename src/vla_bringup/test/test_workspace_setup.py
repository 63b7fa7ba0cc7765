import json
import os
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from vla_bringup.command_summaries import SUMMARIES
from vla_bringup.workspace import SetupFailed, colcon_build, libero_assets, pinned_packages, system_packages
from vla_bringup.workspace.environment import SEARCH_PATHS, activated_environment, build_environment, overlay_file
from vla_bringup.workspace.layout import WorkspaceLayout, locate_workspace, sourced_ros
from vla_bringup.workspace.setup_plan import set_up
from vla_bringup.workspace.setup_steps import StepContext

ROOT = Path(__file__).resolve().parents[3]


def write(path, text="", mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return path


@pytest.fixture
def layout(tmp_path):
    layout = WorkspaceLayout(tmp_path / "root", tmp_path / "root/.vla/wheels", installed=False, ros=None)
    (layout.prefix / "lib/python3.11/site-packages").mkdir(parents=True)
    write(overlay_file(layout), json.dumps({name: [str(layout.install / "ours")] for name in SEARCH_PATHS}))
    return layout


@pytest.fixture
def context(tmp_path):
    with (tmp_path / "lock").open("w") as lock:
        yield StepContext(tmp_path / "log", lock, resumed=False)


def bare_checkout(folder):
    shutil.copytree(ROOT / "src/vla_bringup/vla_bringup", folder / "src/vla_bringup/vla_bringup")
    shutil.copytree(ROOT / "requirements", folder / "requirements")
    return shutil.copy(ROOT / "vla", folder)


@pytest.mark.parametrize("words", [[], ["--help"]])
def test_help_lists_every_command_without_setting_up(tmp_path, words):
    write(tmp_path / "stray/argparse.py", "raise SystemExit('a stray module was imported')")
    environ = os.environ | {"PYTHONPATH": str(tmp_path / "stray")}
    text = subprocess.check_output([bare_checkout(tmp_path), *words], env=environ, cwd=tmp_path / "stray", text=True)
    assert {line.split()[0] for line in text.splitlines() if line.startswith("    ")} >= SUMMARIES.keys()
    assert not (tmp_path / ".vla").exists()


@pytest.mark.parametrize(
    ("folder", "words", "message"),
    [
        ("plain", ["dmeo"], "invalid choice: 'dmeo'"),
        ("plain", ["setup", "everything"], "invalid choice: 'everything'"),
        ("plain", ["setup", "libero", "--assets", "nowhere"], "nowhere (--assets) is not a folder"),
        ("plain", ["setup", "libero", "--assets", "."], "lacks articulated_objects"),
        ("with space", ["demo"], "contains ' '. Move the checkout"),
    ],
)
def test_bad_input_is_refused_before_any_set_up(tmp_path, folder, words, message):
    result = subprocess.run([bare_checkout(tmp_path / folder), *words], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 2
    assert message in result.stderr
    assert not (tmp_path / folder / ".vla").exists()


def test_the_shell_lines_activate_the_workspace_from_any_folder(tmp_path):
    code = "import rclpy, tf2_msgs.msg, vla_interfaces.action, vla_core; print(vla_core.__file__)"
    found = subprocess.check_output(
        ["sh", "-c", f'eval "$("$0" env)" && python -c "{code}"', ROOT / "vla"], cwd=tmp_path, text=True
    )
    assert Path(found.strip()).resolve() == ROOT / "src/vla_core/vla_core/__init__.py"


def test_the_shell_lines_put_a_shell_with_another_rmw_on_the_graphs():
    code = "import rclpy.utilities as ros; print(ros.get_rmw_implementation_identifier())"
    script = f'export RMW_IMPLEMENTATION=rmw_zenoh_cpp && eval "$("$0" env)" && python -P -c "{code}"'
    assert subprocess.check_output(["sh", "-c", script, ROOT / "vla"], text=True).strip() == "rmw_fastrtps_cpp"


def test_activating_twice_changes_nothing(layout):
    once = activated_environment(layout, {"PATH": "/usr/bin", "PYTHONPATH": "/theirs", "LD_LIBRARY_PATH": "/cuda"})
    assert activated_environment(layout, once) == once


def test_a_users_python_path_comes_last_and_never_names_the_root_or_the_working_directory(layout):
    environ = activated_environment(layout, {"PYTHONPATH": f":.:{layout.root}:/theirs:", "PYTHONHOME": "/elsewhere"})
    assert environ["PYTHONPATH"].split(":") == [str(layout.install / "ours"), str(*layout.site_packages()), "/theirs"]
    assert "PYTHONHOME" not in environ


def test_a_users_renderer_and_assets_win_over_the_defaults(layout, tmp_path):
    assert "VLA_LIBERO_ASSETS" not in activated_environment(layout, {})
    libero_assets.link_folder(layout, "libero", tmp_path)
    assert activated_environment(layout, {})["MUJOCO_GL"] == "egl"
    assert Path(activated_environment(layout, {})["VLA_LIBERO_ASSETS"]).resolve() == tmp_path
    theirs = {"MUJOCO_GL": "osmesa", "VLA_LIBERO_ASSETS": "/theirs"}
    assert theirs.items() <= activated_environment(layout, theirs).items()


def test_builds_see_the_ros_underneath_but_not_the_last_build(layout):
    shell = activated_environment(layout, {"AMENT_PREFIX_PATH": "/opt/ros/jazzy"})
    assert build_environment(layout, shell)["AMENT_PREFIX_PATH"] == str(layout.prefix)
    assert (
        build_environment(replace(layout, ros=Path("/opt/ros/jazzy")), shell)["AMENT_PREFIX_PATH"] == "/opt/ros/jazzy"
    )


def test_only_a_real_jazzy_counts_as_sourced(tmp_path):
    for prefix in ("wheels", "real"):
        write(tmp_path / prefix / "share/rclpy/package.xml")
    write(tmp_path / "wheels/lib/python3.12/site-packages/ros_wheels_bootstrapper/__init__.py")
    both = f"{tmp_path / 'wheels'}:{tmp_path / 'real'}"
    assert sourced_ros({"ROS_DISTRO": "jazzy", "AMENT_PREFIX_PATH": both}) == tmp_path / "real"
    assert sourced_ros({"ROS_DISTRO": "humble", "AMENT_PREFIX_PATH": both}) is None
    assert sourced_ros({"ROS_DISTRO": "jazzy", "AMENT_PREFIX_PATH": str(tmp_path / "wheels")}) is None


def test_interfaces_and_manifests_trigger_a_rebuild_of_their_package_but_python_code_does_not(layout):
    for name in ("messages", "node"):
        write(layout.root / "src" / name / "package.xml")

    def stale_after(path):
        before = colcon_build.fingerprints(layout, "")
        write(layout.root / "src" / path, "changed")
        return [
            name for name, fingerprint in colcon_build.fingerprints(layout, "").items() if fingerprint != before[name]
        ]

    assert stale_after("node/node/new.py") == []
    assert stale_after("messages/msg/New.msg") == ["messages"]
    assert stale_after("node/setup.cfg") == ["node"]


def test_patching_the_wheels_leaves_the_hard_linked_cache_intact(tmp_path):
    original = 'INTERFACE_INCLUDE_DIRECTORIES "/opt/python/cp311/include;/opt/python/cp311/numpy"\n'
    export = write(tmp_path / "share/std_msgs/cmake/export_std_msgs__rosidl_generator_pyExport.cmake", original)
    (tmp_path / "cached").hardlink_to(export)
    pinned_packages.patch_cmake_exports(tmp_path)
    assert "/opt/python" not in export.read_text()
    assert (tmp_path / "cached").read_text() == original


def test_missing_tools_are_named_as_debian_packages(tmp_path):
    write(tmp_path / "make", mode=0o755)
    assert system_packages.missing_packages(Path(sys.executable), False, {"PATH": str(tmp_path)})[:2] == [
        "g++",
        "cmake",
    ]


@pytest.fixture
def unprivileged(tmp_path, monkeypatch):
    """A PATH with nothing but a shell, and an apt-get and a dpkg that only note their arguments."""
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    for tool in ("apt-get", "dpkg"):
        write(tmp_path / "bin" / tool, f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\n', 0o755)
    (tmp_path / "bin/sh").symlink_to("/bin/sh")
    return {"PATH": str(tmp_path / "bin")}


def test_without_sudo_the_one_command_is_printed_and_nothing_runs(tmp_path, context, unprivileged):
    with pytest.raises(SetupFailed, match=r"\n  sudo apt-get update && sudo apt-get install .* cmake libegl1$"):
        system_packages.install(["cmake", "libegl1"], context, unprivileged)
    assert not (tmp_path / "calls").exists()


def test_with_passwordless_sudo_the_packages_are_installed(tmp_path, context, unprivileged):
    write(tmp_path / "bin/sudo", "#!/bin/sh\nshift; eval '\"$@\"'\n", 0o755)
    system_packages.install(["cmake"], context, unprivileged)
    assert (tmp_path / "calls").read_text().splitlines()[-1] == "install -y --no-install-recommends cmake"


def test_a_hub_that_refuses_names_the_other_ways_to_get_the_assets(tmp_path, context):
    pytest.importorskip("huggingface_hub", reason="run ./vla setup test")

    class Refuse(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(403)

    with HTTPServer(("127.0.0.1", 0), Refuse) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        environ = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path)}
        environ |= {"HF_HUB_OFFLINE": "0", "no_proxy": "127.0.0.1"}
        with pytest.raises(SetupFailed, match=r"(?s)--assets DIR.*\./vla setup test.*403"):
            libero_assets.download_assets(locate_workspace(os.environ), environ, tmp_path / "assets", context)
        hub.shutdown()


def test_an_unknown_part_is_refused_with_the_known_ones(layout):
    with pytest.raises(SetupFailed, match=r"'habitat'.*libero, .*piper, ray, test"):
        set_up(layout, {}, "habitat")
