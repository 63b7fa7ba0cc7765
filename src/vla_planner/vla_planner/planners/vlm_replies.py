"""The form of a model planner's reply: its description for the prompt, its JSON schema, and its reading."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, get_args

from vla_core.language.by_id import movable_by_id
from vla_core.language.grounding import ground
from vla_core.language.subgoals import Give, GroundedGoal, Hold, Put, moved_objects
from vla_core.language.wording import sentence
from vla_core.lexicon import UNKNOWN_LABEL
from vla_core.mission import MAX_PLAN_STEPS, Brief, History, Mode, Plan, PlanStep
from vla_core.models import replies
from vla_core.models.client import UnusableReply
from vla_core.scene import Scene
from vla_core.status import Refused
from vla_planner.planners import vlm_steps

MAX_SENTENCE_LENGTH = 300
MAX_STEPS_PER_REPLY = 12  # in the schema; more can follow once the last check has failed
SENTENCE_ACTION = "other"

SENTENCE_FORM = """\
Answer with one JSON object: {"steps": [{"instruction": ..., "completion_mode": ..., "rationale": ...}], \
"cannot_do": []}.
Copy each instruction exactly from the list of skills. Its completion_mode is "single" for one object, or \
"until_clear" for all of that kind."""
OBJECTS_FORM = """\
Where only some objects of that kind are meant, give their ids in the step's list "objects"; else leave it empty."""
DATA_FORM = f"""\
Whatever form was asked for above, answer with one JSON object: {{"leave_alone": [], "steps": [{{"rationale": ..., \
"action": ..., "objects": [...], ...}}], "cannot_do": []}}.
A step has these fields. Leave empty, or 0, those that it does not need.
"rationale": why, in a few words.
{vlm_steps.step_manual()}
"instruction": only with the action "{SENTENCE_ACTION}", for what no other action can say: one short sentence, such as \
"Move 5 cm above the cup."
Objects that go to the same place belong in one step."""
LEAVE_ALONE_FORM = 'In the list "leave_alone", give the ids of all that the user wants to stay where it is.'
LABELS_FORM = f"""\
To move an '{UNKNOWN_LABEL}' that you recognise, name it in the list "labels", as {{"id": ..., "label": ...}}."""
CANNOT_DO_FORM = """\
In "cannot_do", tell the user in a sentence why each part of the goal that cannot be done here is left out. If the \
goal is met, leave "steps" and "cannot_do" empty."""


