"""`--watch`: the console, for a run that a command drives."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from vla_bringup.cli.attaching import robot_of
from vla_bringup.cli.console import RUNS, opened, watched
from vla_bringup.graphs.sim import Sim
from vla_bringup.options import OptionCondition, given_options, refuse_unused
from vla_console.console import Console, Permissions
from vla_console.run_browser import RunBrowser
from vla_core.cancellation import Cancellation
from vla_core.suite import EpisodeSetup
from vla_eval.sweeps.episode_runner import OperatorCallbacks
from vla_eval.sweeps.worker import LocalWorker, SweepWorker
from vla_ros.runtime.private_graph import PrivateGraph, spinning_node
from vla_ros.runtime.supervisor import Graph
from vla_runs.run_folder import RunFolder

RELOAD = 2.0  # s that a page may be gone for, and still be waited for


class ShownWorker(LocalWorker):
    """Each graph that it starts is shown on the console."""

    def __init__(
        self,
        sim: Sim,
        console: Console,
        speed: float,
        canceled: Cancellation,
        operator: OperatorCallbacks | None = None,
    ) -> None:
        def graph(run: RunFolder, setup: EpisodeSetup) -> Graph:
            return watched(sim.graph(run, setup), speed)

        super().__init__(sim.run, graph, canceled, operator=operator)
        self._console = console

    def accompany(self, graph: PrivateGraph, lifetime: ExitStack) -> None:
        """With a node of its own, so that drawing never delays the heartbeat or the answers of the run's."""
        domain, place = graph.node.context.get_domain_id(), Graph((), graph.node.get_namespace())
        node = lifetime.enter_context(spinning_node("console", domain, place.ros_arguments()))
        lifetime.enter_context(self._console.showing(node))


class AwaitedWorker(ShownWorker):
    """A mission takes seconds, so it begins only when someone is there to see it."""

    def available(self) -> bool:
        return not self._canceled.wait(0.1) and self._console.bulletin.looked_at


@contextmanager
def watching_mission(
    sim: Sim, arguments: Namespace, interrupted: Cancellation, see: Callable[[Any], None]
) -> Iterator[SweepWorker]:
    refuse_unused(
        given_options(arguments), "this mission", {OptionCondition.LOCKSTEP: sim.settings.clock == "lockstep"}
    )

    def consents(event: Any) -> bool:
        print("Waiting for your answer on the page.", flush=True)
        return console.consents(event)

    with _console(sim, Permissions.ONE_MISSION, arguments, interrupted) as console:
        print("It begins when that page is open.", flush=True)
        yield AwaitedWorker(sim, console, arguments.speed or 1.0, interrupted, OperatorCallbacks(see, consents))


@contextmanager
def watching_sweep(sim: Sim, arguments: Namespace, interrupted: Cancellation) -> Iterator[SweepWorker]:
    with _console(sim, Permissions.NONE, arguments, interrupted) as console:
        yield ShownWorker(sim, console, arguments.speed or 0.0, interrupted)


@contextmanager
def _console(sim: Sim, powers: Permissions, arguments: Namespace, interrupted: Cancellation) -> Iterator[Console]:
    console = Console(RunBrowser(RUNS, sim.run.path), powers, title=robot_of(sim), real=sim.real)
    with opened(console, arguments.port):
        yield console
        console.bulletin.post(over=sim.run.path.name)
        if console.bulletin.pages:
            print("Close the page, or press Ctrl-C, to end.", flush=True)
        while console.bulletin.pages and not interrupted.wait(0.1):
            if not console.bulletin.pages:
                interrupted.wait(RELOAD)
