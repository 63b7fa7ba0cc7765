"""Sweep workers: the interface, and the local worker."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Protocol

from vla_core.cancellation import Cancellation
from vla_core.status import Ended
from vla_core.suite import EpisodeSetup
from vla_eval.sweeps.episode_runner import EpisodeRunner, Job, OperatorCallbacks
from vla_ros.runtime.private_graph import PrivateGraph, private_graph
from vla_ros.runtime.supervisor import Graph
from vla_runs.run_folder import RunFolder

GraphFactory = Callable[[RunFolder, EpisodeSetup], Graph]  # builds a graph that records in that run, in that scene


def graph_by_suite(factories: Mapping[str, GraphFactory]) -> GraphFactory:
    return lambda run, setup: factories[setup.suite](run, setup)


class SweepWorker(Protocol):
    """Executes a sweep's jobs, one at a time."""

    def available(self) -> bool:
        """Whether the worker can take a job. The call may block briefly."""

    def attempt(self, job: Job) -> None:
        """Write the job's bag into the run, after archiving any earlier one, or raise `Ended`."""

    def close(self) -> None: ...


class LocalWorker:
    """A `SweepWorker` with a private graph on this machine. A graph serves one suite, until it fails."""

    def __init__(
        self,
        run: RunFolder,
        graph: GraphFactory,
        canceled: Cancellation,
        number: int = 0,
        operator: OperatorCallbacks | None = None,
    ) -> None:
        self._run = run
        self._build_graph = graph
        self._canceled = canceled
        self._operator = operator or OperatorCallbacks()
        self._logs = run.path / "logs" / f"worker{number}"
        self._graph_lifetime = ExitStack()
        self._runner: EpisodeRunner | None = None
        self._suite = ""  # that the graph was built for

    def available(self) -> bool:
        return True

    def on_graph_started(self, graph: PrivateGraph, lifetime: ExitStack) -> None:
        """A hook, called after each graph starts. What it enters on `lifetime` ends with that graph."""

    def attempt(self, job: Job) -> None:
        if job.setup.suite != self._suite:  # it may need another robot, or another checkpoint
            self.close()
            self._suite = job.setup.suite
        try:
            if self._runner is None:
                description = self._build_graph(self._run, job.setup)
                graph = self._graph_lifetime.enter_context(private_graph(description, self._logs))
                self._runner = EpisodeRunner(graph, self._canceled, self._operator)
                self.on_graph_started(graph, self._graph_lifetime)
            self._runner.ready(job)
            self._run.archive_attempt(job.id)
            self._runner.run(job)
        except Ended:
            self.close()
            raise

    def close(self) -> None:
        self._runner = None
        self._graph_lifetime.close()
