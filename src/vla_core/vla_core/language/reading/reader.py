"""Reading a goal: the parser first, and for what it cannot read a model, whose reading is checked against the words."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from vla_core.cancellation import Cancellation
from vla_core.language.grammar import normalise
from vla_core.language.grounding import ground_goal, ground_parts
from vla_core.language.reading.commands import CommandWriter
from vla_core.language.reading.evidence import doubts
from vla_core.language.reading.identification import has_unknown_phrases, identify_mentions
from vla_core.language.reading.mentions import TRASH
from vla_core.language.reading.names import request_for
from vla_core.language.reading.proposal import Proposer
from vla_core.language.reading.reader_model import NoReaderModel, ReaderModel
from vla_core.language.reading.reading import Reading
from vla_core.language.reading.screening import condition_in, doubt_about_wording, is_only_a_question, is_request
from vla_core.language.reading.wording import Wording, analyse
from vla_core.language.refusals import Absent, NotRead
from vla_core.language.subgoals import GroundedGoal, Put, moved_objects
from vla_core.language.wording import sentence
from vla_core.models.replies import UnusableReply
from vla_core.scene import Scene
from vla_core.status import Fault, Refused

__all__ = ["ReaderModel", "read_goal"]


def read_goal(
    words: str,
    scene: Scene,
    model: ReaderModel,
    canceled: Cancellation,
    vocabulary: Sequence[str] = (),
    before_loading: Callable[[str], None] = lambda name: None,
    perceived: bool = False,
) -> Reading:
    """`vocabulary` holds the mission's entries, which say where things belong.

    A plain command comes back as it is, even if it cannot be done, so that whoever grounds it says why. If the scene
    is `perceived` by cameras, the user's own nouns have been tried on it, and no model is asked for other names.
    """
    refusal = _parser_refusal(words, scene, vocabulary)
    if refusal is None:
        return Reading(words)
    is_plain = isinstance(refusal, Absent)
    wording = analyse(words, scene, vocabulary)
    if declined := _declined_by_rule(wording):
        return declined
    has_doubts = any(mention.doubt for mention in wording.mentions)
    if is_plain and not has_doubts and _is_plain_once_named(wording, scene, vocabulary):
        return Reading(wording.simplified)  # a slip of the keyboard
    if is_plain and perceived and not any(mention.label == TRASH for mention in wording.mentions):
        return Reading(words)
    try:
        proposer = model.open(before_loading)
        wording = identify_mentions(wording, scene, proposer, canceled, perceived)
        if is_plain and has_unknown_phrases(wording):
            return Reading(words)
        reading = _read_with_model(wording, scene, vocabulary, proposer, canceled)
    except NoReaderModel as reason:
        return Reading(words) if is_plain else Reading(reason=f"{refusal} {reason}")
    except UnusableReply as problem:
        raise Fault(str(problem)) from None
    if is_plain and not reading.command:  # what it names is indeed absent
        return Reading(words)
    return replace(reading, reader=model.author)


def _parser_refusal(words: str, scene: Scene, vocabulary: Sequence[str]) -> NotRead | Absent | None:
    """The refusal, if it is one that a model may overcome."""
    if normalise(words) in map(normalise, vocabulary):
        return None
    try:
        return next(iter(ground_parts(words, scene, vocabulary).absent), None)
    except (NotRead, Absent) as refusal:
        return refusal
    except Refused:
        return None


def _declined_by_rule(wording: Wording) -> Reading | None:
    if is_only_a_question(wording.text):
        return Reading(reason="That is a question, and asks for no motion.", nothing_to_do=True)
    if condition := condition_in(wording.text):
        return Reading(reason=f"The robot cannot wait or check a condition ('{condition}'). Ask when it is to act.")
    asks_for_more = is_request(wording.affirmed.replace("please", "")) or any(
        mention.ids for mention in wording.mentions
    )
    if wording.prohibitions.scopes and not asks_for_more:
        return Reading(reason="The words say only what is not to be done.", nothing_to_do=True)
    if not wording.affirmed:
        return Reading(reason="There are no words to read.")
    return None


def _read_with_model(
    wording: Wording, scene: Scene, vocabulary: Sequence[str], proposer: Proposer, canceled: Cancellation
) -> Reading:
    try:
        if _is_plain_once_named(wording, scene, vocabulary):
            command = wording.simplified
            goals = ground_goal(command, scene, vocabulary)
            found = [mention.doubt for mention in wording.mentions]
        else:
            proposal = proposer.propose(request_for(wording, scene), canceled)
            if not proposal.steps:
                reason = "The words ask for no motion." if proposal.nothing_to_do else "It is unclear what is asked."
                return Reading(reason=reason, nothing_to_do=proposal.nothing_to_do)
            writer = CommandWriter(wording, scene)
            command = writer.command(proposal.steps)
            goals = ground_parts(command, scene, vocabulary).goals
            found = [*doubts(proposal.steps, goals, wording, scene), *writer.doubts]
            found.append("" if proposal.sure else "The model is unsure.")
        for violation in _violations(goals, wording, scene):
            return Reading(reason=violation)
    except NotRead:
        return Reading(reason="The robot has no such action.")
    except Refused as refusal:
        return Reading(reason=str(refusal))
    doubt = next(filter(None, [wording.prohibitions.doubt, *found, _doubt_about_wording(wording, len(goals))]), "")
    meaning = " ".join(sentence(goal, scene) for goal in goals)
    protected = tuple(sorted(name for name in wording.prohibitions.protected if scene[name].movable))
    return Reading(command, sure=not doubt, meaning=meaning, reason=doubt, protected=protected)


def _is_plain_once_named(wording: Wording, scene: Scene, vocabulary: Sequence[str]) -> bool:
    """Whether the parser reads all of the words once slips are corrected, and descriptions replaced by names."""
    if wording.prohibitions.scopes:
        return False
    try:
        return bool(ground_goal(wording.simplified, scene, vocabulary))
    except Refused:
        return False


def _doubt_about_wording(wording: Wording, step_count: int) -> str:
    is_all_names = bool(wording.mentions) and all(mention.ids for mention in wording.mentions)
    return doubt_about_wording(wording.affirmed, step_count, is_all_names)


def _violations(goals: Sequence[GroundedGoal], wording: Wording, scene: Scene) -> Iterator[str]:
    """What the goals would do that the words rule out. No confirmation overrides this."""
    prohibitions = wording.prohibitions
    for subgoal in (goal.subgoal for goal in goals):
        for name in prohibitions.protected.intersection(moved_objects(subgoal)):
            yield f"The words say to leave the {scene[name].label} alone."
        if isinstance(subgoal, Put) and subgoal.destination.target in prohibitions.forbidden_places:
            yield f"The words rule out the {scene[subgoal.destination.target].label} as a place."
