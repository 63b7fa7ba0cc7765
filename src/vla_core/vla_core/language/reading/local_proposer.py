"""Proposals from a small local model, which writes a command one constrained choice at a time."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Protocol

from vla_core.cancellation import Cancellation
from vla_core.language.reading.identification import nameable
from vla_core.language.reading.prompts import COMMAND_EXAMPLES, PHRASE_EXAMPLES
from vla_core.language.reading.proposal import (
    ACTIONS,
    BARE_ACTIONS,
    DIRECTIONS,
    EVERYTHING,
    MAX_STEPS,
    MAX_THINGS,
    MISSING,
    OPERATING_ACTIONS,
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
from vla_core.scene import Scene

NO_LABEL = "missing object"
MAX_NAME_WORDS = 3  # with its article. A longer phrase is a description
# A description is far more often of something in sight than a bare name is, and the model underrates that.
MISSING_WEIGHT_OF_DESCRIPTION = 0.2
MIN_NAME_PROBABILITY = 0.7  # for the model to count as sure of what a bare name means
MIN_DESCRIPTION_PROBABILITY = 0.5
# The rules have screened the words, and check the steps. The model alone would give up on many a clear request.
NO_STEP_WEIGHT = 0.1
VERBS = {action: action for action in ACTIONS} | {"shift": "move"}  # as the model writes them
# What it may start to write instead.
OTHER_VERBS = {"place": "put", "give": "hand me", "bring": "hand me", "clean": "put away", "slide": "push"}


class Chooser(Protocol):
    """A language model that continues a text with one of some options."""

    def choose(self, preamble: str, text: str, options: list[str], canceled: Cancellation) -> list[float]:
        """The probability of each option."""


class LocalProposer:
    """A `Proposer` on a `Chooser`."""

    def __init__(self, chooser: Chooser) -> None:
        self._chooser = chooser

    def identify(
        self, words: str, phrases: Sequence[UnknownPhrase], scene: Scene, canceled: Cancellation
    ) -> list[Identity]:
        labels = dict.fromkeys(item.label for item in nameable(scene))
        text = f"Objects: {', '.join(labels)}\nRequest: {' '.join(words.split())}\n"
        identities = []
        for phrase in phrases:
            text += f'"{phrase.text}" means the'
            spellings = _spellings(phrase.labels) | {NO_LABEL: NO_LABEL}
            probabilities = self._chooser.choose(PHRASE_EXAMPLES, text, [f" {each}" for each in spellings], canceled)
            is_description = len(phrase.text.split()) > MAX_NAME_WORDS
            identities.append(_identity(_totals(spellings, probabilities), is_description))
            text += f" {identities[-1].label or NO_LABEL}\n"
        return identities

    def propose(self, request: Request, canceled: Cancellation) -> Proposal:
        prompt = f"Request: {request.simplified.replace(' ,', ',').replace(' .', '.').replace(' ?', '?')}\nCommand:"

        def choose(command: str, options: list[str]) -> list[float]:
            return self._chooser.choose(COMMAND_EXAMPLES, prompt + command, options, canceled)

        return _CommandDecoder(choose, request).proposal()


def _spellings(labels: Sequence[str]) -> dict[str, str]:
    """Each label in full, and without its first words where no other label then reads the same."""
    shortened: dict[str, list[str]] = defaultdict(list)
    for label in labels:
        words = label.split()
        for count in range(1, len(words)):
            shortened[" ".join(words[count:])].append(label)
    unique = {spelling: meant[0] for spelling, meant in shortened.items() if len(meant) == 1}
    return unique | {label: label for label in labels}


def _totals(spellings: dict[str, str], probabilities: Sequence[float]) -> dict[str, float]:
    """The probability of each meaning, over all of its spellings."""
    totals: dict[str, float] = defaultdict(float)
    for meaning, probability in zip(spellings.values(), probabilities, strict=True):
        totals[meaning] += probability
    return totals


def _identity(totals: dict[str, float], is_description: bool) -> Identity:
    if is_description:
        totals[NO_LABEL] *= MISSING_WEIGHT_OF_DESCRIPTION
    best = max(totals, key=lambda label: totals[label])
    needed = MIN_DESCRIPTION_PROBABILITY if is_description else MIN_NAME_PROBABILITY
    return Identity("" if best == NO_LABEL else best, sure=totals[best] >= needed * sum(totals.values()))


class _CommandDecoder:
    """The grammar of commands, by recursive descent. The model makes each choice, given the command so far."""

    def __init__(self, choose: Callable[[str, list[str]], list[float]], request: Request) -> None:
        self._choose = choose
        self._request = request
        self._command = ""

    def proposal(self) -> Proposal:
        verb = self._verb(no_steps=["nothing", "unclear"])
        if verb in ("nothing", "unclear"):
            return Proposal(nothing_to_do=verb == "nothing")
        steps = [self._step(verb)]
        while self._accepts(";"):
            if len(steps) == MAX_STEPS:
                return Proposal()
            steps.append(self._step(self._verb()))
        return Proposal(tuple(steps))

    def _verb(self, no_steps: Sequence[str] = ()) -> str:
        spellings = {verb: verb for verb in (*VERBS.values(), *no_steps)} | OTHER_VERBS
        totals = _totals(spellings, self._choose(self._command, [f" {spelling}" for spelling in spellings]))
        for word in no_steps:
            totals[word] *= NO_STEP_WEIGHT
        return self._word([max(totals, key=lambda verb: totals[verb])])

    def _step(self, verb: str) -> Step:
        action = next(action for action in ACTIONS if VERBS[action] == verb)
        if action in BARE_ACTIONS:
            return Step(action)
        things = self._things(action)
        if action not in (*PLACING_ACTIONS, "shift"):
            return Step(action, things)
        shifts = {f"to the {direction}": direction for direction in DIRECTIONS} if action == "shift" else {}
        relation = self._word([*PLACE_RELATIONS, *shifts, "away"])
        if relation in shifts:
            return Step(action, things, shifts[relation])
        if relation == "away":
            return Step("put away", things)
        furniture = [name for name in self._request.others if self._request.scene[name.ids[0]].is_furniture]
        names = self._places_for(things, furniture)
        places = [self._reference(names)]
        if relation == "between":
            self._command += " and"
            places.append(self._reference(names))
        return Step("push" if action == "push" else "put", things, relation, tuple(places))

    def _things(self, action: str) -> tuple[Reference, ...]:
        """Among those that the words mention, if they mention any that the action could be for."""
        scene = self._request.scene

        def suits(name: Name) -> bool:
            item = scene[name.ids[0]]
            return bool(item.joint or scene.parts(item.name)) if action in OPERATING_ACTIONS else item.movable

        names = list(filter(suits, self._request.mentioned)) or list(filter(suits, self._request.others))
        things = [self._reference([*names, EVERYTHING])]
        while len(things) < min(MAX_THINGS, len(names)) and self._accepts(" and"):
            things.append(self._reference(names))
        return tuple(things)

    def _places_for(self, things: Sequence[Reference], extra: Sequence[Name] = ()) -> list[Name]:
        itself = [thing.name for thing in things if len(thing.name.ids) == 1]
        return [name for name in (*self._request.mentioned, *extra) if name not in itself]

    def _reference(self, names: Sequence[Name]) -> Reference:
        name = self._name(names)
        landmarks = [other for other in self._request.mentioned if other != name]
        if self._needs_qualifier(name):
            self._command += " that is"
        elif not (name.ids and landmarks and self._accepts(" that is")):
            return Reference(name)
        relation = self._word(QUALIFIER_RELATIONS)
        chosen = [self._name(landmarks)]
        if relation == "between":
            self._command += " and"
            chosen.append(self._name([other for other in landmarks if other not in chosen]))
        return Reference(name, relation=relation, landmarks=tuple(chosen))

    def _needs_qualifier(self, name: Name) -> bool:
        """For the first use of a name that means one of several, if the words give a place besides its destination."""
        places = [mention for each in self._request.mentioned for mention in each.mentions if mention.chunk.relation]
        is_thing = any(not mention.chunk.relation for mention in name.mentions)
        is_vague = name.count == 0 and len(name.ids) > 1 and self._command.count(name.text) == 1
        return is_thing and is_vague and len([each for each in places if each not in name.mentions]) > 1

    def _name(self, names: Sequence[Name]) -> Name:
        may_be_missing = self._request.has_unknown_phrases or not any(name.mentions for name in names)
        by_text = {name.text: name for name in ([*names, MISSING] if may_be_missing else names)}
        return by_text[self._word(list(by_text))]

    def _accepts(self, text: str) -> bool:
        return bool(self._text([text, ""]))

    def _word(self, options: Sequence[str]) -> str:
        return self._text([f" {option}" for option in options]).strip()

    def _text(self, options: list[str]) -> str:
        probabilities = self._choose(self._command, options) if len(options) > 1 else [1.0]
        best = options[probabilities.index(max(probabilities))]
        self._command += best
        return best
