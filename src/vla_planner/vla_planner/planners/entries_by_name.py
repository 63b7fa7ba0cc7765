"""Entries by name: a vocabulary's entries, matched to a goal by their words alone, where no scene can ground it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from vla_core.language.entries import is_waste_container
from vla_core.language.grammar import normalise
from vla_core.language.parser import parse, sole_command
from vla_core.language.refusals import Ambiguous
from vla_core.language.subgoals import Wave
from vla_core.language.syntax import Command, Handover, NounPhrase, Placement, PutAway, Transport
from vla_core.lexicon import LabelMatch, canonical_words, match_label
from vla_core.mission import History, Plan, PlanStep
from vla_core.status import Refused

NO_POSES = "This robot gives no object poses"


def entry_asked_word_for_word(goal: str, vocabulary: Sequence[str]) -> str | None:
    """The entry that the goal repeats, if it says more than which kind of object goes where."""
    entries = (entry for entry in vocabulary if normalise(entry) == normalise(goal))
    return next((entry for entry in entries if not _is_simple(sole_command(entry))), None)


def plan_without_scene(goal: str, vocabulary: Sequence[str], history: History) -> Plan:
    """Only the history tells what is done."""
    if not vocabulary:
        raise Refused(f"{NO_POSES}, so list its skills in tasks.yaml, or plan with a model.")
    skills = {entry: sole_command(entry) for entry in vocabulary}
    verified = Counter(step.instruction for step in history.done)
    steps = []
    unmet = []
    for request in _requests(goal):
        fits = [entry for entry, skill in skills.items() if _serves(skill, request)]
        if len(fits) > 1 and isinstance(request, PutAway):
            raise Ambiguous(f"'{goal}' could mean {' or '.join(map(repr, fits))}. Say which.")
        if not fits:
            subject = f"the {request.things[0].text}" if isinstance(request, Transport) else "anything"
            unmet.append(f"No skill does that with {subject}.")
            continue
        count = request.things[0].count if isinstance(request, Transport) else 1
        for _ in range(count or 1):
            verified[fits[0]] -= 1
            if verified[fits[0]] < 0:
                steps.append(PlanStep(fits[0], "single" if count else "until_clear", "Asked for by name."))
    return Plan(tuple(steps), tuple(dict.fromkeys(unmet)))


def _requests(goal: str) -> Iterator[Command]:
    """The goal's commands, with one for each thing of a list."""
    for clause in parse(goal):
        plainest = clause.parses[0]
        if plainest.exceptions or plainest.avoiding or clause.slowly:
            raise Refused(f"{NO_POSES}, so ask only for what its skills do, or plan with a model (--model).")
        for command in plainest.commands:
            if not isinstance(command, Transport):
                yield command
            elif any(thing.is_everything for thing in command.things):
                raise Refused(f"{NO_POSES}, so name the objects, or plan with a model (--model).")
            else:
                yield from (replace(command, things=(thing,)) for thing in command.things)


def _is_simple(skill: Command | None) -> bool:
    if not isinstance(skill, Placement | Handover):
        return isinstance(skill, Wave)
    targets = skill.place.targets if isinstance(skill, Placement) else ()
    is_for_one = len(skill.things) == 1 and len(targets) < 2
    return is_for_one and all(phrase.is_bare_name for phrase in (*skill.things, *targets))


def _serves(skill: Command | None, request: Command) -> bool:
    if skill == request:
        return True
    if not (isinstance(skill, Placement | Handover) and _is_simple(skill) and isinstance(request, Transport)):
        return False
    if not _names(request.things[0], skill.things[0]) or skill.things[0].count not in (1, request.things[0].count):
        return False
    if isinstance(skill, Handover):
        return isinstance(request, Handover)
    if isinstance(request, PutAway):
        return not request.discard or any(is_waste_container(target.name) for target in skill.place.targets)
    if not isinstance(request, Placement) or replace(request.place, targets=()) != replace(skill.place, targets=()):
        return False
    return len(request.place.targets) == len(skill.place.targets) and all(
        map(_names, request.place.targets, skill.place.targets)
    )


def _names(said: NounPhrase, known: NounPhrase) -> bool:
    """Whether it says nothing that the entry does not: "the box" names "the white box", but not the other way round."""
    is_same_kind = match_label(canonical_words(said.name), known.name) >= LabelMatch.NOUN
    return said.is_bare_name and is_same_kind and set(said.colours) <= set(known.colours)
