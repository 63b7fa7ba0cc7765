"""A model in a worker process, with dynamic batching: requests that wait at the same time are answered together."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from itertools import count
from typing import Any

from vla_core.cancellation import Cancellation
from vla_core.geometry import Array
from vla_core.ipc.workers import WORKER_LOAD_TIMEOUT_S, WorkerProcess
from vla_core.status import Ended, Fault
from vla_policy_node.backends.model import Inputs, ModelInfo, Overlap, Predict, checked_rows


class WorkerModel:
    """A `Model` that calls a class in a worker process.

    That class has `facts()`, which returns the fields of `ModelInfo`, and `predict(requests, ended)`, which returns a
    chunk for each request. A request's `caller` numbers its session, and `ended` lists the sessions that are over.
    """

    def __init__(
        self,
        python: str,
        target: str,
        arguments: Mapping[str, Any],
        timeout: float,
        batch: int = 1,
        first_timeout: float = 0.0,
        on_progress: Callable[[str], object] = bool,
    ) -> None:
        """Loading has no time limit. `first_timeout` is for the first batch of each size, which may compile."""
        self._worker = WorkerProcess(python, target, arguments, load_timeout=math.inf, on_progress=on_progress)
        self._timeout = timeout
        self._first_timeout = max(timeout, first_timeout)
        self._warm_batch_sizes: set[int] = set()
        self._max_batch_size = batch
        self._batch_lock = threading.Lock()
        self._session_numbers = count()
        self._pending: list[tuple[dict[str, Any], Future[Any]]] = []
        self._ended_sessions: list[int] = []

    def facts(self, canceled: Cancellation) -> ModelInfo:
        return ModelInfo(**self._worker.call("facts", {}, WORKER_LOAD_TIMEOUT_S, canceled))

    @contextmanager
    def session(self, seed: int, canceled: Cancellation) -> Iterator[Predict]:
        caller = next(self._session_numbers)
        call_numbers = count()

        def predict(inputs: Inputs, overlap: Overlap) -> Array:
            request = {"caller": caller, "seed": seed, "call": next(call_numbers), "inputs": inputs, **vars(overlap)}
            reply: Future[Any] = Future()
            self._pending.append((request, reply))
            while not reply.done():  # the thread that gets the lock runs a batch for all that are waiting
                with self._batch_lock:
                    if not reply.done():
                        self._run_batch(canceled)
            return checked_rows(reply.result(), "The model")

        try:
            yield predict
        finally:
            self._ended_sessions.append(caller)

    def close(self) -> None:
        self._worker.close()

    def _run_batch(self, canceled: Cancellation) -> None:
        # Items are popped one by one, because other threads append to both lists meanwhile.
        batch = [self._pending.pop(0) for _ in range(min(len(self._pending), self._max_batch_size))]
        ended = [self._ended_sessions.pop() for _ in range(len(self._ended_sessions))]
        try:
            arguments = {"requests": [request for request, _ in batch], "ended": ended}
            timeout = self._timeout if len(batch) in self._warm_batch_sizes else self._first_timeout
            chunks = self._worker.call("predict", arguments, timeout, canceled)
        except Ended as error:
            if isinstance(error, Fault):  # the worker may have to start again
                self._warm_batch_sizes.clear()
            for _, reply in batch:
                reply.set_exception(error)
        else:
            self._warm_batch_sizes.add(len(batch))
            for (_, reply), chunk in zip(batch, chunks, strict=True):
                reply.set_result(chunk)
