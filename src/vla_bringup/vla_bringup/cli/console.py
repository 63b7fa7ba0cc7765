"""`vla console`."""

import errno
import os
import sys
import threading
import webbrowser
from argparse import Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from socket import socket

from vla_bringup.cli.attaching import attached, robot_of
from vla_bringup.cli.common import catch_interrupts, resolve, settings_of
from vla_bringup.graphs.sim import ROBOT
from vla_console.console import LOOPBACK, Console, Permissions
from vla_console.run_browser import RunBrowser
from vla_core.status import Ended, Refused
from vla_core.web.server import listen
from vla_eval.outcomes import read_record
from vla_eval.scoring import publish, read_begun
from vla_ros.runtime.domain import user_domain
from vla_ros.runtime.private_graph import private_graph
from vla_ros.runtime.supervisor import Graph
from vla_runs.run_folder import RunFolder

USUAL_PORT = 8788
RUNS = Path("runs")


def console(arguments: Namespace) -> int:
    (_own if arguments.attach is None else _attached)(arguments)
    return 0


def _own(arguments: Namespace) -> None:
    sim, interrupted = resolve(settings_of(arguments)), catch_interrupts()
    shown = Console(
        RunBrowser(arguments.runs or RUNS, sim.run.path), Permissions.ALL, title=robot_of(sim), real=sim.real
    )
    with ExitStack() as stack:
        stack.enter_context(opened(shown, arguments.port))
        stack.enter_context(sim.run.locked())
        sim.run.adopt(sim.live_manifest())
        score = stack.enter_context(_scoring(sim.run, shown))
        graph = stack.enter_context(private_graph(watched(sim.live_graph(), speed=1.0), sim.run.path / "logs"))
        stack.enter_context(shown.showing(graph.node, score))
        print(f"Serving {robot_of(sim)}. Missions are recorded in {sim.run.path}. Ctrl-C stops it.", flush=True)
        while not interrupted.wait(0.1):
            graph.supervisor.check()


def _attached(arguments: Namespace) -> None:
    interrupted = catch_interrupts()
    title = f"the graph in ROS domain {user_domain()}{f', under {arguments.attach}' * bool(arguments.attach)}"
    shown = Console(RunBrowser(arguments.runs or RUNS), Permissions.ALL, title=title)
    with attached(arguments, "console") as node, opened(shown, arguments.port), shown.showing(node):
        print(f"Serving {title}. Ctrl-C cancels a mission that was sent from here, and leaves the graph.", flush=True)
        while not interrupted.wait(0.1):  # a signal that lands on another thread is handled only when this one wakes
            pass


def watched(graph: Graph, speed: float) -> Graph:
    """With a robot that, in lock-step, keeps to `speed` times the wall's clock; 0 for no limit."""
    nodes = [node.configured(speed=speed) if node.module == ROBOT.module else node for node in graph.nodes]
    return replace(graph, nodes=tuple(nodes))


@contextmanager
def opened(shown: Console, port: int | None) -> Iterator[None]:
    with _listening(port) as listening, shown.serving(listening):
        print(f"Console: {(url := f'http://{LOOPBACK}:{listening.getsockname()[1]}')}", flush=True)
        # With no display, a browser for text would take the terminal over.
        if sys.stdout.isatty() and any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))):
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        yield


def _listening(port: int | None) -> socket:
    try:
        return listen(LOOPBACK, USUAL_PORT if port is None else port)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return listen(LOOPBACK, 0)
        raise Refused(f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. Choose another --port.") from None


@contextmanager
def _scoring(run: RunFolder, shown: Console) -> Iterator[Callable[[], None]]:
    """Gives what to call after each mission, so that the page finds the run scored. The end scores it once more."""
    records = {record.id: record for record in read_begun(run)}

    def score(bags: list[Path]) -> None:
        try:
            for bag in bags:
                if bag.name not in records or records[bag.name].outcome == "error":  # it may have been closed since
                    records[bag.name] = read_record(run, bag.name)
            if records:
                publish(run, list(records.values()))
                shown.bulletin.post(scored=len(records))
        except (Ended, OSError) as problem:
            print(f"The run could not be scored: {problem}", file=sys.stderr)

    def after_mission() -> None:
        pool.submit(score, list(run.path.glob("bags/*/")))

    with ThreadPoolExecutor(1) as pool:
        try:
            yield after_mission
        finally:
            after_mission()
