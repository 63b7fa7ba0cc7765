"""The check of a model's reading against the words, by rule: each part needs evidence, and no part may be left over."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from vla_core.language.reading import english
from vla_core.language.reading.commands import section_of
from vla_core.language.reading.identification import WHOLE_PLACE, is_argument, is_moved
from vla_core.language.reading.mentions import Mention
from vla_core.language.reading.proposal import EVERYTHING, OPERATING_ACTIONS, PLACING_ACTIONS, Name, Reference, Step
from vla_core.language.reading.screening import is_note
from vla_core.language.reading.tokens import contains, is_a
from vla_core.language.reading.wording import Wording
from vla_core.language.subgoals import GroundedGoal, Put, moved_objects
from vla_core.scene import Scene

WHERE_IT_ENDS = r"sure|ensure|belongs?|go|goes|ends? up|should|must|needs?|want|like|have|placed|leave|fill"
SAME_CLAUSE = r"(?: (?!and|then)\w+){0,8}"
# Words that ask for an operation beyond doubt.
OPERATION_CUES = {
    "open": r"(?<!the )open(?:ing)?",
    "close": english.CLOSING,
    "turn on": r"(?:turn|switch|power)\w*(?: it)? on|(?<!de)activat\w+|ignit\w+",
    "turn off": r"(?:turn|switch|power|shut)\w*(?: it)? off|deactivat\w+|extinguish\w*",
}
# Words of which an action needs at least one.
ACTION_CUES = {
    "put": rf"{english.PLACING}|{english.TAKING}|{english.DISCARDING}|{WHERE_IT_ENDS}",
    "push": english.PUSHING,
    "shift": english.PLACING,
    "put away": rf"away|back|belongs?|return\w*|sto(?:re|w)|stash|{english.TIDYING}|{english.DISCARDING}",
    "throw away": rf"{english.DISCARDING}|{english.WASTE}",
    "hand me": rf"(?:{english.GIVING}|get|grab|toss|throw|lend) (?:me|us)|to me|hand|pass|bring|fetch"
    r"|i (?:\w+ )?(?:need|want|have|get|borrow|use|like)",
    "pick up": rf"{english.TAKING}",
    "open": rf"{OPERATION_CUES['open']}|opened|access|(?:pull|slid|draw)\w*{SAME_CLAUSE} out",
    "close": rf"{OPERATION_CUES['close']}|seal\w*|secur\w+|push\w*{SAME_CLAUSE} in",
    "turn on": rf"{OPERATION_CUES['turn on']}|(?:turn\w*|switch\w*|is|be|get){SAME_CLAUSE} on|start\w*|light"
    r"|(?:heat|fire|power) up|preheat|engage|initiate",
    "turn off": rf"{OPERATION_CUES['turn off']}|off|shut down",
    "wave": r"wav(?:e|ing)|hello|hi|greet\w*|(?:good)?bye",
    "go home": r"home|(?:rest\w*|start\w*|initial) pos\w+|park|retract",
}
PRONOUN_PLACE = r"inside|within|there|therein|on top|(?:in|into|on|onto|upon|atop|to) (?:it|them)|in(?= [.,]|$| and)"
SUPPORTING = {"in", "on", "on top of", "to"}


def doubts(steps: Sequence[Step], goals: Sequence[GroundedGoal], wording: Wording, scene: Scene) -> Iterator[str]:
    """`goals` are the steps, grounded."""
    is_only_placement = len([step for step in steps if step.places]) == 1
    for step in steps:
        yield from _doubts_about_action(step, any(each.action != "pick up" for each in steps), wording)
        for thing in step.things:
            yield from _doubts_about_thing(thing, step, wording)
        for place in step.places:
            yield from _doubts_about_place(place.name, step.relation, is_only_placement, wording, scene)
        for reference in (*step.things, *step.places):
            yield from _doubts_about_qualifier(reference)
    for action, cue in OPERATION_CUES.items():
        if contains(_outside_mentions(wording), cue) and all(step.action != action for step in steps):
            yield f"The words also say to {action} something."
    yield from _mentions_left_over(steps, goals, wording, scene)


def _outside_mentions(wording: Wording) -> str:
    """So that "bin" and "open" count only as verbs."""
    text = wording.simplified
    for mention in wording.mentions:
        if mention.ids and mention.label != "trash":
            text = text.replace(mention.text, "the thing")
    return text


def _doubts_about_action(step: Step, has_other_action: bool, wording: Wording) -> Iterator[str]:
    text = _outside_mentions(wording)
    has_other_words = any(not mention.ids for mention in wording.mentions)
    is_verbless = is_note(text) and not (has_other_words or contains(text, english.VERB_OR_GERUND))
    names_bin = any(is_a(mention.label.rpartition(" ")[2], "bin") for mention in wording.mentions)
    is_implied = (is_verbless and step.action in ("put", "put away")) or (names_bin and step.action == "throw away")
    if not (is_implied or contains(text, ACTION_CUES[step.action])):
        yield f"No word says to {step.action.removesuffix(' me')} anything."
    if step.action == "shift" and not contains(text, rf"(?:{english.POSITION_CUES[step.relation]})(?:wards?|s)?"):
        yield f"No word says '{step.relation}'."
    if step.action == "pick up" and contains(text, english.SETS_IT_DOWN) and not has_other_action:
        yield "The words also say to put it somewhere."
    if step.action == "put away" and contains(text, english.DISCARDING) and not contains(text, "put|tidy|clean"):
        yield "The words may say to throw it away."


def _doubts_about_thing(thing: Reference, step: Step, wording: Wording) -> Iterator[str]:
    name = thing.name
    if name == EVERYTHING:
        if not contains(wording.affirmed, english.ALL_THINGS if step.action == "put away" else "everything|all"):
            yield "No word says that everything is meant."
    elif not name.mentions:
        yield f"The words do not mention {name.text}."
    elif step.action not in OPERATING_ACTIONS and all(mention.chunk.relation for mention in name.mentions):
        yield f"The words give {name.text} only as a place."
    if name.count is None and wording.prohibitions.doubt_about_groups:
        yield wording.prohibitions.doubt_about_groups


def _doubts_about_place(
    name: Name, relation: str, is_only_placement: bool, wording: Wording, scene: Scene
) -> Iterator[str]:
    if not name.mentions:
        if not (scene[name.ids[0]].is_furniture and contains(wording.affirmed, english.OUT_OF)):
            yield f"The words do not mention {name.text}."
        return
    # In "the pen by the box goes in the box", the last says where to.
    said = {mention.chunk.relation for mention in name.mentions}
    if is_only_placement:
        said = set([mention.chunk.relation for mention in name.mentions if mention.chunk.relation][-1:])
    is_pronoun = relation in SUPPORTING and contains(wording.affirmed, PRONOUN_PLACE)
    is_filled = relation == "in" and not any(said) and contains(wording.affirmed, "add|fill|contains?|has|holds")
    if not (is_pronoun or is_filled or section_of(name, scene) or _agrees(relation, said)):
        yield f"The words do not say '{relation} {name.text}'."


def _doubts_about_qualifier(reference: Reference) -> Iterator[str]:
    for landmark in reference.landmarks[:1]:
        said = {mention.chunk.relation.replace("from", "on", 1) for mention in landmark.mentions}
        relation = {"closest to": "next to", "farthest from": "farthest on"}.get(reference.relation, reference.relation)
        if not _agrees(relation, said):
            yield f"The words do not say '{reference.relation} {landmark.text}'."


def _agrees(relation: str, said: set[str]) -> bool:
    return relation in said or (relation in SUPPORTING and bool(said & SUPPORTING))


def _mentions_left_over(
    steps: Sequence[Step], goals: Sequence[GroundedGoal], wording: Wording, scene: Scene
) -> Iterator[str]:
    references = [reference for step in steps for reference in (*step.things, *step.places)]
    names = [name for reference in references for name in (reference.name, *reference.landmarks)]
    used = {name for each in names for name in each.ids} | wording.prohibitions.protected
    used |= {goal.subgoal.destination.target for goal in goals if isinstance(goal.subgoal, Put)}
    operated = (name for goal in goals for name in moved_objects(goal.subgoal) if scene[name].parent)
    used |= set(operated)
    used |= {scene[name].parent for name in used if name}
    is_for_everything = EVERYTHING in names
    for mention, following in zip_longest(wording.mentions, wording.mentions[1:]):
        if mention.ids and not used.isdisjoint(mention.ids):
            if mention.doubt:
                yield mention.doubt
        elif _matters(mention, following, steps, wording, scene) or (
            is_for_everything and _limits_tidying(mention, scene)
        ):
            yield f"That leaves out '{mention.chunk.text}'."


def _matters(
    mention: Mention, following: Mention | None, steps: Sequence[Step], wording: Wording, scene: Scene
) -> bool:
    """Whether a mention that no step uses may be a thing to move or its place, rather than part of a remark."""
    chunk = mention.chunk
    if mention.ids:
        item = scene[mention.ids[0]]
        has_place = any(step.places for step in steps)
        return (
            chunk.relation != "from" and not (item.is_furniture and (has_place or not chunk.relation))
        ) or item.movable
    if not is_argument(mention, wording.mentions):
        return False
    if not chunk.relation:
        return is_moved(mention, wording.mentions)
    is_before_place = bool(following and following.chunk.relation and not contains(following.chunk.lead, english.VERB))
    has_no_place = not any(step.action in (*PLACING_ACTIONS, *OPERATING_ACTIONS) for step in steps)
    return chunk.relation != "from" and (has_no_place or (is_before_place and bool(following and following.ids)))


def _limits_tidying(mention: Mention, scene: Scene) -> bool:
    """As "the shelf" does in "tidy the shelf"."""
    is_whole = is_a(mention.chunk.core[-1], WHOLE_PLACE) or any(scene[name].is_furniture for name in mention.ids)
    return not is_whole and bool(re.search(rf"{english.TIDYING}(?: up| out| off)?$", mention.chunk.lead))
