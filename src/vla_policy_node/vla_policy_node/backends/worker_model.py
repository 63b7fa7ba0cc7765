"""A model in a worker process. Requests that wait for it at the same time are answered in one batch."""

import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from itertools import count
from typing import Any

from vla_core.cancellation import Cancellation
from vla_core.geometry import Array
from vla_core.ipc.workers import LOADING, WorkerProcess
from vla_core.status import Ended
from vla_policy_node.backends.model import Inputs, ModelInfo, Overlap, Predict, rows_of


class WorkerModel:
    """The hosted class has `facts()`, and `predict(requests, ended)` with a chunk for each request."""

    def __init__(self, python: str, target: str, arguments: Mapping[str, Any], timeout: float, batch: int = 1) -> None:
        self._worker, self._timeout, self._batch = WorkerProcess(python, target, arguments), timeout, batch
        self._turn, self._numbers = threading.Lock(), count()
        self._waiting: list[tuple[dict[str, Any], Future[Any]]] = []
        self._ended: list[int] = []

    def facts(self, canceled: Cancellation) -> ModelInfo:
        return ModelInfo(**self._worker.call("facts", {}, LOADING, canceled))

    @contextmanager
    def session(self, seed: int, canceled: Cancellation) -> Iterator[Predict]:
        caller, calls = next(self._numbers), count()

        def predict(inputs: Inputs, overlap: Overlap) -> Array:
            request = {"caller": caller, "seed": seed, "call": next(calls), "inputs": inputs, **vars(overlap)}
            reply: Future[Any] = Future()
            self._waiting.append((request, reply))
            while not reply.done():
                with self._turn:
                    if not reply.done():
                        self._answer_a_batch(canceled)
            return rows_of(reply.result(), "The model")

        try:
            yield predict
        finally:
            self._ended.append(caller)

    def close(self) -> None:
        self._worker.close()

    def _answer_a_batch(self, canceled: Cancellation) -> None:
        batch = [self._waiting.pop(0) for _ in self._waiting[: self._batch]]
        ended = [self._ended.pop() for _ in self._ended[:]]
        try:
            arguments = {"requests": [request for request, _ in batch], "ended": ended}
            chunks = self._worker.call("predict", arguments, self._timeout, canceled)
        except Ended as why:
            for _, reply in batch:
                reply.set_exception(why)
        else:
            for (_, reply), chunk in zip(batch, chunks, strict=True):
                reply.set_result(chunk)
