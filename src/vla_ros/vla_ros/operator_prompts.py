"""Waiting for a person to say yes or no."""

import threading
from collections.abc import Callable

from vla_core.cancellation import Cancellation

PATIENCE = 600.0  # s on the wall's clock; after that, the scene that the question was about is long gone


class OperatorPrompts:
    """An answer counts only while its question is open, so none can be given in advance."""

    def __init__(self) -> None:
        self._open: tuple[str, threading.Event, list[bool]] | None = None

    def wait(self, subject: str, ask: Callable[[], None], canceled: Cancellation) -> bool:
        """Silence is a no."""
        self._open = _, news, answers = subject, threading.Event(), list[bool]()
        try:
            ask()
            with canceled.calling(news.set):
                news.wait(PATIENCE)
        finally:
            self._open = None
        canceled.check()
        return answers[:1] == [True]

    def give(self, subject: str, yes: bool) -> bool:
        """Whether anyone was waiting for it."""
        question = self._open
        if question is None or question[0] != subject:
            return False
        question[2].append(yes)
        question[1].set()
        return True
