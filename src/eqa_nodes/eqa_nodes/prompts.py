"""The questions that reasoners put to their model."""

import re
from collections.abc import Sequence
from itertools import permutations
from string import ascii_uppercase
from typing import Any

from eqa_nodes.inquiry import Answer, Inquiry, Shot
from vla_core.models.client import Unusable
from vla_core.models.likelihoods import MIN_OPTIONS_PROBABILITY
from vla_core.models.messages import Request
from vla_core.models.replies import find_json, record
from vla_core.status import Fault

Parts = Sequence[str | bytes]
CITATION = re.compile(r"(?:^|(?<=[.\s(]))\(?frames?:((?:[\s,]|and|\d{1,3}\b)+)[.)]*\s*\Z", re.IGNORECASE)
GUESS = "Answer in a few words. If you cannot tell, give your best guess."
MAX_TOKENS = 1024  # far more than an answer takes, since one that is cut off is an error
MAX_FIELD_CHARACTERS = 500
# Asked if a view suffices for a question, a small model may answer that question, and leave yes and no under 1%.
MIN_YES_OR_NO_PROBABILITY = 1e-6


def weigh(
    inquiry: Inquiry,
    parts: Parts,
    question: str,
    choices: Sequence[str],
    min_probability: float = MIN_OPTIONS_PROBABILITY,
) -> list[float]:
    """By each choice's first word, which small models know better than letters; by letters where those are alike."""
    firsts = [re.split(r"\W", choice.strip().casefold())[0] for choice in choices]
    if all(firsts) and not any(one.startswith(other) for one, other in permutations(firsts, 2)):
        options, text = firsts, f"{question} Answer in one word."
        if sorted(firsts) != ["no", "yes"] or len("".join(choices)) > len("yesno"):
            text = f"Options: {', '.join(choices)}.\n{text}"
    else:
        options = list(ascii_uppercase[: len(choices)])
        listed = "".join(f"\n{letter}. {choice}" for letter, choice in zip(options, choices, strict=True))
        text = f"{question}{listed}\nAnswer with the letter alone."
    return inquiry.model.likelihoods(Request("", (*parts, text)), options, inquiry.canceled, min_probability)


def affirms(inquiry: Inquiry, parts: Parts, question: str) -> float:
    return weigh(inquiry, parts, question, ("yes", "no"), MIN_YES_OR_NO_PROBABILITY)[0]


def say(inquiry: Inquiry, parts: Parts, max_tokens: int = MAX_TOKENS) -> str:
    return inquiry.model.write(Request("", tuple(parts), max_tokens=max_tokens), inquiry.canceled).strip()


def numbered(shots: Sequence[Shot]) -> list[str | bytes]:
    if len(shots) == 1:
        return [shots[0].jpeg]
    return [part for number, shot in enumerate(shots, start=1) for part in (f"Frame {number}:", shot.jpeg)]


def answer_from(inquiry: Inquiry, shots: Sequence[Shot], known: str = "") -> Answer:
    """It cites the frames that the model names, or else all that the model saw."""
    parts = [*numbered(shots), *([f"What is known:\n{known}"] if known else [])]
    if inquiry.choices:
        return Answer.likeliest(inquiry.choices, weigh(inquiry, parts, inquiry.question, inquiry.choices), shots)
    if not shots:
        return Answer(say(inquiry, [*parts, f"This is about a home that you cannot see. {inquiry.question}\n{GUESS}"]))
    order = "The frames show one place, in order of time. " * (len(shots) > 1)
    cite = "\nThen add a line that names the frames you relied on, beginning with `Frames:`." * (len(shots) > 1)
    reply = say(inquiry, [*parts, f"{order}{inquiry.question}\n{GUESS}{cite}"])
    if not (citation := CITATION.search(reply)):
        return Answer(reply, shots)
    if not citation.start():  # a small model cannot do both
        return Answer(say(inquiry, [*parts, f"{order}{inquiry.question}"]), shots)
    named = set(map(int, re.findall(r"\d+", citation[1])))
    cited = [shot for number, shot in enumerate(shots, start=1) if number in named]
    return Answer(reply[: citation.start()].rstrip("( \n"), cited or shots)


def decide(inquiry: Inquiry, parts: Parts, **fields: dict[str, Any]) -> dict[str, str]:
    """A JSON object of text fields. A model that will not give one is a `Fault`."""

    def read(reply: str) -> dict[str, str]:
        found = find_json(reply, lambda value: isinstance(value, dict) and fields.keys() <= value.keys())
        if found is None:
            raise Unusable(f"It must be a JSON object with the keys {', '.join(fields)}.")
        return {name: _field(name, found[name], schema) for name, schema in fields.items()}

    form = f"Reply with a JSON object that has the keys {', '.join(fields)}."
    try:
        return inquiry.model.ask(Request("", (*parts, form), record(**fields), MAX_TOKENS), read, inquiry.canceled)
    except Unusable as problem:
        raise Fault(str(problem)) from None


def _field(name: str, value: Any, schema: dict[str, Any]) -> str:
    if not isinstance(value, str) or len(value) > MAX_FIELD_CHARACTERS:
        raise Unusable(f"`{name}` must be a string of at most {MAX_FIELD_CHARACTERS} characters.")
    text = value.strip()
    if "enum" in schema and text not in schema["enum"]:
        raise Unusable(f"`{name}` must be one of: {', '.join(schema['enum'])}.")
    return text
