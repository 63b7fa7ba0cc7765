"""One private graph that turns jobs into bags, and is replaced whenever it breaks."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Protocol

from vla_core.cancellation import Cancellation
from vla_core.status import Ended
from vla_core.suite import EpisodeSetup
from vla_eval.sweeps.episode_runner import EpisodeRunner, Job, OperatorCallbacks
from vla_ros.runtime.private_graph import PrivateGraph, private_graph
from vla_ros.runtime.supervisor import Graph
from vla_runs.run_folder import RunFolder

GraphFor = Callable[[RunFolder, EpisodeSetup], Graph]  # recording there, with the robot in that scene


class SweepWorker(Protocol):
    def available(self) -> bool:
        """Whether it can take a job now. It may wait briefly to find out."""

    def attempt(self, job: Job) -> None:
        """Leave the job's bag in the run, with any earlier one set aside, or raise `Ended`."""

    def close(self) -> None: ...


class LocalWorker:
    def __init__(
        self,
        run: RunFolder,
        graph: GraphFor,
        canceled: Cancellation,
        number: int = 0,
        operator: OperatorCallbacks | None = None,
    ) -> None:
        self._run, self._graph_for, self._canceled, self._operator = (
            run,
            graph,
            canceled,
            operator or OperatorCallbacks(),
        )
        self._logs = run.path / "logs" / f"worker{number}"
        self._graph = ExitStack()
        self._runner: EpisodeRunner | None = None

    def available(self) -> bool:
        return True

    def accompany(self, graph: PrivateGraph, lifetime: ExitStack) -> None:
        """For a subclass that starts something beside each graph."""

    def attempt(self, job: Job) -> None:
        try:
            if self._runner is None:
                graph = self._graph.enter_context(private_graph(self._graph_for(self._run, job.setup), self._logs))
                self._runner = EpisodeRunner(graph, self._canceled, self._operator)
                self.accompany(graph, self._graph)
            self._runner.ready(job)
            self._run.set_aside(job.id)
            self._runner.run(job)
        except Ended:
            self.close()
            raise

    def close(self) -> None:
        self._runner = None
        self._graph.close()
