"""The judge: the person who is asked, at a terminal or a page, before the arm moves and after each trial."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol
from uuid import uuid4

MAX_NOTE_CHARACTERS = 500


class Choice(StrEnum):
    """An answer. Each can be typed as its first letter, but for `STOP`, which is an empty line."""

    HOME = "home"
    GO = "go"
    YES = "yes"
    SUCCESS = "success"
    FAILURE = "failure"
    REPEAT = "repeat"
    QUIT = "quit"
    STOP = "stop"


@dataclass(frozen=True)
class Prompt:
    """A question to the judge. While the arm moves, one of its choices is `STOP`."""

    title: str
    text: str
    choices: tuple[Choice, ...]
    takes_note: bool = False
    reference: bytes = b""  # an earlier trial's picture as a JPEG, to lay the scene out by
    id: str = field(default_factory=lambda: uuid4().hex)  # an answer repeats it, so a late one answers no other


@dataclass(frozen=True)
class Answer:
    choice: Choice
    note: str = ""


class Judge(Protocol):
    def ask(self, prompt: Prompt, until: Callable[[], bool]) -> Answer | None:
        """Waits for an answer, and calls `until` often meanwhile. None once that is true."""
