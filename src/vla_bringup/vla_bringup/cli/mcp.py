"""`vla mcp`. Standard output carries the protocol, so everything else goes to standard error."""

import os
import sys
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from rclpy.node import Node

from vla_bringup.cli.common import catch_interrupts, resolve, settings_of
from vla_bringup.config_file import usual_config
from vla_bringup.share import config
from vla_core.status import Refused
from vla_planner.servers.arm import arm_server
from vla_planner.servers.link import Link
from vla_planner.servers.planner import planner_server
from vla_ros.clients import Check
from vla_ros.network import loopback_environment
from vla_ros.private_graph import private_graph, spinning_node
from vla_ros.supervisor import Graph


def mcp(arguments: Namespace) -> int:
    ended = catch_interrupts()
    with (_own_graph if arguments.attach is None else _attached)(arguments) as (node, check, settings):
        link = Link(node, check, Path(mkdtemp(prefix="vla-frames-")))
        server = planner_server(link) if arguments.server == "planner" else arm_server(link, settings)

        def serve() -> None:
            try:
                server.run()
            finally:
                ended.set()

        threading.Thread(target=serve, daemon=True).start()
        ended.wait()
        link.stop()  # nobody is left to stop it
    sys.stderr.flush()
    os._exit(0)  # a thread may still be reading standard input, which a normal exit would wait for


@contextmanager
def _own_graph(arguments: Namespace) -> Iterator[tuple[Node, Check, dict[str, Any]]]:
    chosen = arguments.robot or arguments.mission or arguments.suite
    settings = settings_of(arguments, config="" if chosen else usual_config())
    if arguments.server == "arm":  # it is a back end itself, and is given its steps
        simulated = settings.robot or ("" if settings.suite else "desk")
        verifier_model = settings.verifier_model or settings.model
        settings = settings.model_copy(
            update={"robot": simulated, "planner": "rules", "verifier_model": verifier_model}
        )
    sim = resolve(settings)
    own = "the real Piper" if sim.real else f"a simulated {sim.settings.robot or sim.suite.robot}"
    robot = f"the MCP back end {sim.backend[0]}" if sim.backend else own
    source = f", set up by {settings.config}" if settings.config else ""
    print(f"Serving {robot}{source}. Missions are recorded in {sim.run.path}", file=sys.stderr)
    sim.run.adopt(sim.live_manifest())
    with private_graph(sim.live_graph(), sim.run.path / "logs") as graph:
        yield graph.node, graph.supervisor.check, sim.live_manifest().settings


@contextmanager
def _attached(arguments: Namespace) -> Iterator[tuple[Node, Check, dict[str, Any]]]:
    settings = settings_of(arguments, namespace=arguments.attach)
    if others := sorted(settings.model_fields_set - {"namespace"}):
        raise Refused(f"A running graph has its own settings, so --attach cannot go with: {', '.join(others)}.")
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    if not domain.isdecimal():
        raise Refused(f"ROS_DOMAIN_ID is '{domain}', which is not a number.")
    os.environ.update(loopback_environment(config("dds", "loopback.xml")))
    print(f"Serving the graph in ROS domain {domain}.", file=sys.stderr)
    with spinning_node(f"mcp_{arguments.server}", int(domain), Graph((), settings.namespace).ros_arguments()) as node:
        yield node, lambda: None, {"ros_domain_id": int(domain), "namespace": settings.namespace}
