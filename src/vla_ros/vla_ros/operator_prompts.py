"""Operator prompts: waiting for a person to say yes or no."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from vla_core.cancellation import Cancellation

OPERATOR_TIMEOUT_S = 600.0  # on the wall's clock; after that, the scene that the prompt was about is long gone


class PromptWithdrawn(Exception):
    """The question no longer stands, and was not answered."""


@dataclass(frozen=True)
class _OpenPrompt:
    subject: str
    wakeup: threading.Event = field(default_factory=threading.Event)
    answers: list[bool | None] = field(default_factory=list)  # None for a withdrawal


class OperatorPrompts:
    """One prompt at a time. An answer counts only while its prompt is open, so none can be given in advance."""

    def __init__(self) -> None:
        self._open: _OpenPrompt | None = None
        self._lock = threading.Lock()

    def wait(self, subject: str, ask: Callable[[], None], canceled: Cancellation) -> bool:
        """The first answer. Silence is a no. An earlier prompt that is still open is withdrawn."""
        self.withdraw()
        prompt = self._open = _OpenPrompt(subject)
        try:
            ask()
            with canceled.calling(prompt.wakeup.set):
                prompt.wakeup.wait(OPERATOR_TIMEOUT_S)
        finally:
            self._close(prompt, False)
        canceled.check()
        answer = prompt.answers[0]
        if answer is None:
            raise PromptWithdrawn
        return answer

    def give(self, subject: str, yes: bool) -> bool:
        """Returns whether anyone was waiting for the answer."""
        prompt = self._open
        return prompt is not None and prompt.subject == subject and self._close(prompt, yes)

    def withdraw(self) -> bool:
        """Returns whether a prompt was open. Its `wait` raises `PromptWithdrawn`."""
        prompt = self._open
        return prompt is not None and self._close(prompt, None)

    def _close(self, prompt: _OpenPrompt, answer: bool | None) -> bool:
        with self._lock:
            if prompt.answers:
                return False
            prompt.answers.append(answer)
        prompt.wakeup.set()
        return True
