"""Turns the graph's description into actions for `ros2 launch`."""

from difflib import get_close_matches
from typing import Any

from ament_index_python import get_packages_with_prefixes
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from vla_bringup.hardware import REAL
from vla_bringup.settings import SimSettings
from vla_bringup.sim import Sim
from vla_description import desk
from vla_description.urdf import piper_urdf
from vla_ros.supervisor import NODE_ENVIRONMENT


def description(kind: str) -> LaunchDescription:
    """`kind` is sim or hardware."""
    defaults = SimSettings.parse({"robot": REAL if kind == "hardware" else ""}).model_dump()
    arguments = [
        DeclareLaunchArgument(
            name, default_value="" if defaults[name] is None else str(defaults[name]), description=field.description
        )
        for name, field in SimSettings.model_fields.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_actions, args=[kind])])


def _actions(context: LaunchContext, kind: str) -> list[Any]:
    # A misspelt argument is refused, but a launch file that includes this one may have others of its own.
    typed = [
        argument.split(":=")[0]
        for argument in context.argv
        if get_close_matches(argument.split(":=")[0], SimSettings.model_fields, cutoff=0.8)
    ]
    given = context.launch_configurations
    sim = Sim.resolve(SimSettings.parse({name: given[name] for name in (*SimSettings.model_fields, *typed)}))
    sim.require_kind(kind)
    graph = sim.live_graph()
    common = {
        "namespace": graph.namespace or None,
        "remappings": graph.remappings,
        "additional_env": {**NODE_ENVIRONMENT, **graph.environment},
        "output": "screen",
    }
    # With a node gone the rest cannot run a mission, so they end too.
    actions = [
        Node(
            package=node.package,
            executable=node.executable,
            parameters=[dict(node.parameters)],
            on_exit=Shutdown(),
            **common,
        )
        for node in graph.nodes
    ]
    if sim.suite.robot == "desk" and "robot_state_publisher" in get_packages_with_prefixes():
        parameters = {"robot_description": piper_urdf(() if sim.hardware else desk.FURNITURE), "use_sim_time": True}
        actions.append(
            Node(package="robot_state_publisher", executable="robot_state_publisher", parameters=[parameters], **common)
        )
    if sim.settings.rviz:
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                arguments=["-f", "world"],
                parameters=[{"use_sim_time": True}],
                **common,
            )
        )
    actions += [LogInfo(msg=note) for note in sim.notes]
    if sim.settings.record:
        actions.append(LogInfo(msg=f"Missions are recorded in {sim.run.path}; `vla score` on it writes the report."))
    return actions
