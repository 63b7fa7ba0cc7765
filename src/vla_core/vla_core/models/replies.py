"""Structured replies: JSON schemas, and extraction of JSON from prose, code fences or thinking."""

import json
import re
from collections.abc import Callable
from typing import Any

MAX_FALSE_STARTS = 200  # brackets that turn out to begin no JSON
JSON_OPENING = re.compile(r"[{\[]")
THINKING_BEGINS = re.compile(r"<think(?:ing)?>|<thought>|\[THINK\]|◁think▷")
THINKING_ENDS = re.compile(r"</think(?:ing)?>|</thought>|\[/THINK\]|◁/think▷")


class UnusableReply(ValueError):
    """What is wrong with a reply, in words that the model can act on."""


def record(**fields: dict[str, Any]) -> dict[str, Any]:
    """The schema of an object that has exactly these fields, in this order."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def text(max_length: int) -> dict[str, Any]:
    return {"type": "string", "minLength": 1, "maxLength": max_length}


def choice(*options: str) -> dict[str, Any]:
    return {"type": "string", "enum": list(options)}


def without_thinking(reply: str) -> str:
    """Some chat templates open the thinking in the prompt, so its end may be all that the reply shows of it."""
    answer = THINKING_ENDS.split(reply)[-1]
    if THINKING_BEGINS.search(answer):
        raise UnusableReply("Its thinking never ends, so it holds no answer.")
    return answer


def find_json(reply: str, fits: Callable[[Any], bool]) -> Any:
    """The one outermost value that fits, or None. Two that differ are not guessed between."""
    reply = without_thinking(reply)
    decoder = json.JSONDecoder(strict=False)
    found: list[Any] = []  # at most one value
    position = 0
    false_starts = 0
    while false_starts < MAX_FALSE_STARTS:
        start = JSON_OPENING.search(reply, position)
        if not start:
            break
        try:
            value, position = decoder.raw_decode(reply, start.start())
            json.dumps(value, ensure_ascii=False).encode()  # half of a surrogate pair is no text
        except json.JSONDecodeError as error:
            # What lies inside broken JSON is only a piece of the answer.
            position = max(error.pos, start.end())
            false_starts += 1
            continue
        except (RecursionError, ValueError):
            raise UnusableReply("Its JSON is nested too deeply, or holds a value that cannot be read.") from None
        if fits(value):
            if found and found != [value]:
                raise UnusableReply("It holds two different answers. Give one.")
            found = [value]
    return found[0] if found else None
