"""A transformers model on this machine, in a worker in the `models` environment."""

import os

from vla_core.cancellation import Cancellation
from vla_core.ipc.workers import WorkerProcess
from vla_core.models.messages import Reply, Request
from vla_core.models.settings import LOCAL, ModelSettings

MAX_THREADS = 8
PATIENCE = 5  # time-outs for one call, which on a CPU takes far longer than a server's


class LocalModel:
    def __init__(self, settings: ModelSettings) -> None:
        self._timeout = PATIENCE * settings.timeout
        # Threads that spin while they wait would starve the simulator, and each other in a sweep.
        threads = {"OMP_NUM_THREADS": str(min(len(os.sched_getaffinity(0)), MAX_THREADS)), "OMP_WAIT_POLICY": "PASSIVE"}
        arguments = {"name": settings.name.removeprefix(LOCAL)}
        self._worker = WorkerProcess(settings.python, "vla_core.models.transformers_model:Chat", arguments, threads)

    def complete(self, request: Request, canceled: Cancellation) -> Reply:
        arguments = {
            "messages": request.messages(),
            "schema": request.schema,
            "max_tokens": request.max_tokens,
            "options": request.options,
        }
        return Reply(**self._worker.call("complete", arguments, self._timeout, canceled))

    def close(self) -> None:
        self._worker.close()
