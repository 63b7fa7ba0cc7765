"""`--watch`: showing a mission or a sweep in the browser console."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from vla_bringup.cli.console_server import DEFAULT_RUNS_FOLDER, serve_console, with_speed_limit
from vla_bringup.cli.graph_settings import describe_robot
from vla_bringup.cli.stop_signals import SIGNAL_POLL_S
from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_bringup.options import OptionCondition, given_options, refuse_unused
from vla_console.console import Console, Permissions
from vla_console.run_browser import RunBrowser
from vla_core.cancellation import Cancellation
from vla_core.suite import EpisodeSetup
from vla_eval.sweeps.episode_runner import OperatorCallbacks
from vla_eval.sweeps.worker import LocalWorker, SweepWorker, graph_by_suite
from vla_ros.runtime.private_graph import PrivateGraph, spinning_node
from vla_ros.runtime.supervisor import Graph
from vla_runs.run_folder import RunFolder

PAGE_RELOAD_TIMEOUT_S = 2.0  # a page that reconnects within this time was reloaded, not closed


class WatchedWorker(LocalWorker):
    """A sweep worker whose graphs are shown in the console."""

    def __init__(
        self,
        builders: Sequence[RobotGraphBuilder],
        console: Console,
        speed: float,
        canceled: Cancellation,
        operator: OperatorCallbacks | None = None,
    ) -> None:
        graph = graph_by_suite({builder.suite.name: builder.graph for builder in builders})

        def graph_for(run: RunFolder, setup: EpisodeSetup) -> Graph:
            return with_speed_limit(graph(run, setup), speed)

        super().__init__(builders[0].run, graph_for, canceled, operator=operator)
        self._console = console

    def on_graph_started(self, graph: PrivateGraph, lifetime: ExitStack) -> None:
        show_graph(self._console, graph, lifetime)


def show_graph(console: Console, graph: PrivateGraph, lifetime: ExitStack, blind: bool = False) -> None:
    """The console gets a node of its own, so that drawing never delays the command's heartbeat or its replies."""
    domain = graph.node.context.get_domain_id()
    ros_arguments = Graph((), graph.node.get_namespace()).ros_arguments()
    node = lifetime.enter_context(spinning_node("console", domain, ros_arguments))
    lifetime.enter_context(console.showing(node, blind=blind))


class WatchedMissionWorker(WatchedWorker):
    """A watched worker that starts only once the page is open, because a mission may be over in seconds."""

    def available(self) -> bool:
        return not self._canceled.wait(SIGNAL_POLL_S) and self._console.state_cache.has_viewer


@contextmanager
def watched_mission_worker(
    builder: RobotGraphBuilder, arguments: Namespace, interrupted: Cancellation, on_event: Callable[[Any], None]
) -> Iterator[SweepWorker]:
    lockstep = builder.settings.clock == "lockstep"
    refuse_unused(given_options(arguments), "this mission", {OptionCondition.LOCKSTEP: lockstep})

    def confirm_on_page(event: Any) -> bool:
        print("Waiting for your answer on the page.", flush=True)
        return console.consents(event)

    with open_console(builder, Permissions.ONE_MISSION, arguments.port, interrupted) as console:
        print("It begins when that page is open.", flush=True)
        operator = OperatorCallbacks(on_event, confirm_on_page, is_present=True)
        yield WatchedMissionWorker([builder], console, arguments.speed or 1.0, interrupted, operator)


@contextmanager
def watched_sweep_worker(
    builders: Sequence[RobotGraphBuilder], arguments: Namespace, interrupted: Cancellation
) -> Iterator[SweepWorker]:
    with open_console(builders[0], Permissions.NONE, arguments.port, interrupted) as console:
        yield WatchedWorker(builders, console, arguments.speed or 0.0, interrupted)


@contextmanager
def open_console(
    builder: RobotGraphBuilder, permissions: Permissions, port: int | None, interrupted: Cancellation
) -> Iterator[Console]:
    """After the run, it is served until its last page is closed."""
    runs = RunBrowser(DEFAULT_RUNS_FOLDER, builder.run.path)
    console = Console(runs, permissions, title=describe_robot(builder), real=builder.may_move_real_arm)
    with serve_console(console, port):
        yield console
        console.state_cache.post(over=builder.run.path.name)
        if console.state_cache.pages:
            print("Close the page, or press Ctrl-C, to end.", flush=True)
        while console.state_cache.pages and not interrupted.wait(SIGNAL_POLL_S):
            if not console.state_cache.pages:
                interrupted.wait(PAGE_RELOAD_TIMEOUT_S)
