"""Launch descriptions: a live graph as actions for `ros2 launch`."""

from difflib import get_close_matches
from typing import Any

from ament_index_python import get_packages_with_prefixes
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch_ros.actions import Node

from vla_bringup.graphs.live import DEFAULTS_BY_KIND, SETTINGS_BY_KIND, resolve_live_graph
from vla_bringup.share import config_path
from vla_core.config.spelling import MISSPELLING_SIMILARITY
from vla_core.graph import NodeSpec
from vla_core.terminal import sanitized
from vla_ros.runtime.restarts import RestartPolicy
from vla_ros.runtime.shared_memory import reclaim_shared_memory
from vla_ros.runtime.supervisor import NODE_ENVIRONMENT, Graph


def launch_description(kind: str) -> LaunchDescription:
    """`kind` is sim, hardware or eqa. Each of its settings becomes a launch argument."""
    settings_class = SETTINGS_BY_KIND[kind]
    defaults = settings_class.parse(DEFAULTS_BY_KIND.get(kind, {})).model_dump()
    arguments = []
    for name, field in settings_class.model_fields.items():
        default = "" if defaults[name] is None else str(defaults[name])
        arguments.append(DeclareLaunchArgument(name, default_value=default, description=field.description))
    return LaunchDescription([*arguments, OpaqueFunction(function=_actions, args=[kind])])


def _actions(context: LaunchContext, kind: str) -> list[Any]:
    live_graph = resolve_live_graph(kind, _setting_values(context, kind))
    graph = live_graph.graph
    restart_policy = RestartPolicy() if graph.restarts else None
    first_environment = restart_policy.environment if restart_policy else {}
    actions = [_supervised_node(node, graph, restart_policy, first_environment) for node in graph.nodes]
    if live_graph.urdf and "robot_state_publisher" in get_packages_with_prefixes():
        parameters = {"robot_description": live_graph.urdf, "use_sim_time": True}
        actions.append(_node(graph, "robot_state_publisher", "robot_state_publisher", parameters, {}))
    if live_graph.rviz:
        arguments = ["-d", str(config_path("rviz", f"{kind}.rviz"))]
        actions.append(_node(graph, "rviz2", "rviz2", {"use_sim_time": live_graph.sim_time}, {}, arguments=arguments))
    return [*actions, *(LogInfo(msg=sanitized(note)) for note in live_graph.notes)]


def _setting_values(context: LaunchContext, kind: str) -> dict[str, str]:
    """Near misses are included, so that they are refused. Other arguments may belong to an including launch file."""
    known = SETTINGS_BY_KIND[kind].model_fields
    typed = [argument.split(":=")[0] for argument in context.argv]
    near_misses = [name for name in typed if get_close_matches(name, known, cutoff=MISSPELLING_SIMILARITY)]
    return {name: context.launch_configurations[name] for name in (*known, *near_misses)}


def _supervised_node(
    node: NodeSpec, graph: Graph, restart_policy: RestartPolicy | None, environment: dict[str, str]
) -> Node:
    """When it exits, it is restarted if the policy allows that. Otherwise the whole launch shuts down."""

    def on_exit(event: ProcessExited, context: LaunchContext) -> Node | Shutdown | None:
        reclaim_shared_memory()
        if context.is_shutdown:
            return None
        restart_environment = restart_policy.after(node.executable, event.returncode) if restart_policy else None
        if not restart_environment:
            return Shutdown()
        return _supervised_node(node, graph, restart_policy, restart_environment)

    return _node(graph, node.package, node.executable, dict(node.parameters), environment, on_exit=on_exit)


def _node(
    graph: Graph, package: str, executable: str, parameters: dict[str, Any], environment: dict[str, str], **options: Any
) -> Node:
    return Node(
        package=package,
        executable=executable,
        parameters=[parameters],
        namespace=graph.namespace or None,
        remappings=graph.remappings,
        additional_env={**NODE_ENVIRONMENT, **graph.environment, **environment},
        output="screen",
        **options,
    )
