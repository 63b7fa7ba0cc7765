"""A question with its known answer. Only the evaluator holds one: a reasoner gets the text and the choices."""

from collections.abc import Sequence
from dataclasses import dataclass

from vla_core.sites import Visit
from vla_core.status import Refused

MAX_CHARACTERS, MAX_CHOICES = 2000, 8


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    reference: str = ""  # for multiple choice, one of the choices; empty if nobody knows
    category: str = ""
    choices: tuple[str, ...] = ()
    extra_answers: tuple[str, ...] = ()
    scene: str = ""  # questions about one scene make a task
    memory: str = ""  # the path of its frames
    visit: Visit | None = None  # or where it is to be explored


def check_wording(text: str, choices: Sequence[str]) -> None:
    if not all(
        0 < len(each.strip()) <= MAX_CHARACTERS and each.encode(errors="replace").decode() == each
        for each in (text, *choices)
    ):
        raise Refused(f"A question, and each of its choices, is 1 to {MAX_CHARACTERS} characters of text.")
    if len(choices) == 1 or len(choices) > MAX_CHOICES:
        raise Refused(f"A question has no choices, or 2 to {MAX_CHOICES}, not {len(choices)}.")
