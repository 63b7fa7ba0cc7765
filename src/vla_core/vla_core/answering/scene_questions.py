"""Scene questions, answered by rule: where an object is, its colour, and which or how many objects are somewhere.

A question with a word that the rules do not know gets no answer, rather than that of another question.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from vla_core.answering.question_parsing import asks_count, asks_existence, asks_place, noun_mentions, plain_words
from vla_core.answering.scene_facts import RuleAnswer, SceneFacts, listing
from vla_core.descriptions import count_of_objects
from vla_core.language.grammar import GENERIC_NOUNS, RELATION, singular
from vla_core.language.reading import english
from vla_core.language.reading.tokens import contains, is_a
from vla_core.lexicon import known_colours
from vla_core.phrases import matching
from vla_core.scene import SceneObject

PLACE_PREPOSITIONS = ("in", "into", "inside", "on", "onto", "to")
NEARBY_RELATIONS = ("beside", "under", "front", "back", "left", "right")  # keys of the grammar's RELATIONS
ANY_PLACE = ("container", "receptacle", "destination", "spot")
ANY_THING = (*GENERIC_NOUNS, "stuff", "piece")
NOT_PUT_AWAY = r"(?:not|never) (?:\w+ ){0,3}(?:away|cleared|tidied|cleaned)(?: up| away)?"
LEFT_OUT = rf"left(?! of)|remain\w*|stay\w*|lying (?:around|about|out)|loose|still out|{NOT_PUT_AWAY}"
PUT_AWAY = r"away|cleared|tidied|stored|(?:off|from) the (?:desk|table)"
HOLDING = r"holding|gripper|(?:your|its|robot is) hand"
HOLDS = r"contains?|holds?|receive\w*"
# After one of these, the plain reading of a question would be wrong.
CHANGES_THE_SENSE = (
    r"not|never|except|besides|other|why|when did|should|would|will|ha(?:ve|s|d) to|more|most|less|fewer|than|or"
    r"|(?:can|could) you(?! (?:see|tell|find|spot|count|list|name)\b)"
    r"|again|throw\w* (?:away|out)|drop(?:ped)?(?! .*\bin)"
)
KNOWN_WORD = (
    rf"{english.FINITE_VERB}|{english.PREPOSITION}|{english.DETERMINER}|{english.OBJECT_PRONOUN}|{english.LINKING}"
    rf"|{english.SUBJECT_PRONOUN}|{english.OTHER_FUNCTION_WORDS}|{english.CONJUNCTION}|{english.VERB_OR_GERUND}"
    rf"|{LEFT_OUT}|{PUT_AWAY}|{HOLDS}|{english.PLACING}e?d|(?:thing|object|item)s?|robot|arm|mission|run|scene|view"
    "|can|see|seen|tell|know|right|ended|finished|finish|over|done|went|got|get|made|make|wound|wind|land|landed|thrown"
    "|dropped|around|about|ones?|else|anywhere|present|visible|finally|eventually|actually|really|following|lying|yet|already"
)

Condition = Callable[[SceneObject], bool]


@dataclass(frozen=True)
class SceneQuery:
    """The objects that a question is about, and the condition that it puts to them."""

    text: str  # the question, in plain words
    subject: str  # empty for anything
    items: Sequence[SceneObject]
    condition: Condition | None = None
    condition_words: str = ""

    @property
    def selected(self) -> list[SceneObject]:
        return list(filter(self.condition, self.items))


def answer_about_scene(question: str, facts: SceneFacts) -> RuleAnswer | None:
    """None if the rules cannot read the question."""
    text = plain_words(question)
    if contains(re.sub(NOT_PUT_AWAY, "", text), CHANGES_THE_SENSE):
        return None
    query = read_query(text, facts)
    if query is None:
        return None
    if query.subject and not query.items:
        return _absent(query, facts)
    if asks_count(text):
        return _count(query, facts)
    if contains(text, "colou?r") and query.subject:
        return _colours(query, facts)
    if query.subject and (asks_place(text) or contains(text, "|".join([*ANY_PLACE, "what happened to|do with"]))):
        return _places(query, facts)
    if not is_fully_read(text):
        return None
    if contains(text, "what|which|list|name"):
        return _listing(query, facts)
    return _yes_or_no(query, facts)


def read_query(text: str, facts: SceneFacts) -> SceneQuery | None:
    """None if it names a place that the scene lacks, or more objects than it has roles for."""
    mentions = [(before, phrase) for before, phrase in noun_mentions(text) if _is_particular(phrase)]
    nearby = next((found for found in RELATION.finditer(text) if found.lastgroup in NEARBY_RELATIONS), None)
    place = ""
    if mentions and (nearby or mentions[-1][0] in (*PLACE_PREPOSITIONS, "off", "from") or contains(text, HOLDS)):
        is_subject = len(mentions) == 1 and contains(text, "|".join([*ANY_PLACE, "happened to"]))
        place = "" if is_subject else mentions.pop()[1]
    if len(mentions) > 1 or (place and not matching(facts.scene, place)):
        return None
    subject = mentions[0][1] if mentions else ""
    items = matching(facts.scene, subject) if subject else facts.loose
    if nearby and place:
        neighbours = matching(facts.scene, f"all things {nearby[0]} the {place}")
        return SceneQuery(text, subject, items, neighbours.__contains__, f"{nearby[0]} the {place}")
    return SceneQuery(text, subject, items, *_condition(text, place, facts))


def _condition(text: str, place: str, facts: SceneFacts) -> tuple[Condition | None, str]:
    places = matching(facts.scene, place) if place else []
    if contains(text, HOLDING):
        return lambda item: item.name in facts.held, "in the robot's gripper"
    if places and not places[0].is_furniture:
        return lambda item: facts.place_of(item) in places, f"in or on the {places[0].label}"
    if contains(re.sub(NOT_PUT_AWAY, "", text), PUT_AWAY):
        return lambda item: not (facts.is_left_out(item) or item.name in facts.never_moved), "put away"
    if places or contains(text, LEFT_OUT):
        return facts.is_left_out, f"out on the {places[0].label if places else 'table'}"
    return None, ""


def _is_particular(phrase: str) -> bool:
    return singular(phrase.split()[-1]) not in (*ANY_PLACE, *ANY_THING, "gripper", "hand")


def is_fully_read(text: str, own_words: str = "list|name|holding") -> bool:
    """Whether it is one clause whose words, but for the noun phrases and a rule's `own_words`, are the usual ones."""
    for _, phrase in list(noun_mentions(text)):
        text = re.sub(rf"\b{re.escape(phrase)}\b", "", text, count=1)
    words = re.sub(rf"\b(?:{own_words})\b", "", text).rstrip(" ?.").split()
    return all(is_a(word, KNOWN_WORD) for word in words)