class PlanReplyForm:
    """For one request. With a scene, objects can be given by id; in an open mission, whole steps are data."""

    def __init__(self, brief: Brief, scene: Scene | None, history: History) -> None:
        self.is_data = scene is not None and brief.is_open
        self._vocabulary = brief.vocabulary
        self._scene = scene
        self._history = history
        self._takes_labels = scene is not None and any(item.label == UNKNOWN_LABEL for item in scene.objects)

    def description(self) -> str:
        lines = [DATA_FORM if self.is_data else SENTENCE_FORM]
        if self._scene:
            lines += [LEAVE_ALONE_FORM] if self.is_data else [OBJECTS_FORM, LEAVE_ALONE_FORM]
        if self._takes_labels:
            lines.append(LABELS_FORM)
        return "\n".join([*lines, CANNOT_DO_FORM])

    def schema(self) -> dict[str, Any]:
        fields = {}
        if self._scene and self._takes_labels:
            fields["labels"] = vlm_steps.labels_schema(self._scene)
        if self._scene:
            fields["leave_alone"] = vlm_steps.ids_schema(self._scene)
        max_steps = MAX_STEPS_PER_REPLY
        if self._vocabulary and not self.is_data:
            max_steps = min(max_steps, 2 + len(self._vocabulary))
        return replies.record(
            **fields,
            steps={"type": "array", "items": self._step_schema(), "maxItems": max_steps},
            cannot_do={"type": "array", "items": replies.text(160), "maxItems": 4},
        )

    def read(self, reply: str) -> Plan:
        """Raises `UnusableReply`, with what the model must change."""
        found = replies.find_json(reply, _looks_like_a_plan)
        if found is None and reply.strip("`json \n") != "[]":
            raise UnusableReply('It holds no JSON object with a list of "steps".')
        whole = found if isinstance(found, dict) else {"steps": found or []}
        if not isinstance(whole["steps"], list) or len(whole["steps"]) > MAX_PLAN_STEPS:
            raise UnusableReply(f'"steps" must be a list of at most {MAX_PLAN_STEPS} steps.')
        if "cannot_do" not in whole and not whole["steps"] and not self._history.done:
            return Plan(unmet=("The planner found no step that serves the goal.",))
        try:
            return replace(self._read_steps(whole), unmet=_read_unmet(whole.get("cannot_do") or []))
        except Refused as refusal:
            raise UnusableReply(str(refusal)) from None

    def _step_schema(self) -> dict[str, Any]:
        rationale = replies.text(120)
        if self._scene and self.is_data:
            instruction = {"type": "string", "maxLength": MAX_SENTENCE_LENGTH}
            fields = vlm_steps.step_fields(self._scene, SENTENCE_ACTION)
            return replies.record(rationale=rationale, **fields, instruction=instruction)
        return replies.record(
            instruction=replies.choice(*self._vocabulary) if self._vocabulary else replies.text(MAX_SENTENCE_LENGTH),
            completion_mode=replies.choice(*get_args(Mode)),
            rationale=rationale,
            **({"objects": vlm_steps.ids_schema(self._scene)} if self._scene else {}),
        )

    def _read_steps(self, whole: dict[str, Any]) -> Plan:
        scene = self._scene
        labels: dict[str, str] = {}
        left_alone: tuple[str, ...] = ()
        if scene:
            labels = vlm_steps.read_labels(whole.get("labels") or [], scene)
            scene = vlm_steps.with_labels(scene, labels)
            left_alone = self._left_alone(vlm_steps.read_ids(whole.get("leave_alone") or [], "leave_alone", scene))
        steps: list[PlanStep] = []
        for number, fields in enumerate(whole["steps"], start=1):
            try:
                steps.append(_protecting(self._read_step(fields, scene, steps), left_alone, scene))
            except Refused as refusal:
                raise Refused(f"Step {number}: {refusal}") from None
        return Plan(tuple(steps), labels=tuple(labels.items()) if steps else ())

    def _left_alone(self, names: Sequence[str]) -> tuple[str, ...]:
        """What an earlier plan was to leave alone stays so."""
        earlier = [step.grounded for step in (*self._history.done, *self._history.failed) if step.grounded]
        return tuple(sorted(set(names).union(*(goal.left_alone for goal in earlier))))

    def _read_step(self, fields: Any, scene: Scene | None, earlier: Sequence[PlanStep]) -> PlanStep:
        if not isinstance(fields, dict):
            raise Refused("It is not an object.")
        rationale = fields.get("rationale")
        if not isinstance(rationale, str) or not rationale.strip():
            raise Refused('It needs a "rationale".')
        if not (scene and self.is_data and "action" in fields):
            return replace(self._read_sentence(fields, scene), rationale=_one_line(rationale))
        if fields["action"] == SENTENCE_ACTION:
            step = self._read_sentence({"instruction": fields.get("instruction"), "completion_mode": "single"}, scene)
            return replace(step, rationale=_one_line(rationale))
        moved_before = [name for step in earlier if step.grounded for name in moved_objects(step.grounded.subgoal)]
        data = vlm_steps.StepData.read(fields)
        grounded = vlm_steps.ground_step(data, scene, self._history.first.scene or scene, moved_before)
        return PlanStep(sentence(grounded, scene), "single", _one_line(rationale), grounded)

    def _read_sentence(self, fields: dict[str, Any], scene: Scene | None) -> PlanStep:
        if not isinstance(fields.get("instruction"), str):
            missing = "action" if self.is_data and "action" not in fields else "instruction"
            raise Refused(f'It needs an "{missing}".')
        instruction = " ".join(fields["instruction"].split())
        if not self._is_allowed(instruction, scene):
            near = get_close_matches(instruction[:MAX_SENTENCE_LENGTH], self._vocabulary, n=1, cutoff=0.85)
            hint = "".join(f" The nearest is '{entry}'." for entry in near)
            if self.is_data:
                hint = ' Give it as an "action" with the ids of its "objects".'
            raise Refused(f"'{_one_line(instruction)}' is not in the list of skills.{hint}")
        if fields.get("completion_mode") not in get_args(Mode):
            raise Refused('It needs a "completion_mode" of "single" or "until_clear".')
        step = PlanStep(instruction, fields["completion_mode"])
        if scene and (names := vlm_steps.read_ids(fields.get("objects") or [], "objects", scene)):
            return replace(step, grounded=_for_objects(instruction, names, scene))
        goals = _grounded(instruction, scene) if step.completion_mode == "until_clear" else []
        if len(goals) == 1 and isinstance(put := goals[0].subgoal, Put):  # one run of the skill, and so one verdict
            return replace(step, grounded=replace(goals[0], subgoal=replace(put, every=True)))
        return step

    def _is_allowed(self, instruction: str, scene: Scene | None) -> bool:
        if instruction in self._vocabulary:
            return True
        if not 0 < len(instruction) <= MAX_SENTENCE_LENGTH:
            return False
        return not self._vocabulary or (self.is_data and bool(_grounded(instruction, scene)))


