"""Reading comprehension by a local language model that only chooses: among the choices, or a report's lines."""

from collections.abc import Sequence
from string import ascii_uppercase

from vla_core.cancellation import Cancellation
from vla_core.language.reading.local_proposer import Chooser

PREAMBLE = "Read the report of a robot's work at a desk, and answer the owner's question from it.\n\nReport:\n"
MAX_CHOOSABLE_LINES = len(ascii_uppercase)


def choice_probabilities(
    chooser: Chooser, lines: Sequence[str], question: str, choices: Sequence[str], canceled: Cancellation
) -> list[float]:
    report = "".join(f"- {line}\n" for line in lines)
    return _by_letter(chooser, f"{report}\nQuestion: {question}\n{_lettered(choices)}Answer:", len(choices), canceled)


def answering_line(chooser: Chooser, lines: Sequence[str], question: str, canceled: Cancellation) -> str:
    """Of a long report, only the last lines are offered."""
    lines = lines[-MAX_CHOOSABLE_LINES:]
    text = f"{_lettered(lines)}\nQuestion: {question}\nThe letter of the line that answers it:"
    probabilities = _by_letter(chooser, text, len(lines), canceled)
    return lines[probabilities.index(max(probabilities))]


def _lettered(entries: Sequence[str]) -> str:
    return "".join(f"{letter}. {entry}\n" for letter, entry in zip(ascii_uppercase, entries, strict=False))


def _by_letter(chooser: Chooser, text: str, count: int, canceled: Cancellation) -> list[float]:
    return chooser.choose(PREAMBLE, text, [f" {letter}" for letter in ascii_uppercase[:count]], canceled)
