"""Identification: a model says which kind of object a synonym or a description means, if any in the scene."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from vla_core.cancellation import Cancellation
from vla_core.language.reading import english
from vla_core.language.reading.mentions import Mention, identified, loosely_named
from vla_core.language.reading.phrase_chunks import Chunk
from vla_core.language.reading.proposal import Proposer, Role, UnknownPhrase, are_exclusive
from vla_core.language.reading.tokens import contains, is_a
from vla_core.language.reading.wording import Wording
from vla_core.lexicon import UNKNOWN_LABEL
from vla_core.scene import Scene, SceneObject

MAX_PHRASES = 6  # that are put to the model
PARTICLES = r"(?: (?:up|down|away|out|over|back|me|us|hold|rid|of|just|only))*"
MOVES_IT = re.compile(
    rf"\b(?:{english.PLACING}|{english.TAKING}|{english.GIVING}|{english.DISCARDING}|rid){PARTICLES}$"
)
OPERATES_IT = re.compile(rf"\b{english.OPERATING}$")
ASKS_FOR_IT = re.compile(rf"\b(?:{english.VERB_OR_GERUND}|need|want|like|have|use|sure(?: that)?){PARTICLES}$")
IS_TO_MOVE = re.compile(r"(?:should|must|needs?|goes|go|belongs?|ends?)\b")
LEFT_OR_RIGHT = re.compile(r"\b(?:left|right)\w* ")  # geometry decides which that is
WHOLE_PLACE = r"rest|mess|stuff|things?|objects?|items?|clutter|place|workspace|space|area|lot|others"
NOT_AN_OBJECT = rf"{WHOLE_PLACE}|way|hands?|arm|gripper|help|favou?r|care|time|moment|sec|second|bit|home|hello"


def identify_mentions(
    wording: Wording, scene: Scene, proposer: Proposer, canceled: Cancellation, perceived: bool
) -> Wording:
    mentions = wording.mentions
    unnamed = (mention for mention in mentions if not mention.ids)
    unknown = [each for each in unnamed if is_argument(each, mentions) or loosely_named(each, scene)][:MAX_PHRASES]
    if not unknown:
        return wording
    phrases = [
        UnknownPhrase(
            LEFT_OR_RIGHT.sub("", each.chunk.description),
            _possible_labels(each, mentions, scene),
            _role(each, mentions),
            _unlikely_labels(each, mentions, scene),
        )
        for each in unknown
    ]
    answers = dict(zip(unknown, proposer.identify(wording.typed, phrases, scene, canceled), strict=True))

    def with_answer(mention: Mention) -> Mention:
        if mention not in answers or not answers[mention].label:
            return mention
        label, sure = answers[mention]
        # From cameras, the thing that is meant may be in sight under a wrong label, or under none.
        is_sure = sure and not perceived
        return identified(mention, label, scene, "" if is_sure else f"'{mention.chunk.text}' may not be the {label}.")

    return replace(wording, mentions=tuple(map(with_answer, mentions)))


def has_unknown_phrases(wording: Wording) -> bool:
    return any(not mention.ids and is_argument(mention, wording.mentions) for mention in wording.mentions)


def is_argument(mention: Mention, mentions: Sequence[Mention]) -> bool:
    """Whether it stands where an object of the request would, and not in a remark."""
    chunk = mention.chunk
    if is_a(" ".join(chunk.core), NOT_AN_OBJECT):
        return False
    if is_moved(mention, mentions) or OPERATES_IT.search(chunk.lead) or IS_TO_MOVE.match(chunk.trail):
        return True
    is_governed = chunk.relation or chunk.lead in ("and", "of") or ASKS_FOR_IT.search(chunk.lead)
    is_in_a_note = (
        len(chunk.core) <= 2 and not contains(chunk.lead, english.VERB) and _leads_to_a_place(mention, mentions)
    )
    return bool((is_governed and (chunk.determiner or chunk.core[0] == "something")) or is_in_a_note)


def is_moved(mention: Mention, mentions: Sequence[Mention]) -> bool:
    """Whether it is the direct object of a verb of moving, or listed with one."""
    index = mentions.index(mention)
    is_listed = index > 0 and mention.chunk.lead == "and" and is_moved(mentions[index - 1], mentions)
    return is_listed or bool(MOVES_IT.search(mention.chunk.lead))


def _role(mention: Mention, mentions: Sequence[Mention]) -> Role:
    """In "take the pen on the book and put it in the box", the book is the source."""
    if is_moved(mention, mentions):
        return "moved"
    index = mentions.index(mention)
    follows_thing = index > 0 and is_moved(mentions[index - 1], mentions)
    is_before_placing = contains(mention.chunk.trail, english.SETS_IT_DOWN)
    is_support = mention.chunk.relation in ("in", "on") and follows_thing and is_before_placing
    return "source" if is_support or mention.chunk.relation == "from" else "other"


def _unlikely_labels(mention: Mention, mentions: Sequence[Mention], scene: Scene) -> frozenset[str]:
    """A table is seldom spoken of, except as where a thing is taken from."""
    role = _role(mention, mentions)
    named = [each.label for each in mentions if each.ids and are_exclusive(role, _role(each, mentions))]
    furniture = [item.label for item in scene.objects if item.is_furniture and mention.chunk.relation != "from"]
    return frozenset([*named, *furniture])


def _leads_to_a_place(mention: Mention, mentions: Sequence[Mention]) -> bool:
    """As "biro" does in "biro to holder"."""
    return mention is mentions[0] and mention.chunk.start == 0 and _is_only_prepositions(mention.chunk)


def _is_only_prepositions(chunk: Chunk) -> bool:
    return is_a(chunk.trail, rf"{english.PREPOSITION}(?: {english.PREPOSITION})?")


def _possible_labels(mention: Mention, mentions: Sequence[Mention], scene: Scene) -> tuple[str, ...]:
    """What is moved must be loose, and what is opened or switched must have a joint. Nothing goes onto itself."""
    items = nameable(scene)
    if is_moved(mention, mentions):
        items = [item for item in items if item.movable]
    elif OPERATES_IT.search(mention.chunk.lead):
        items = [item for item in items if item.joint or scene.parts(item.name)]
    elif mention.chunk.relation:
        moved = {each.ids for each in mentions if each.ids and is_moved(each, mentions)}
        items = [item for item in items if (item.name,) not in moved]
    labels = Counter(item.label for item in items)
    if LEFT_OR_RIGHT.search(" ".join([*mention.chunk.core, mention.chunk.side, ""])):  # one of several
        labels = Counter({label: count for label, count in labels.items() if count > 1}) or labels
    # Of two mugs, a description in yellow and white is of the one whose label has just those colours.
    colours = _colours_in(mention.chunk.text)
    exact = {label.split()[-1] for label in labels if colours and _colours_in(label) == colours}
    return tuple(label for label in labels if label.split()[-1] not in exact or _colours_in(label) == colours)


def _colours_in(text: str) -> set[str]:
    return set(re.findall(rf"\b{english.COLOUR}", text))


def nameable(scene: Scene) -> list[SceneObject]:
    """Knobs and doors go by the name of what they are part of."""
    return [
        item for item in scene.objects if item.label != UNKNOWN_LABEL and (not item.parent or item.label == "drawer")
    ]
