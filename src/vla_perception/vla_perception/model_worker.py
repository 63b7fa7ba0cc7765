"""A worker process that hosts one vision model in the `models` environment."""

from typing import Any

from vla_core.cancellation import Cancellation
from vla_core.ipc.workers import WorkerProcess

MODEL_CALL_TIMEOUT_S = 600.0  # a namer's first call embeds its whole vocabulary
# Idle OpenMP threads would otherwise spin, and starve the simulator and the other workers of a sweep.
WORKER_ENVIRONMENT = {"OMP_WAIT_POLICY": "PASSIVE", "TOKENIZERS_PARALLELISM": "false"}


class ModelWorker:
    """The model loads in the background, and the first call waits for it."""

    def __init__(self, python: str, target: str, model: str) -> None:
        self._process = WorkerProcess(python, target, {"name": model}, WORKER_ENVIRONMENT)

    def call(self, method: str, **arguments: Any) -> Any:
        return self._process.call(method, arguments, MODEL_CALL_TIMEOUT_S, Cancellation())

    def close(self) -> None:
        self._process.close()
