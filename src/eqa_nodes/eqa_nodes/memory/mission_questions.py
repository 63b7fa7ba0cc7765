"""Mission questions, answered by rule from the record: how it ended, what failed, what was moved, and what is where."""

import re
from collections.abc import Callable, Sequence

from eqa_nodes.memory.mission_record import MissionRecord, StepRecord
from vla_core.answering.question_parsing import asks_count, asks_place, plain_words
from vla_core.answering.scene_facts import RuleAnswer, listing
from vla_core.answering.scene_questions import answer_about_scene, is_fully_read, read_query
from vla_core.language.reading.tokens import contains
from vla_core.scene import SceneObject

ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
SUCCESSFUL_OUTCOMES = ("completed", "already_met")
OPEN_QUESTION = "what|which|why|how|where"
AT_START = r"(?:at|in) the (?:very )?(?:start|beginning|outset)|at first|initially|originally|before .*"
SUCCESS = r"succe\w+|complet\w+|accomplish\w*|achiev\w+|work(?:ed)?|go well|went well|manage\w*|done|finish\w*"
FAILURE = r"fail\w*|wrong|unsuccessful|unfinished|incomplete|(?:give|gave) up|not (?:\w+ ){0,3}" + f"(?:{SUCCESS})"
TROUBLE = "problems?|trouble|mishaps?|hiccups?"
RETRY = r"retr(?:y|ies|ied)|(?:try|tried) .*again|(?:another|second|than one) (?:try|attempt)"
WHOLE_MISSION = r"mission|run|task|goal|job|clean-?up|cleaning|it|robot|everything"
MOVING = r"moved?|pick(?:ed)?|handled?|touch(?:ed)?|grab(?:bed)?|grasp(?:ed)?|lift(?:ed)?|dealt?"
UNMOVED = rf"untouched|unmoved|alone|(?:not|never) (?:\w+ ){{0,3}}(?:{MOVING})"
MISSION_WORDS = (
    rf"{FAILURE}|{SUCCESS}|{TROUBLE}|{RETRY}|{WHOLE_MISSION}|{UNMOVED}|{MOVING}|{'|'.join(ORDINALS)}|last|final|\d\d?"
    "|steps?|many|times|long|seconds|asked|told|instruction|outcome|result|verified"
)

Rule = Callable[[str, MissionRecord], RuleAnswer | None]


def answer_about_mission(question: str, record: MissionRecord) -> RuleAnswer | None:
    """None if the rules cannot read the question."""
    text = plain_words(question)
    rules: list[Rule] = [_scene]
    if is_fully_read(text, MISSION_WORDS):
        rules = [_duration, _goal, _problems, _step_count, _order, _motion, _outcome, _scene]
    return next(filter(None, (rule(text, record) for rule in rules)), None)


def _duration(text: str, record: MissionRecord) -> RuleAnswer | None:
    if not contains(text, "how long|how many seconds") or contains(text, "step"):
        return None
    return RuleAnswer(f"{record.duration_s:.0f} s, on the robot's clock.", f"{record.duration_s:.0f}")


def _goal(text: str, record: MissionRecord) -> RuleAnswer | None:
    if not re.match(r"what (?:\w+ ){1,4}(?:asked|told|goal|instruction|task|command)\b", text):
        return None
    return RuleAnswer(record.goal, record.goal)


def _problems(text: str, record: MissionRecord) -> RuleAnswer | None:
    """Failed steps; or, where the question asks for those, steps that were tried again or were disturbed."""
    failed = [step for step in record.steps if step.verdict != "completed"]
    if contains(text, RETRY):
        steps = [step for step in record.steps if step.retries]
    elif contains(text, f"{TROUBLE}|wrong"):
        steps = [step for step in record.steps if step.retries or step.faults or step in failed]
    elif contains(text, FAILURE):
        steps = failed
    else:
        return None
    if subject := _subject_items(text, record):
        steps = [step for step in steps if any(item.name in record.troubled_objects(step) for item in subject)]
    elif not (steps or record.outcome in SUCCESSFUL_OUTCOMES or contains(text, f"steps?|{RETRY}|{TROUBLE}")):
        return RuleAnswer(record.remark, record.remark if contains(text, OPEN_QUESTION) else "yes")
    elif contains(text, "mission|run|task") and not contains(text, f"{OPEN_QUESTION}|steps?|any\\w*|{RETRY}|{TROUBLE}"):
        return _yes_or_no(record.outcome not in SUCCESSFUL_OUTCOMES, record.remark)
    lines = " ".join(step.line for step in steps) or "Nothing of the kind is in the record."
    if asks_count(text):
        count = sum(len(step.retries) for step in steps) if contains(text, "times|retries") else len(steps)
        return RuleAnswer(f"{count}. {lines}", str(count))
    if asks_place(text) and subject:
        return None
    if not contains(text, OPEN_QUESTION):
        return _yes_or_no(bool(steps), lines)
    return RuleAnswer(lines, " ".join(_gist_of(step, text, record) for step in steps) or "nothing", _names(steps))