def _grounded(instruction: str, scene: Scene | None) -> list[GroundedGoal]:
    """Empty for words that the parser cannot tie to the scene."""
    try:
        return ground(instruction, scene) if scene else []
    except Refused:
        return []


def _for_objects(instruction: str, names: Sequence[str], scene: Scene) -> GroundedGoal:
    """The sentence's goal, for just these of the objects that it can mean."""
    goals = _grounded(instruction, scene)
    if len(goals) != 1 or not isinstance(subgoal := goals[0].subgoal, Put | Give | Hold):
        raise Refused(f"'{instruction}' does not move objects of one kind here, so its \"objects\" must be empty.")
    things = movable_by_id(scene, names)
    if not set(things) <= set(subgoal.things):
        raise Refused(f"'{instruction}' can only be for: {', '.join(subgoal.things)}.")
    narrowed = Hold(things) if isinstance(subgoal, Hold) else replace(subgoal, things=things, every=True)
    return replace(goals[0], subgoal=narrowed)


def _protecting(step: PlanStep, left_alone: tuple[str, ...], scene: Scene | None) -> PlanStep:
    """With what must be left alone in its data. Raises `Refused` if it could move any of that."""
    if not left_alone:
        return step
    goals = [step.grounded] if step.grounded else _grounded(step.instruction, scene)
    if not goals:
        raise Refused('Where something is to be left alone, each step must say which "objects" it moves.')
    if clashing := [name for goal in goals for name in moved_objects(goal.subgoal) if name in left_alone]:
        raise Refused(f'It could move {", ".join(clashing)}, which must be left alone. Give the ids of its "objects".')
    return replace(step, grounded=replace(goals[0], left_alone=left_alone)) if len(goals) == 1 else step


def _read_unmet(unmet: Any) -> tuple[str, ...]:
    if not isinstance(unmet, list) or not all(isinstance(part, str) for part in unmet):
        raise Refused('"cannot_do" must be a list of sentences.')
    if len(unmet) > MAX_PLAN_STEPS:
        raise Refused(f'"cannot_do" may hold at most {MAX_PLAN_STEPS} sentences.')
    return tuple(dict.fromkeys(_one_line(part) for part in unmet if part.strip()))


def _looks_like_a_plan(value: Any) -> bool:
    if isinstance(value, dict):
        return "steps" in value
    return bool(value) and all(isinstance(step, dict) and step.keys() & {"instruction", "action"} for step in value)


def _one_line(text: str) -> str:
    return " ".join(text.split())[:MAX_SENTENCE_LENGTH]