def _absent(query: SceneQuery, facts: SceneFacts) -> RuleAnswer | None:
    """A phrase that fits no label may still be another word for an object, so this answer is a guess."""
    without_last_word = query.subject.rpartition(" ")[0]
    ends_in_predicate = without_last_word and matching(facts.scene, without_last_word)  # "is the pen sharp?"
    if ends_in_predicate or not is_fully_read(query.text, "many|colou?r"):
        return None
    unnamed = f" {count_of_objects(facts.unnamed_count)} could not be named." if facts.unnamed_count else ""
    named = listing([item for item in facts.scene.objects if item.movable])
    return RuleAnswer(f"I see no {query.subject}. I see {named}.{unnamed}", "no", seen=False)


def _count(query: SceneQuery, facts: SceneFacts) -> RuleAnswer | None:
    if not is_fully_read(query.text, "many|number|count|total|altogether"):
        return None
    selected = query.selected
    of_all = f" {query.condition_words}, of {len(query.items)}" if query.condition else ""
    which = f": {listing(selected)}" if selected else ""
    return facts.answer(f"{len(selected)}{of_all}{which}.", str(len(selected)), selected or query.items)


def _colours(query: SceneQuery, facts: SceneFacts) -> RuleAnswer | None:
    items = query.selected
    colours = [" and ".join(known_colours(item.label, item.colours)) for item in items]
    if not (colours and all(colours)):
        return None
    words = ", ".join(dict.fromkeys(colours))
    return RuleAnswer(f"{words.capitalize()}.", words, tuple(item.name for item in items))


def _places(query: SceneQuery, facts: SceneFacts) -> RuleAnswer:
    items = query.selected or query.items
    gist = " ".join("table desk" if facts.is_left_out(item) else facts.whereabouts(item) for item in items)
    return facts.answer(" ".join(dict.fromkeys(map(facts.sentence, items))), gist, items)


def _listing(query: SceneQuery, facts: SceneFacts) -> RuleAnswer | None:
    if query.condition is None and not contains(query.text, "see|there|present|visible"):
        return None
    selected = query.selected
    words = listing(selected)
    unnamed = f" {count_of_objects(facts.unnamed_count)} could not be named." if facts.unnamed_count else ""
    heading = f"{query.condition_words.capitalize()}: " if query.condition else "I see "
    return facts.answer(f"{heading}{words}.{unnamed}", words, selected)


def _yes_or_no(query: SceneQuery, facts: SceneFacts) -> RuleAnswer | None:
    selected = query.selected
    is_about_any = asks_existence(query.text) or contains(query.text, "any|anything|something|an?")
    if query.condition is None and not asks_existence(query.text):
        return None
    is_so = bool(selected) if is_about_any else len(selected) == len(query.items)
    reply = "yes" if is_so else "no"
    shown = query.items if query.subject else selected
    return facts.answer(" ".join([f"{reply.capitalize()}.", *map(facts.sentence, shown)]), reply, shown)