def _gist_of(step: StepRecord, text: str, record: MissionRecord) -> str:
    if contains(text, "why|cause|reason|wrong|happened"):
        return " ".join([*step.faults, *step.retries] or [step.reason])
    if contains(text, "step|part|action"):
        return f"{step.number} {' '.join(ORDINALS[step.number - 1 : step.number])} {step.instruction}"
    facts = record.facts()
    items = [item for item in facts.scene.objects if item.name in step.objects] if facts else []
    left_out = [item for item in items if facts and facts.is_left_out(item)]
    return listing(left_out or items) if items else step.instruction


def _step_count(text: str, record: MissionRecord) -> RuleAnswer | None:
    if not (asks_count(text) and contains(text, "steps")):
        return None
    completed = sum(step.verdict == "completed" for step in record.steps)
    count = completed if contains(text, f"{SUCCESS}|verified") else len(record.steps)
    return RuleAnswer(f"Steps begun: {len(record.steps)}. Completed: {completed}.", str(count))


def _order(text: str, record: MissionRecord) -> RuleAnswer | None:
    position = re.search(rf"\b(?<!at )({'|'.join(ORDINALS)}|last|final)\b|\bstep (\d\d?)\b", text)
    if not (position and contains(text, "what|which")):
        return None
    index = int(position[2]) - 1 if position[2] else (*ORDINALS, position[1]).index(position[1])
    if position[1] in ("last", "final"):
        index = -1
    if contains(text, "step"):
        steps = record.steps[index:][:1]
        return RuleAnswer(steps[0].line, steps[0].instruction, _names(steps)) if steps else None
    subject = _subject_items(text, record)
    items = [item for item in record.moved() if not subject or item.name in {each.name for each in subject}][index:][:1]
    return RuleAnswer(f"{listing(items).capitalize()}.", listing(items), (items[0].name,)) if items else None


def _motion(text: str, record: MissionRecord) -> RuleAnswer | None:
    """Which objects were moved, wherever they went."""
    facts = record.facts()
    query = read_query(text, facts) if facts else None
    is_about_unmoved = contains(text, UNMOVED)
    if not (query and (is_about_unmoved or contains(text, MOVING))) or asks_place(text):
        return None
    if not query.items or (query.condition and not is_about_unmoved) or contains(text, "container|colou?r"):
        return None
    moved = {item.name for item in record.moved()}
    items = [item for item in query.items if (item.name in moved) != is_about_unmoved]
    sentence = f"{'Not moved' if is_about_unmoved else 'Moved'}: {listing(items)}."
    names = tuple(item.name for item in items)
    if asks_count(text):
        return RuleAnswer(f"{len(items)}. {sentence}", str(len(items)), names)
    if contains(text, OPEN_QUESTION):
        return RuleAnswer(sentence, listing(items), names)
    return _yes_or_no(bool(items), sentence)


def _outcome(text: str, record: MissionRecord) -> RuleAnswer | None:
    if _subject_items(text, record) or asks_place(text) or contains(text, "left|remain\\w*"):
        return None
    sentence = f"The mission's outcome is {record.outcome.replace('_', ' ')}. {record.remark}"
    has_succeeded = record.outcome in SUCCESSFUL_OUTCOMES
    if contains(text, r"outcome|result|status|how did (?:\w+ ){1,3}(?:end|go|turn out)"):
        return RuleAnswer(sentence, "completed succeeded success" if has_succeeded else f"{record.outcome} failure")
    if contains(text, SUCCESS) and contains(text, f"{WHOLE_MISSION}|steps?") and not contains(text, OPEN_QUESTION):
        is_about_steps = contains(text, "(?:every|all|each)(?: of)?(?: the| its)? steps?")
        all_completed = all(step.verdict == "completed" for step in record.steps)
        return _yes_or_no(has_succeeded and (all_completed or not is_about_steps), sentence)
    return None


def _scene(text: str, record: MissionRecord) -> RuleAnswer | None:
    facts = record.facts(at_start=contains(text, AT_START))
    timeless = re.sub(rf"\b(?:{AT_START}|(?:at|by|in) the end(?: of the \w+)?|manage to|successfully)\b", "", text)
    answer = answer_about_scene(timeless, facts) if facts else None
    return answer if answer and answer.seen else None  # an object that seems absent may have been called otherwise


def _subject_items(text: str, record: MissionRecord) -> Sequence[SceneObject]:
    facts = record.facts()
    query = read_query(text, facts) if facts else None
    return [item for item in query.items if item.movable] if query and query.subject else []


def _yes_or_no(is_so: bool, explanation: str) -> RuleAnswer:
    reply = "yes" if is_so else "no"
    return RuleAnswer(f"{reply.capitalize()}. {explanation}", reply)


def _names(steps: Sequence[StepRecord]) -> tuple[str, ...]:
    return tuple(name for step in steps for name in step.objects)
