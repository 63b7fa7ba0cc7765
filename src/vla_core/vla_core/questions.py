"""Benchmark questions with their reference answers, and the limits on a question's wording."""

from collections.abc import Sequence
from dataclasses import dataclass

from vla_core.sites import Visit
from vla_core.status import Refused

MAX_QUESTION_CHARACTERS = 2000
MAX_CHOICES = 8
# Among an answer's notes, where it applies.
WITHOUT_LOGPROBS_NOTE = "Choices and ratings came from the words of the model's replies, not from logprobs."


@dataclass(frozen=True)
class Question:
    """A question with its known answer. Only the evaluator holds one: a reasoner gets the text and the choices."""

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
    if not all(map(_is_valid_text, (text, *choices))):
        raise Refused(f"A question, and each of its choices, is 1 to {MAX_QUESTION_CHARACTERS} characters of text.")
    if len(choices) == 1 or len(choices) > MAX_CHOICES:
        raise Refused(f"A question has no choices, or 2 to {MAX_CHOICES}, not {len(choices)}.")


def _is_valid_text(text: str) -> bool:
    is_encodable = text.encode(errors="replace").decode() == text  # half of a surrogate pair is not
    return 0 < len(text.strip()) <= MAX_QUESTION_CHARACTERS and is_encodable
