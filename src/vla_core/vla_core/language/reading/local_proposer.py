"""Proposals from a small local model, which writes a command one constrained choice at a time."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from vla_core.cancellation import Cancellation
from vla_core.language.reading.english import ALL_THINGS, CLOSING, DISTANCE, OUT_OF, SETS_IT_DOWN
from vla_core.language.reading.local_identification import identify_phrases
from vla_core.language.reading.prompts import COMMAND_EXAMPLES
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
from vla_core.language.reading.tokens import contains
from vla_core.scene import Scene

# The rules have screened the words, and check the steps. The model alone would give up on many a clear request.
NO_STEP_WEIGHT = 0.1
MAJORITY = 0.5
MIN_NEEDLESS_QUALIFIER_PROBABILITY = 0.8  # of "that is", after the name of an object that has no other of its kind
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
        return identify_phrases(partial(self._chooser.choose, canceled=canceled), words, phrases, scene)

    def propose(self, request: Request, canceled: Cancellation) -> Proposal:
        prompt = f"Request: {request.simplified.replace(' ,', ',').replace(' .', '.').replace(' ?', '?')}\nCommand:"

        def choose(command: str, options: list[str]) -> list[float]:
            return self._chooser.choose(COMMAND_EXAMPLES, prompt + command, options, canceled)

        return _CommandDecoder(choose, request).proposal()


def _is_only_a_place(name: Name) -> bool:
    return bool(name.mentions) and all(mention.chunk.relation for mention in name.mentions)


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
        if contains(self._request.simplified, CLOSING) and all(step.action != "close" for step in steps):
            self._command += ";"  # it often stops short of that step
            steps.append(self._step(self._verb()))
        return Proposal(tuple(steps))

    def _verb(self, no_steps: Sequence[str] = ()) -> str:
        spellings = {verb: verb for verb in (*VERBS.values(), *no_steps)} | OTHER_VERBS
        probabilities = self._choose(self._command, [f" {spelling}" for spelling in spellings])
        if contains(self._request.simplified, SETS_IT_DOWN):
            spellings["pick up"] = "put"
        totals = dict.fromkeys(spellings.values(), 0.0)
        for verb, probability in zip(spellings.values(), probabilities, strict=True):
            totals[verb] += probability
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
        is_shift = action != "push" and contains(self._request.simplified, DISTANCE)
        shifts = {f"to the {direction}": direction for direction in DIRECTIONS} if is_shift else {}
        names = self._places_for(things)
        may_have_place = names or self._request.has_unknown_phrases
        relation = self._word([*(PLACE_RELATIONS if may_have_place else ()), *shifts, "away"])
        if relation in shifts:
            return Step("shift", things, shifts[relation])
        if relation == "away":
            return Step("put away", things)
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

        mentioned = list(filter(suits, self._request.mentioned))
        names = [name for name in mentioned if not _is_only_a_place(name)] or mentioned
        if contains(self._request.simplified, ALL_THINGS):
            names.append(EVERYTHING)
        names = names or [*filter(suits, self._request.others), EVERYTHING]
        things = [self._reference(names)]
        while len(things) < min(MAX_THINGS, len(names)) and self._accepts(" and"):
            listed = [thing.name for thing in things if not thing.relation]
            things.append(self._reference([name for name in names if name not in listed]))
        return tuple(things)

    def _places_for(self, things: Sequence[Reference]) -> list[Name]:
        """The table is among them if the words end with it, or only take something out or off."""
        request = self._request

        def is_furniture(name: Name) -> bool:
            return request.scene[name.ids[0]].is_furniture

        itself = [thing.name for thing in things if len(thing.name.ids) == 1]
        names = [name for name in request.mentioned if name not in itself]
        if names and _is_only_a_place(names[-1]):
            names = [name for name in names[:-1] if not is_furniture(name)] + names[-1:]
        tables = list(filter(is_furniture, request.others)) if contains(request.simplified, OUT_OF) else []
        return [*names, *tables]

    def _reference(self, names: Sequence[Name]) -> Reference:
        name = self._name(names)
        landmarks = [other for other in self._request.mentioned if other != name]
        needed = MIN_NEEDLESS_QUALIFIER_PROBABILITY if len(name.ids) == 1 else MAJORITY
        if self._needs_qualifier(name):
            self._command += " that is"
        elif not (name.ids and landmarks and self._accepts(" that is", needed)):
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
        is_vague = name.count is not None and len(name.ids) > 1 and self._command.count(name.text) == 1
        return is_thing and is_vague and len([each for each in places if each not in name.mentions]) > 1

    def _name(self, names: Sequence[Name]) -> Name:
        may_be_missing = (
            self._request.has_unknown_phrases or any(name.ids and not name.mentions for name in names) or not names
        )
        by_text = {name.text: name for name in ([*names, MISSING] if may_be_missing else names)}
        # For "both pens" or "a pen", the model may well begin with "the".
        with_article = {
            f"the {text.split(maxsplit=1)[-1].removeprefix('the ')}": name for text, name in by_text.items()
        }
        spellings = by_text if len(by_text) == 1 else with_article | by_text
        return spellings[self._word(list(spellings))]

    def _accepts(self, text: str, min_probability: float = MAJORITY) -> bool:
        probability, _ = self._choose(self._command, [text, ""])
        if probability > min_probability:
            self._command += text
        return probability > min_probability

    def _word(self, options: Sequence[str]) -> str:
        probabilities = self._choose(self._command, [f" {each}" for each in options]) if len(options) > 1 else [1.0]
        best = options[probabilities.index(max(probabilities))]
        self._command += f" {best}"
        return best
