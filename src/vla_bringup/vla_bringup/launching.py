"""Turns the graph's description into actions for `ros2 launch`."""

from difflib import get_close_matches
from typing import Any

from ament_index_python import get_packages_with_prefixes
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch_ros.actions import Node

from vla_bringup.graphs.live import DEFAULTS, SETTINGS, live
from vla_bringup.share import config
from vla_core.graph import NodeSpec
from vla_core.terminal import sanitized
from vla_ros.runtime.restarts import RestartPolicy
from vla_ros.runtime.shared_memory import reclaim
from vla_ros.runtime.supervisor import NODE_ENVIRONMENT


def description(kind: str) -> LaunchDescription:
    """`kind` is sim, hardware or eqa."""
    defaults = SETTINGS[kind].parse(DEFAULTS.get(kind, {})).model_dump()
    arguments = [
        DeclareLaunchArgument(
            name, default_value="" if defaults[name] is None else str(defaults[name]), description=field.description
        )
        for name, field in SETTINGS[kind].model_fields.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_actions, args=[kind])])


def _actions(context: LaunchContext, kind: str) -> list[Any]:
    # A misspelt argument is refused, but a launch file that includes this one may have others of its own.
    typed = [
        argument.split(":=")[0]
        for argument in context.argv
        if get_close_matches(argument.split(":=")[0], SETTINGS[kind].model_fields, cutoff=0.8)
    ]
    given = context.launch_configurations
    started = live(kind, {name: given[name] for name in (*SETTINGS[kind].model_fields, *typed)})
    graph = started.graph
    common = {
        "namespace": graph.namespace or None,
        "remappings": graph.remappings,
        "additional_env": {**NODE_ENVIRONMENT, **graph.environment},
        "output": "screen",
    }
    succession = RestartPolicy() if graph.restarts else None

    def action(node: NodeSpec, inherited: dict[str, str]) -> Node:
        def ended(event: ProcessExited, context: LaunchContext) -> Node | Shutdown | None:
            reclaim()
            if context.is_shutdown:
                return None
            environment = succession.after(node.executable, event.returncode) if succession else None
            return action(node, environment) if environment else Shutdown()

        own = common | {"additional_env": {**NODE_ENVIRONMENT, **graph.environment, **inherited}}
        parameters = [dict(node.parameters)]
        return Node(package=node.package, executable=node.executable, parameters=parameters, on_exit=ended, **own)

    actions = [action(node, succession.environment if succession else {}) for node in graph.nodes]
    if started.urdf and "robot_state_publisher" in get_packages_with_prefixes():
        parameters = {"robot_description": started.urdf, "use_sim_time": True}
        actions.append(
            Node(package="robot_state_publisher", executable="robot_state_publisher", parameters=[parameters], **common)
        )
    if started.rviz:
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                arguments=["-d", str(config("rviz", f"{kind}.rviz"))],
                parameters=[{"use_sim_time": started.sim_time}],
                **common,
            )
        )
    return [*actions, *(LogInfo(msg=sanitized(note)) for note in started.notes)]
