"""Cancellation tokens."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from vla_core.status import Code, Ended


class Cancellation(threading.Event):
    """A cancellation token: an event with listeners, so that it can wake a thread that waits on something else."""

    def __init__(self) -> None:
        super().__init__()
        self._listeners: list[Callable[[], object]] = []

    def set(self) -> None:
        super().set()
        for listener in tuple(self._listeners):
            listener()

    @contextmanager
    def calling(self, listener: Callable[[], object]) -> Iterator[None]:
        """`listener` runs on the thread that cancels, or at once if that has happened, and perhaps twice."""
        self._listeners.append(listener)
        try:
            if self.is_set():
                listener()
            yield
        finally:
            self._listeners.remove(listener)

    def check(self) -> None:
        if self.is_set():
            raise Ended("Canceled.", Code.CANCELED)
