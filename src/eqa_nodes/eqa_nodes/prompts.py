"""Prompts: the requests that reasoners make of their model, and the parsing of its replies."""

import re
from collections.abc import Sequence
from itertools import permutations
from string import ascii_uppercase
from typing import Any

from eqa_nodes.inquiry import Answer, Inquiry, Shot
from vla_core.answering.question_parsing import noun_mentions
from vla_core.models.likelihoods import MIN_OPTIONS_PROBABILITY
from vla_core.models.messages import ModelRequest
from vla_core.models.replies import UnusableReply, find_json, record
from vla_core.questions import WITHOUT_LOGPROBS_NOTE
from vla_core.status import Fault

PromptParts = Sequence[str | bytes]  # text and JPEG files, in order

CITATION = re.compile(r"(?:^|(?<=[.\s(]))\(?frames?:((?:[\s,]|and|none|\d{1,3}\b)+)[.)]*\s*\Z", re.IGNORECASE)
BRIEF_ANSWER_PROMPT = "Answer in a few words. If you cannot tell, give your best guess."
FRAME_ORDER_PROMPT = "The frames show one place, in order of time. "
CITATION_PROMPT = "\nThen add a line that names the frames which show it, as `Frames: 1`. For a guess, `Frames: none`."
MAX_TOKENS = 1024  # far more than an answer takes, since one that is cut off is an error
MAX_FIELD_CHARACTERS = 500
# Asked if a view suffices for a question, a small model may answer that question, and leave yes and no under 1%.
MIN_YES_OR_NO_PROBABILITY = 1e-6


def choice_likelihoods(
    inquiry: Inquiry,
    parts: PromptParts,
    question: str,
    choices: Sequence[str],
    min_probability: float = MIN_OPTIONS_PROBABILITY,
) -> list[float]:
    """The probability of each choice, from the first token of the model's reply; without logprobs, 1 or 0."""
    prompt, options = _multiple_choice_prompt(question, choices)
    request = ModelRequest("", (*parts, prompt))
    likelihoods = inquiry.model.likelihoods(request, options, inquiry.canceled, min_probability)
    if inquiry.model.chose_by_word and WITHOUT_LOGPROBS_NOTE not in inquiry.notes:
        inquiry.notes.append(WITHOUT_LOGPROBS_NOTE)
    return likelihoods


def probability_of_yes(inquiry: Inquiry, parts: PromptParts, question: str) -> float:
    return choice_likelihoods(inquiry, parts, question, ("yes", "no"), MIN_YES_OR_NO_PROBABILITY)[0]


def ask_text(inquiry: Inquiry, parts: PromptParts) -> str:
    return inquiry.model.write(ModelRequest("", tuple(parts), max_tokens=MAX_TOKENS), inquiry.canceled).strip()


def ask_json(inquiry: Inquiry, parts: PromptParts, **fields: dict[str, Any]) -> dict[str, str]:
    """Asks for a JSON object of text fields, each given by its schema. Raises `Fault` if the model gives none."""
    keys = ", ".join(fields)

    def parse(reply: str) -> dict[str, str]:
        values = find_json(reply, lambda value: isinstance(value, dict) and fields.keys() <= value.keys())
        if values is None:
            raise UnusableReply(f"It must be a JSON object with the keys {keys}.")
        return {name: _checked_field(name, values[name], schema) for name, schema in fields.items()}

    instruction = f"Reply with a JSON object that has the keys {keys}."
    request = ModelRequest("", (*parts, instruction), record(**fields), MAX_TOKENS)
    try:
        return inquiry.model.ask(request, parse, inquiry.canceled)
    except UnusableReply as problem:
        raise Fault(str(problem)) from None


def numbered_frames(shots: Sequence[Shot]) -> list[str | bytes]:
    if len(shots) == 1:
        return [shots[0].jpeg]
    return [part for number, shot in enumerate(shots, start=1) for part in (f"Frame {number}:", shot.jpeg)]


def question_with_choices(inquiry: Inquiry) -> str:
    return f"{inquiry.question} {' / '.join(inquiry.choices)}"


