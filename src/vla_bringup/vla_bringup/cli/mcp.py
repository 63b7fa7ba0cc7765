"""`vla mcp`. Standard output carries the protocol, so everything else goes to standard error."""

import os
import sys
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from vla_bringup.cli.attaching import attached, robot_of
from vla_bringup.cli.common import catch_interrupts, resolve, settings_of
from vla_bringup.config_file import usual_config
from vla_bringup.options import OptionCondition, refuse_unused
from vla_core.status import Ended
from vla_planner.mcp.arm_server import arm_server
from vla_planner.mcp.graph_client import GraphClient
from vla_planner.mcp.planner_server import planner_server
from vla_ros.clients import Check
from vla_ros.runtime.domain import user_domain
from vla_ros.runtime.private_graph import private_graph


def mcp(arguments: Namespace) -> int:
    ended = catch_interrupts()
    with (_own_graph if arguments.attach is None else _attached)(arguments) as (link, check, settings):
        server = planner_server(link) if arguments.server == "planner" else arm_server(link, settings)

        def serve() -> None:
            try:
                server.run()
            finally:
                ended.set()

        threading.Thread(target=serve, daemon=True).start()
        while not ended.wait(0.1):  # a signal that lands on another thread is handled only when this one wakes
            with suppress(Ended):  # it restarts a node that has died; what it cannot mend, the next tool call reports
                check()
        link.stop()  # nobody is left to stop it
    sys.stderr.flush()
    os._exit(0)  # a thread may still be reading standard input, which a normal exit would wait for


@contextmanager
def _own_graph(arguments: Namespace) -> Iterator[tuple[GraphClient, Check, dict[str, Any]]]:
    chosen = arguments.robot or arguments.mission or arguments.suite
    settings = settings_of(arguments, config="" if chosen else usual_config())
    if arguments.server == "arm":  # it is a back end itself, and is given its steps
        simulated = settings.robot or ("" if settings.suite else "desk")
        refuse_unused(settings.given, "the server `arm`", {OptionCondition.PLANNING: settings.planner == "rules"})
        settings = settings.model_copy(update={"robot": simulated, "planner": "rules"})
    sim = resolve(settings)
    source = f", set up by {settings.config}" if settings.config else ""
    print(f"Serving {robot_of(sim)}{source}. Missions are recorded in {sim.run.path}", file=sys.stderr)
    sim.run.adopt(sim.live_manifest())
    with private_graph(sim.live_graph(), sim.run.path / "logs") as graph:
        (frames := sim.run.path / "frames").mkdir(exist_ok=True)
        check = graph.supervisor.check
        yield GraphClient(graph.node, check, frames), check, sim.live_manifest().settings


@contextmanager
def _attached(arguments: Namespace) -> Iterator[tuple[GraphClient, Check, dict[str, Any]]]:
    with attached(arguments, f"mcp_{arguments.server}") as node:
        print(f"Serving the graph in ROS domain {(domain := user_domain())}.", file=sys.stderr)
        link = GraphClient(node, lambda: None, Path(mkdtemp(prefix="vla-frames-")))
        yield link, lambda: None, {"ros_domain_id": domain, "namespace": arguments.attach}
