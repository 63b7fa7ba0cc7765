"""Launch descriptions: a live graph as actions for `ros2 launch`."""

from typing import Any

from ament_index_python import get_packages_with_prefixes
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, LogInfo, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch_ros.actions import Node
from rclpy.utilities import get_rmw_implementation_identifier

from vla_bringup.graphs.hardware import EMULATED_PIPER
from vla_bringup.graphs.live import DEFAULTS_BY_KIND, SETTINGS_BY_KIND, resolve_live_graph
from vla_bringup.launch_arguments import own_arguments
from vla_bringup.share import config_path
from vla_core.graph import NodeSpec
from vla_core.status import Refused
from vla_core.terminal import sanitized
from vla_ros.runtime.restarts import RestartPolicy
from vla_ros.runtime.shared_memory import reclaim_shared_memory
from vla_ros.runtime.supervisor import NODE_ENVIRONMENT, Graph, node_arguments


def launch_description(kind: str) -> LaunchDescription:
    """`kind` is sim, hardware or eqa. Each of its settings becomes a launch argument, which no including file sees."""
    fields = SETTINGS_BY_KIND[kind].model_fields
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=fields[name].description)
        for name, default in _defaults(kind).items()
    ]
    return LaunchDescription([GroupAction([*arguments, OpaqueFunction(function=_actions, args=[kind])])])


def _defaults(kind: str) -> dict[str, str]:
    settings = SETTINGS_BY_KIND[kind].parse(DEFAULTS_BY_KIND.get(kind, {}))
    return {name: "" if value is None else str(value) for name, value in settings}


def _actions(context: LaunchContext, kind: str) -> list[Any]:
    defaults = _defaults(kind)
    values = own_arguments(context, defaults)
    scope = dict(context.launch_configurations)
    ignored = [name for name in defaults if name not in values and scope[name] != defaults[name]]
    if "robot" in ignored and scope["robot"] == EMULATED_PIPER:  # the default may be a real arm
        raise Refused(f"The including launch file has robot:={EMULATED_PIPER}. Pass it in `launch_arguments`.")
    live_graph = resolve_live_graph(kind, values)
    graph = live_graph.graph
    if kind == "hardware":
        _require_reachable_stop(graph)
    restart_policy = RestartPolicy() if graph.restarts else None
    first_environment = restart_policy.environment if restart_policy else {}
    actions = [_supervised_node(node, graph, scope, restart_policy, first_environment) for node in graph.nodes]
    if live_graph.urdf and "robot_state_publisher" in get_packages_with_prefixes():
        parameters = {"robot_description": live_graph.urdf, "use_sim_time": True}
        actions.append(_node(graph, "robot_state_publisher", "robot_state_publisher", {}, parameters=[parameters]))
    if live_graph.rviz:
        arguments = ["-d", str(config_path("rviz", f"{kind}.rviz"))]
        clock = {"use_sim_time": live_graph.sim_time}
        actions.append(_node(graph, "rviz2", "rviz2", {}, parameters=[clock], arguments=arguments))
    notes = [f"The including launch file's `{name}` was not passed on, so it is not used here." for name in ignored]
    return [*actions, *(LogInfo(msg=sanitized(note)) for note in (*notes, *live_graph.notes))]


def _require_reachable_stop(graph: Graph) -> None:
    shell_rmw = get_rmw_implementation_identifier()
    if graph.environment.get("RMW_IMPLEMENTATION", shell_rmw) != shell_rmw:
        raise Refused(
            f"This shell has {shell_rmw} and the graph would be on Fast DDS, so `stop` would not reach the arm. "
            'Run `eval "$(./vla env)"` first, or give network:=open to keep your RMW.'
        )


def _supervised_node(
    node: NodeSpec, graph: Graph, scope: dict[str, Any], restart_policy: RestartPolicy | None, inherited: dict[str, str]
) -> Node:
    """When it exits, it is restarted if the policy allows that. Otherwise the whole launch shuts down.

    `scope` is the launch's configuration at the start, with an including file's namespace and parameters.
    """

    def on_exit(event: ProcessExited, context: LaunchContext) -> GroupAction | Shutdown | None:
        reclaim_shared_memory()
        if context.is_shutdown:
            return None
        restart_environment = restart_policy.after(node.name, event.returncode) if restart_policy else None
        if not restart_environment:
            return Shutdown()
        enter_scope = OpaqueFunction(function=lambda restarting: restarting.launch_configurations.update(scope))
        return GroupAction([enter_scope, _supervised_node(node, graph, scope, restart_policy, restart_environment)])

    return _node(
        graph,
        node.package,
        node.executable,
        {**node.environment, **inherited},
        ros_arguments=node_arguments(node),  # these come first, so that an including file's parameters win
        parameters=[graph.params_file] if graph.params_file else None,
        on_exit=on_exit,
    )


def _node(graph: Graph, package: str, executable: str, environment: dict[str, str], **options: Any) -> Node:
    return Node(
        package=package,
        executable=executable,
        namespace=graph.namespace or None,
        remappings=graph.remappings,
        additional_env={**NODE_ENVIRONMENT, **graph.environment, **environment},
        output="screen",
        **options,
    )
