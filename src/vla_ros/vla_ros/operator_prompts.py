"""Operator prompts: waiting for a person to say yes or no."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from vla_core.cancellation import Cancellation

OPERATOR_TIMEOUT_S = 600.0  # on the wall's clock; after that, the scene that the prompt was about is long gone


@dataclass(frozen=True)
class _OpenPrompt:
    subject: str
    wakeup: threading.Event = field(default_factory=threading.Event)
    answers: list[bool] = field(default_factory=list)


class OperatorPrompts:
    """One prompt at a time. An answer counts only while its prompt is open, so none can be given in advance."""

    def __init__(self) -> None:
        self._open: _OpenPrompt | None = None

    def wait(self, subject: str, ask: Callable[[], None], canceled: Cancellation) -> bool:
        """The first answer. Silence is a no."""
        prompt = self._open = _OpenPrompt(subject)
        try:
            ask()
            with canceled.calling(prompt.wakeup.set):
                prompt.wakeup.wait(OPERATOR_TIMEOUT_S)
        finally:
            self._open = None
        canceled.check()
        return prompt.answers[:1] == [True]

    def give(self, subject: str, yes: bool) -> bool:
        """Returns whether anyone was waiting for the answer."""
        prompt = self._open
        if prompt is None or prompt.subject != subject:
            return False
        prompt.answers.append(yes)
        prompt.wakeup.set()
        return True