def tool_list(descriptions: dict[str, str]) -> str:
    return "".join(f"\n- {name} {description}" for name, description in descriptions.items())


def answer_from(inquiry: Inquiry, shots: Sequence[Shot], context: str = "") -> Answer:
    """Answers from frames and text. The evidence is the frames that the model cites, or else all of them."""
    parts = numbered_frames(shots)
    if context:
        parts.append(f"What is known:\n{context}")
    if inquiry.choices:
        likelihoods = choice_likelihoods(inquiry, parts, inquiry.question, inquiry.choices)
        return Answer.likeliest(inquiry.choices, likelihoods, shots)
    if not (shots or context):
        prompt = f"This is about a home that you cannot see. {inquiry.question}\n{BRIEF_ANSWER_PROMPT}"
        return Answer(ask_text(inquiry, [*parts, prompt]))
    return _free_text_answer(inquiry, parts, shots)


def was_seen(inquiry: Inquiry, answer: Answer) -> bool:
    """Whether the answer's evidence shows it. Unless the reasoner has said, the model is asked about the subject."""
    if answer.seen is not None:
        return answer.seen
    if not answer.evidence:
        return False
    mentions = [phrase for _, phrase in noun_mentions(inquiry.question)]
    shown = f"the {mentions[0]}" if mentions else f'the answer to "{inquiry.question}"'
    try:
        return probability_of_yes(inquiry, numbered_frames(answer.evidence), f"Can you see {shown}?") > 0.5
    except Fault as fault:  # the answer itself stands
        inquiry.notes.append(f"The model did not say whether it saw {shown}: {fault}")
        return False


def _free_text_answer(inquiry: Inquiry, parts: PromptParts, shots: Sequence[Shot]) -> Answer:
    question = inquiry.question
    instructions = BRIEF_ANSWER_PROMPT
    if len(shots) > 1:
        question = FRAME_ORDER_PROMPT + question
        instructions += CITATION_PROMPT
    reply = ask_text(inquiry, [*parts, f"{question}\n{instructions}"])
    citation = CITATION.search(reply)
    if not citation:
        return Answer(reply, shots)
    if citation.start() == 0:  # a small model may give the citation in place of the answer
        return Answer(ask_text(inquiry, [*parts, question]), shots)
    numbers = set(map(int, re.findall(r"\d+", citation[1])))
    cited = [shot for number, shot in enumerate(shots, start=1) if number in numbers]
    text = reply[: citation.start()].rstrip("( \n")
    if "none" in citation[1].casefold():
        return Answer(text, shots, seen=False)
    return Answer(text, cited, seen=True) if cited else Answer(text, shots)


def _multiple_choice_prompt(question: str, choices: Sequence[str]) -> tuple[str, list[str]]:
    """The prompt, and the option that stands for each choice in a reply.

    The options are the choices' first words, which small models know better than letters, unless those are alike.
    """
    first_words = [re.split(r"\W", choice.strip().casefold())[0] for choice in choices]
    if not all(first_words) or any(one.startswith(other) for one, other in permutations(first_words, 2)):
        letters = list(ascii_uppercase[: len(choices)])
        lettered = "".join(f"\n{letter}. {choice}" for letter, choice in zip(letters, choices, strict=True))
        return f"{question}{lettered}\nAnswer with the letter alone.", letters
    prompt = f"{question} Answer in one word."
    is_plain_yes_or_no = sorted(first_words) == ["no", "yes"] and len("".join(choices)) <= len("yesno")
    if not is_plain_yes_or_no:
        prompt = f"Options: {', '.join(choices)}.\n{prompt}"
    return prompt, first_words


def _checked_field(name: str, value: Any, schema: dict[str, Any]) -> str:
    if not isinstance(value, str) or len(value) > MAX_FIELD_CHARACTERS:
        raise UnusableReply(f"`{name}` must be a string of at most {MAX_FIELD_CHARACTERS} characters.")
    text = value.strip()
    if "enum" in schema and text not in schema["enum"]:
        raise UnusableReply(f"`{name}` must be one of: {', '.join(schema['enum'])}.")
    return text
