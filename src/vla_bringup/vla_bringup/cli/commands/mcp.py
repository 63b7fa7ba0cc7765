"""`vla mcp`: an MCP server. Standard output carries the protocol, so everything else goes to standard error."""

import os
import sys
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from rclpy.node import Node

from vla_bringup.cli.attach_mode import attached_node
from vla_bringup.cli.console_server import DEFAULT_RUNS_FOLDER, serve_console
from vla_bringup.cli.graph_settings import describe_robot, resolve_and_warn, robot_settings
from vla_bringup.cli.stop_signals import SIGNAL_POLL_S, catch_interrupts
from vla_bringup.config_file import find_default_config
from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_bringup.graphs.suite_selection import DEFAULT_ROBOT
from vla_bringup.options import OptionCondition, refuse_unused
from vla_console.console import Console, Permissions
from vla_console.run_browser import RunBrowser
from vla_core.status import Ended, Refused
from vla_planner.mcp.agent_server import agent_server
from vla_planner.mcp.arm_server import arm_server
from vla_planner.mcp.graph_client import GraphClient
from vla_planner.mcp.planner_server import planner_server
from vla_planner.mcp.scene_client import NEEDS_VOXPOSER
from vla_planner.mcp.tools import ToolServer
from vla_ros.clients import Check
from vla_ros.runtime.domain import user_domain
from vla_ros.runtime.private_graph import private_graph

GraphConnection = tuple[GraphClient, Check, dict[str, Any]]  # the client, the graph's health check, and its settings


def mcp(arguments: Namespace) -> int:
    is_own_agent = arguments.server == "agent" and arguments.attach is None
    if not is_own_agent and (arguments.approval or arguments.port is not None):
        raise Refused("--ask and --port are for `vla mcp agent`, with a graph of its own.")
    stopped = catch_interrupts()
    connect = _own_graph if arguments.attach is None else _running_graph
    with connect(arguments) as (client, check_graph, settings):
        server = _server(arguments.server, client, settings)

        def serve() -> None:
            try:
                server.run()
            finally:
                stopped.set()

        threading.Thread(target=serve, daemon=True).start()
        while not stopped.wait(SIGNAL_POLL_S):
            with suppress(Ended):  # the check restarts a dead node; if it cannot, the next tool call reports that
                check_graph()
        client.stop()  # the MCP client is gone, so it cannot stop the robot itself
    sys.stderr.flush()
    os._exit(0)  # a thread may still be reading standard input, which a normal exit would wait for


def _server(name: str, client: GraphClient, settings: dict[str, Any]) -> ToolServer:
    if name == "planner":
        return planner_server(client)
    if name == "arm":
        return arm_server(client, settings)
    from vla_voxposer.programs.api import manual  # slow to import, which the other servers are spared

    return agent_server(client, manual())


@contextmanager
def _own_graph(arguments: Namespace) -> Iterator[GraphConnection]:
    names_a_setup = arguments.robot or arguments.mission or arguments.suite or arguments.server == "agent"
    settings = robot_settings(arguments, config="" if names_a_setup else find_default_config())
    if arguments.server != "planner":  # the client plans, and sends steps
        robot = settings.robot or ("" if settings.suite else DEFAULT_ROBOT)
        server = f"the server `{arguments.server}`"
        refuse_unused(settings.given, server, {OptionCondition.PLANNING: settings.planner == "rules"})
        settings = settings.model_copy(update={"robot": robot, "planner": "rules"})
    builder = resolve_and_warn(settings)
    if arguments.server == "agent" and not builder.policy.takes_objects:
        raise Refused(NEEDS_VOXPOSER)
    run = builder.run
    source = f", set up by {settings.config}" if settings.config else ""
    print(f"Serving {describe_robot(builder)}{source}. Missions are recorded in {run.path}", file=sys.stderr)
    run.start_or_resume(builder.live_manifest())
    with ExitStack() as stack:
        graph = stack.enter_context(private_graph(builder.live_graph(), run.path / "logs"))
        if arguments.server == "agent" and (builder.asks_approval or arguments.port is not None):
            stack.enter_context(_console(builder, graph.node, arguments.port))
        frames_folder = run.path / "frames"
        frames_folder.mkdir(exist_ok=True)
        check_graph = graph.supervisor.check
        yield GraphClient(graph.node, check_graph, frames_folder), check_graph, builder.live_manifest().settings


@contextmanager
def _console(builder: RobotGraphBuilder, node: Node, port: int | None) -> Iterator[None]:
    """The page on which a person approves programs, which the MCP connection gives no way to do."""
    runs = RunBrowser(DEFAULT_RUNS_FOLDER, builder.run.path)
    console = Console(runs, Permissions.ALL, title=describe_robot(builder), real=builder.may_move_real_arm)
    with ExitStack() as stack:
        with redirect_stdout(sys.stderr):
            stack.enter_context(serve_console(console, port))
        stack.enter_context(console.showing(node))
        yield


@contextmanager
def _running_graph(arguments: Namespace) -> Iterator[GraphConnection]:
    with attached_node(arguments, f"mcp_{arguments.server}") as node:
        domain = user_domain()
        print(f"Serving the graph in ROS domain {domain}.", file=sys.stderr)
        client = GraphClient(node, _no_check, Path(mkdtemp(prefix="vla-frames-")))
        yield client, _no_check, {"ros_domain_id": domain, "namespace": arguments.attach}


def _no_check() -> None:
    """A running graph has a supervisor of its own."""
