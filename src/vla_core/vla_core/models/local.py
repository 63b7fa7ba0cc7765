"""The back end for a transformers model on this machine."""

import os

from vla_core.cancellation import Cancellation
from vla_core.ipc.workers import WorkerProcess
from vla_core.models.messages import ModelReply, ModelRequest
from vla_core.models.settings import LOCAL_PREFIX, ModelSettings

MAX_MODEL_THREADS = 8
TIMEOUTS_PER_LOCAL_CALL = 5  # on a CPU, a call takes far longer than at a server


def start_model_worker(python: str, target: str, name: str) -> WorkerProcess:
    """`target` is a class that is built from a model's name."""
    # Threads that spin while they wait would starve the simulator, and each other in a sweep.
    threads = min(len(os.sched_getaffinity(0)), MAX_MODEL_THREADS)
    environment = {"OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "PASSIVE"}
    return WorkerProcess(python, target, {"name": name}, environment)


class LocalModel:
    """A `Backend` that calls a `TransformersChat` in a worker in the `models` environment."""

    def __init__(self, settings: ModelSettings) -> None:
        self._timeout = TIMEOUTS_PER_LOCAL_CALL * settings.timeout
        target = "vla_core.models.transformers_model:TransformersChat"
        self._worker = start_model_worker(settings.python, target, settings.name.removeprefix(LOCAL_PREFIX))

    def complete(self, request: ModelRequest, canceled: Cancellation) -> ModelReply:
        arguments = {
            "messages": request.messages(),
            "schema": request.schema,
            "max_tokens": request.max_tokens,
            "options": request.options,
        }
        return ModelReply(**self._worker.call("complete", arguments, self._timeout, canceled))

    def close(self) -> None:
        self._worker.close()
