"""Our launch files inside a lab's own, on upstream's `launch`. The nodes' command lines are made, and not run."""

from importlib.util import find_spec

import pytest

from vla_bringup.graphs.live import resolve_live_graph
from vla_core.status import Refused
from vla_ros.runtime.node_process import MANIFEST_VARIABLE

needs_launch = pytest.mark.skipif(not find_spec("launch_ros"), reason="needs ROS 2's launch_ros")
LAB_ARGUMENTS = {"mode": "fast", "model": "robot.urdf", "seed": "9"}


@pytest.fixture
def launched(monkeypatch, tmp_path):
    """Runs a lab's file that includes ours. Gives each node's command line, and the lab's arguments afterwards."""
    from launch import LaunchContext, LaunchDescription, LaunchDescriptionSource
    from launch.actions import DeclareLaunchArgument, ExecuteProcess, IncludeLaunchDescription
    from launch.utilities import perform_substitutions, visit_all_entities_and_collect_futures

    from vla_bringup.launch_description import launch_description

    commands = {}

    def note(node, context):
        commands[node.node_executable] = [perform_substitutions(context, word) for word in node.cmd]

    def run(passed, typed=None, before=(), kind="sim", declared=LAB_ARGUMENTS):
        typed = typed or {}
        ours = LaunchDescriptionSource(launch_description(kind))
        lab = [
            *(DeclareLaunchArgument(name, default_value=value) for name, value in declared.items()),
            *before,
            IncludeLaunchDescription(ours, launch_arguments=passed.items()),
            DeclareLaunchArgument("rviz", default_value="the lab's"),
        ]
        context = LaunchContext(argv=[f"{name}:={value}" for name, value in typed.items()])
        root = IncludeLaunchDescription(LaunchDescriptionSource(LaunchDescription(lab)), launch_arguments=typed.items())
        visit_all_entities_and_collect_futures(root, context)
        return commands, context.launch_configurations

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ExecuteProcess, "execute", note)
    return run


@needs_launch
def test_ours_and_the_including_file_keep_to_their_own_arguments(launched):
    commands, afterwards = launched({"episode": "2"}, typed={"model": "other.urdf", "mode": "slow", "video_fps": "7"})
    assert {"episode:=2", "seed:=0"} <= set(commands["robot"])
    assert {'planner:="rules"', "video_fps:=7.0"} <= set(commands["mission_server"])
    assert (afterwards["model"], afterwards["rviz"]) == ("other.urdf", "the lab's")


@needs_launch
def test_a_passed_name_that_is_nearly_a_setting_is_refused(launched):
    with pytest.raises(Refused, match="Did you mean 'episode'"):
        launched({"epsiode": "2"})


@needs_launch
def test_an_emulator_that_was_not_passed_on_does_not_become_the_real_arm(launched):
    with pytest.raises(Refused, match="Pass it in `launch_arguments`"):
        launched({}, kind="hardware", declared={"robot": "piper_emulated"})


@needs_launch
def test_params_files_come_after_our_own_parameters(launched, tmp_path):
    from launch_ros.actions import SetParametersFromFile

    files = [tmp_path / "set.yaml", tmp_path / "passed.yaml"]
    for file in files:
        file.write_text("/**: {ros__parameters: {seed: 3}}")
    commands, _ = launched({"params_file": str(files[1])}, before=[SetParametersFromFile(str(files[0]))])
    places = [commands["robot"].index(word) for word in ("seed:=0", *map(str, files))]
    assert places == sorted(places)


@pytest.mark.parametrize(("text", "words"), [(None, "There is no params file"), ("seed: 3", "under `ros__parameters`")])
def test_a_params_file_that_ros_cannot_read_is_refused_before_anything_starts(tmp_path, text, words):
    if text:
        (tmp_path / "params.yaml").write_text(text)
    with pytest.raises(Refused, match=words):
        resolve_live_graph("sim", {"params_file": str(tmp_path / "params.yaml"), "out": str(tmp_path / "run")})


def test_a_run_says_that_a_params_file_was_used_and_keeps_none_of_its_values(tmp_path):
    (tmp_path / "params.yaml").write_text("camera: {ros__parameters: {password: hunter2}}")
    graph = resolve_live_graph(
        "sim", {"params_file": str(tmp_path / "params.yaml"), "out": str(tmp_path / "run")}
    ).graph
    (manifest,) = (node.environment[MANIFEST_VARIABLE] for node in graph.nodes if node.name == "recorder")
    assert "a params file set" in manifest and "hunter2" not in manifest
