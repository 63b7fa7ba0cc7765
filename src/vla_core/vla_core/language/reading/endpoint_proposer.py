"""Proposals from a configured model, as JSON. It needs no log-probabilities: the model says whether it is sure."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

from vla_core.cancellation import Cancellation
from vla_core.language.reading.prompts import ENDPOINT_COMMAND_PROMPT, ENDPOINT_PHRASE_PROMPT
from vla_core.language.reading.proposal import (
    ACTIONS,
    BARE_ACTIONS,
    DIRECTIONS,
    EVERYTHING,
    MAX_STEPS,
    MAX_THINGS,
    MISSING,
    PLACE_RELATIONS,
    PLACING_ACTIONS,
    QUALIFIER_RELATIONS,
    Identity,
    Name,
    Proposal,
    Reference,
    Request,
    Step,
    UnknownPhrase,
)
from vla_core.models.client import ModelClient
from vla_core.models.messages import ModelRequest
from vla_core.models.replies import UnusableReply, choice, find_json, record
from vla_core.scene import Scene

NO_LABEL = "none"
KINDS = ("steps", "nothing", "unclear")
MAX_ANSWER_TOKENS = 1024
BOOLEAN = {"type": "boolean"}

T = TypeVar("T")


class EndpointProposer:
    """A `Proposer` on a `ModelClient`. Not every endpoint keeps to a schema, so each reply is checked."""

    def __init__(self, client: ModelClient) -> None:
        self._client = client

    def identify(
        self, words: str, phrases: Sequence[UnknownPhrase], scene: Scene, canceled: Cancellation
    ) -> list[Identity]:
        labels = dict.fromkeys(label for phrase in phrases for label in phrase.labels)
        schema = record(phrases=_list_of(record(means=choice(*labels, NO_LABEL), sure=BOOLEAN)))
        lines = [
            f"{number}. {_quoted(phrase.text)}. Options: {_quoted([*phrase.labels, NO_LABEL])}"
            for number, phrase in enumerate(phrases, 1)
        ]

        def read(reply: dict[str, Any]) -> list[Identity]:
            identities = []
            for entry, phrase in zip(_counted(reply, "phrases", len(phrases), len(phrases)), phrases, strict=True):
                label = _one_of(entry["means"], [*phrase.labels, NO_LABEL])
                identities.append(Identity("" if label == NO_LABEL else label, entry["sure"] is True))
            return identities

        return self._ask(ENDPOINT_PHRASE_PROMPT, [f"Request: {_quoted(words)}", *lines], schema, read, canceled)

    def propose(self, request: Request, canceled: Cancellation) -> Proposal:
        names = {name.text: name for name in (*request.mentioned, *request.others, EVERYTHING, MISSING)}
        reference = record(
            name=choice(*names), relation=choice("", *QUALIFIER_RELATIONS), landmarks=_list_of(choice(*names))
        )
        step = record(
            action=choice(*ACTIONS),
            things=_list_of(reference),
            relation=choice("", *PLACE_RELATIONS, *DIRECTIONS),
            places=_list_of(reference),
        )
        schema = record(kind=choice(*KINDS), steps=_list_of(step), sure=BOOLEAN)
        lines = [
            f"Request: {_quoted(request.typed)}",
            f"The same with the objects' names, and without what it forbids: {_quoted(request.simplified)}",
            f"Names from the request: {_quoted([name.text for name in request.mentioned])}",
            f"Other names: {_quoted([name.text for name in (*request.others, EVERYTHING, MISSING)])}",
            f"Relations: {_quoted(QUALIFIER_RELATIONS)}",
        ]

        def read(reply: dict[str, Any]) -> Proposal:
            kind = _one_of(reply["kind"], KINDS)
            if kind != "steps":
                return Proposal(nothing_to_do=kind == "nothing")
            steps = tuple(_step(entry, names) for entry in _counted(reply, "steps", 1, MAX_STEPS))
            return Proposal(steps, sure=reply["sure"] is True)

        return self._ask(ENDPOINT_COMMAND_PROMPT, lines, schema, read, canceled)

    def _ask(
        self,
        prompt: str,
        lines: list[str],
        schema: dict[str, Any],
        read: Callable[[dict[str, Any]], T],
        canceled: Cancellation,
    ) -> T:
        first_key = schema["required"][0]

        def read_text(text: str) -> T:
            try:
                return read(find_json(text, lambda value: isinstance(value, dict) and first_key in value))
            except (KeyError, TypeError):
                raise UnusableReply("It is not JSON with all the fields that were asked for.") from None

        request = ModelRequest(prompt, ("\n".join(lines),), schema, MAX_ANSWER_TOKENS)
        return self._client.ask(request, read_text, canceled)


def _step(entry: dict[str, Any], names: Mapping[str, Name]) -> Step:
    action = _one_of(entry["action"], ACTIONS)
    if action in BARE_ACTIONS:
        return Step(action)
    things = tuple(_reference(each, names) for each in _counted(entry, "things", 1, MAX_THINGS))
    if action == "shift":
        return Step(action, things, _one_of(entry["relation"], DIRECTIONS))
    if action not in PLACING_ACTIONS:
        return Step(action, things)
    relation = _one_of(entry["relation"], PLACE_RELATIONS)
    places = tuple(_reference(each, names) for each in _for_relation(entry, "places", relation))
    return Step(action, things, relation, places)


def _reference(entry: dict[str, Any], names: Mapping[str, Name]) -> Reference:
    name = names[_one_of(entry["name"], names)]
    if not entry["relation"]:
        return Reference(name)
    relation = _one_of(entry["relation"], QUALIFIER_RELATIONS)
    landmarks = tuple(names[_one_of(each, names)] for each in _for_relation(entry, "landmarks", relation))
    return Reference(name, relation, landmarks)


def _for_relation(entry: dict[str, Any], key: str, relation: str) -> list[Any]:
    count = 2 if relation == "between" else 1
    return _counted(entry, key, count, count)


def _counted(entry: dict[str, Any], key: str, fewest: int, most: int) -> list[Any]:
    values = entry[key]
    if not (isinstance(values, list) and fewest <= len(values) <= most):
        raise UnusableReply(f"`{key}` must be a list of {fewest if fewest == most else f'{fewest} to {most}'}.")
    return values


def _one_of(value: Any, options: Collection[str]) -> str:
    if value not in options:
        raise UnusableReply(f"{_quoted(value)} is not one of {_quoted(list(options))}.")
    return str(value)


def _list_of(item: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": item}


def _quoted(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
