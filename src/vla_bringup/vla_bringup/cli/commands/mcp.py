"""`vla mcp`: an MCP server. Standard output carries the protocol, so everything else goes to standard error."""

import os
import sys
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from vla_bringup.cli.attach_mode import attached_node
from vla_bringup.cli.graph_settings import describe_robot, resolve_and_warn, robot_settings
from vla_bringup.cli.stop_signals import SIGNAL_POLL_S, catch_interrupts
from vla_bringup.config_file import find_default_config
from vla_bringup.graphs.suite_selection import DEFAULT_ROBOT
from vla_bringup.options import OptionCondition, refuse_unused
from vla_core.status import Ended
from vla_planner.mcp.arm_server import arm_server
from vla_planner.mcp.graph_client import GraphClient
from vla_planner.mcp.planner_server import planner_server
from vla_ros.clients import Check
from vla_ros.runtime.domain import user_domain
from vla_ros.runtime.private_graph import private_graph

GraphConnection = tuple[GraphClient, Check, dict[str, Any]]  # the client, the graph's health check, and its settings


def mcp(arguments: Namespace) -> int:
    stopped = catch_interrupts()
    connect = _own_graph if arguments.attach is None else _running_graph
    with connect(arguments) as (client, check_graph, settings):
        server = planner_server(client) if arguments.server == "planner" else arm_server(client, settings)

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


@contextmanager
def _own_graph(arguments: Namespace) -> Iterator[GraphConnection]:
    names_a_setup = arguments.robot or arguments.mission or arguments.suite
    settings = robot_settings(arguments, config="" if names_a_setup else find_default_config())
    if arguments.server == "arm":  # this server is a back end itself: its client plans, and sends it single steps
        robot = settings.robot or ("" if settings.suite else DEFAULT_ROBOT)
        refuse_unused(settings.given, "the server `arm`", {OptionCondition.PLANNING: settings.planner == "rules"})
        settings = settings.model_copy(update={"robot": robot, "planner": "rules"})
    builder = resolve_and_warn(settings)
    run = builder.run
    source = f", set up by {settings.config}" if settings.config else ""
    print(f"Serving {describe_robot(builder)}{source}. Missions are recorded in {run.path}", file=sys.stderr)
    run.start_or_resume(builder.live_manifest())
    with private_graph(builder.live_graph(), run.path / "logs") as graph:
        frames_folder = run.path / "frames"
        frames_folder.mkdir(exist_ok=True)
        check_graph = graph.supervisor.check
        yield GraphClient(graph.node, check_graph, frames_folder), check_graph, builder.live_manifest().settings


@contextmanager
def _running_graph(arguments: Namespace) -> Iterator[GraphConnection]:
    with attached_node(arguments, f"mcp_{arguments.server}") as node:
        domain = user_domain()
        print(f"Serving the graph in ROS domain {domain}.", file=sys.stderr)
        client = GraphClient(node, _no_check, Path(mkdtemp(prefix="vla-frames-")))
        yield client, _no_check, {"ros_domain_id": domain, "namespace": arguments.attach}


def _no_check() -> None:
    """A running graph has a supervisor of its own."""
