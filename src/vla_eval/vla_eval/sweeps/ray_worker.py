"""Workers on a Ray cluster. Each records on its own node and sends the bag back, so no disk is shared."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ray
from ray.exceptions import RayError

from vla_core.cancellation import Cancellation
from vla_core.config.files import write_atomically
from vla_core.status import BadSetup, Ended, Fault, Status
from vla_eval.sweeps.episode_runner import Job
from vla_eval.sweeps.worker import GraphFactory, LocalWorker
from vla_ros.runtime.node_process import SHUTDOWN_TIMEOUT_S
from vla_runs.run_folder import SERVER_FILE, RunFolder

RAY_POLL_PERIOD_S = 0.2
# The files that identify a run. They are sent to each worker, and back, since a worker may create the server's file.
IDENTITY_FILES = ("run.json", SERVER_FILE)


@contextmanager
def cluster(address: str) -> Iterator[int]:
    """Join a Ray cluster, and yield its number of cores."""
    try:
        ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError, RayError) as error:
        raise BadSetup(f"Cannot join the Ray cluster at {address}: {error}") from None
    try:
        cores = int(ray.cluster_resources().get("CPU", 0))
        if not cores:
            raise BadSetup(f"The Ray cluster at {address} has no CPUs.")
        yield cores
    finally:
        ray.shutdown()


class _WorkerActor:
    """The remote side of a `RayWorker`: a `LocalWorker` that records in a temporary folder."""

    def __init__(self, graph: GraphFactory) -> None:
        self._folder = TemporaryDirectory(prefix="vla-")
        self._canceled = Cancellation()
        self._run = RunFolder(Path(self._folder.name))
        self._worker = LocalWorker(self._run, graph, self._canceled)

    def node(self) -> str:
        return str(ray.get_runtime_context().get_node_id())

    def attempt(self, job: Job, identity: dict[str, bytes]) -> tuple[Status, dict[str, bytes], dict[str, bytes]]:
        """Return the attempt's status, the bag's files, and the run's identity files."""
        bag = self._run.bag(job.id)
        _write_missing(self._run, identity)
        try:
            self._worker.attempt(job)
            files = {str(file.relative_to(bag)): file.read_bytes() for file in bag.rglob("*.*")}
            return Status(), files, _read_identity_files(self._run)
        except Ended as ended:
            return ended.status, {}, {}
        finally:
            shutil.rmtree(bag, ignore_errors=True)

    def cancel(self) -> None:
        self._canceled.set()

    def close(self) -> None:
        self._worker.close()
        self._folder.cleanup()


class RayWorker:
    """A `SweepWorker` that runs its jobs in a Ray actor."""

    def __init__(self, run: RunFolder, graph: GraphFactory, canceled: Cancellation, number: int) -> None:
        self._run = run
        self._graph = graph
        self._canceled = canceled
        self._log = run.path / "logs" / f"worker{number}" / "ray.log"
        self._actor: Any = None
        self._placement: Any = None  # the pending reply that names the actor's node; None once the actor runs

    def available(self) -> bool:
        """A busy cluster may never find room for this worker. The others then do its share."""
        if self._actor is None:
            actor_class: Any = ray.remote(_WorkerActor)
            configured = actor_class.options(num_cpus=1, max_concurrency=2, scheduling_strategy="SPREAD")
            self._actor = configured.remote(self._graph)
            self._placement = self._actor.node.remote()
        if self._placement is not None and ray.wait([self._placement], timeout=RAY_POLL_PERIOD_S)[0]:
            try:
                node = ray.get(self._placement)
            except RayError as error:
                raise BadSetup(
                    'A Ray node cannot start a worker. Run `ray start` after `eval "$(./vla env)"` on every node. '
                    f"Ray says: {_last_line(error)}"
                ) from None
            self._placement = None
            self._log.parent.mkdir(parents=True, exist_ok=True)
            with self._log.open("a") as log:
                print(f"Running on node {node}", file=log)
        return self._placement is None

    def attempt(self, job: Job) -> None:
        reply = self._actor.attempt.remote(job, _read_identity_files(self._run))
        while not ray.wait([reply], timeout=RAY_POLL_PERIOD_S)[0]:
            if self._canceled.is_set():
                self._actor.cancel.remote()
        try:
            status, files, identity = ray.get(reply)
        except RayError as error:
            self.close()
            raise Fault(f"The Ray worker was lost: {_last_line(error)}") from None
        status.check()
        _write_missing(self._run, identity)
        self._run.archive_attempt(job.id)
        # The MCAP file goes last: once it is whole, the episode counts as done.
        for name, content in sorted(files.items(), key=lambda file: file[0].endswith(".mcap")):
            write_atomically(self._run.bag(job.id) / name, content)

    def close(self) -> None:
        actor = self._actor
        self._actor = None
        if actor is not None:
            if self._placement is None:
                with suppress(RayError):
                    ray.get(actor.close.remote(), timeout=2 * SHUTDOWN_TIMEOUT_S)
            ray.kill(actor)


def _read_identity_files(run: RunFolder) -> dict[str, bytes]:
    return {name: (run.path / name).read_bytes() for name in IDENTITY_FILES if (run.path / name).exists()}


def _write_missing(run: RunFolder, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        if not (run.path / name).exists():
            write_atomically(run.path / name, content)


def _last_line(error: Exception) -> str:
    return str(error).strip().splitlines()[-1][:300]
