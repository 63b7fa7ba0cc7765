"""A planner for the `vision` track: a model turns the goal and the frames into steps from the vocabulary."""

from difflib import get_close_matches
from typing import Any, get_args

from vla_core.cancellation import Cancellation
from vla_core.config.prompts import VOCABULARY_MARKER
from vla_core.images import to_jpeg
from vla_core.language.grammar import normalise
from vla_core.mission import MAX_PLAN_STEPS, Brief, History, Mode, Plan, PlanStep, Track, View
from vla_core.models import replies
from vla_core.models.client import UnusableReply
from vla_core.models.messages import ModelRequest
from vla_core.status import BadSetup, Failed, Refused
from vla_planner.vocabulary import as_yaml

FRAME_LONG_EDGE_PX = 768
PLAN_MAX_TOKENS = 2048
MAX_SENTENCE_LENGTH = 300
MAX_STEPS_PER_REPLY = 12  # steps in the schema; more can follow at the last check

PLANNER_PROMPT = f"""\
You plan for a robot arm. It has these skills and no others:

{VOCABULARY_MARKER}
Look at the pictures, and list the steps that reach the goal. Plan only for objects that you see and that are not \
yet in place. Move nothing that the goal does not ask for. Tall objects stand in the hand's way, so take them \
first."""
ANY_SKILL = "Any one short instruction, such as 'Put the cup on the shelf.' or 'Open the top drawer.'\n"
PLAN_FORMAT = """\
Answer with one JSON object: {"steps": [{"instruction": ..., "completion_mode": ..., "rationale": ...}], \
"cannot_do": []}.
Copy each instruction exactly from the list of skills. Its completion_mode is "single" for one object, or \
"until_clear" for all of that kind. In "cannot_do", give a sentence for each part of the goal that no skill can \
do here. If the goal is met, leave both lists empty."""


class VlmPlanner:
    """A `Planner` that asks a vision-language model, and holds its reply to the vocabulary."""

    track: Track = "vision"
    needs_model = True

    def __init__(self, brief: Brief) -> None:
        self._vocabulary = brief.vocabulary
        self._model = brief.model
        prompt = brief.prompt or PLANNER_PROMPT
        self._system = (prompt if VOCABULARY_MARKER in prompt else f"{prompt}\n\n{VOCABULARY_MARKER}").replace(
            VOCABULARY_MARKER, as_yaml(brief.vocabulary) if brief.vocabulary else ANY_SKILL
        )
        step = replies.record(
            instruction=replies.choice(*brief.vocabulary) if brief.vocabulary else replies.text(MAX_SENTENCE_LENGTH),
            completion_mode=replies.choice(*get_args(Mode)),
            rationale=replies.text(120),
        )
        self._schema = replies.record(
            steps={
                "type": "array",
                "items": step,
                "maxItems": min(MAX_STEPS_PER_REPLY, 2 + (len(brief.vocabulary) or MAX_STEPS_PER_REPLY)),
            },
            cannot_do={"type": "array", "items": replies.text(160), "maxItems": 4},
        )

    def check(self, goal: str) -> None:
        if not normalise(goal):
            raise Refused("The goal is empty.")

    def plan(self, goal: str, view: View, history: History, canceled: Cancellation) -> Plan:
        if self._model is None:
            raise BadSetup("The vlm planner needs a model. Name one with --model.")
        parts: list[str | bytes] = [f"Goal: {goal}{_history_text(history)}"]
        for camera, frame in view.frames.items():
            parts += [f"The {camera} camera, now:", to_jpeg(frame, FRAME_LONG_EDGE_PX)]
        request = ModelRequest(self._system, (*parts, PLAN_FORMAT), self._schema, PLAN_MAX_TOKENS)
        try:
            plan = self._model.ask(request, lambda reply: self._read(reply, bool(history.done)), canceled)
        except UnusableReply as unusable:
            raise Failed(f"There is no valid plan: {unusable}") from None
        if history.problem:
            return plan
        # The verifier is the judge of steps that ran. Handing over a second pen would be motion that nobody asked for.
        return Plan(tuple(step for step in plan.steps if step not in history.done), plan.unmet)

    def _read(self, reply: str, reviewing: bool) -> Plan:
        found = replies.find_json(reply, _looks_like_a_plan)
        if found is None and reply.strip("`json \n") != "[]":
            raise UnusableReply('It holds no JSON object with a list of "steps".')
        whole = found if isinstance(found, dict) else {"steps": found or []}
        if not isinstance(whole["steps"], list) or len(whole["steps"]) > MAX_PLAN_STEPS:
            raise UnusableReply(f'"steps" must be a list of at most {MAX_PLAN_STEPS} steps.')
        steps = tuple(self._step(number, step) for number, step in enumerate(whole["steps"], start=1))
        if "cannot_do" not in whole and not steps and not reviewing:
            return Plan(unmet=("The planner found no step that serves the goal.",))
        unmet = whole.get("cannot_do") or []
        if not isinstance(unmet, list) or not all(isinstance(part, str) for part in unmet):
            raise UnusableReply('"cannot_do" must be a list of sentences.')
        if len(unmet) > MAX_PLAN_STEPS:
            raise UnusableReply(f'"cannot_do" may hold at most {MAX_PLAN_STEPS} sentences.')
        return Plan(steps, tuple(dict.fromkeys(_sentence(part) for part in unmet if part.strip())))

    def _step(self, number: int, step: Any) -> PlanStep:
        if not isinstance(step, dict) or not isinstance(step.get("instruction"), str):
            raise UnusableReply(f'Step {number} is not an object with an "instruction".')
        instruction = " ".join(step["instruction"].split())
        rationale = step.get("rationale")
        if not (instruction in self._vocabulary if self._vocabulary else 0 < len(instruction) <= MAX_SENTENCE_LENGTH):
            near = get_close_matches(instruction[:MAX_SENTENCE_LENGTH], self._vocabulary, n=1, cutoff=0.85)
            hint = "".join(f" The nearest is '{entry}'." for entry in near)
            raise UnusableReply(f"Step {number}, '{_sentence(instruction)}', is not in the list of skills.{hint}")
        if step.get("completion_mode") not in get_args(Mode):
            raise UnusableReply(f'Step {number} needs a "completion_mode" of "single" or "until_clear".')
        if not isinstance(rationale, str) or not rationale.strip():
            raise UnusableReply(f'Step {number} needs a "rationale".')
        return PlanStep(instruction, step["completion_mode"], _sentence(rationale))


def _looks_like_a_plan(value: Any) -> bool:
    if isinstance(value, dict):
        return "steps" in value
    return bool(value) and all(isinstance(step, dict) and "instruction" in step for step in value)


def _sentence(text: str) -> str:
    return " ".join(text.split())[:MAX_SENTENCE_LENGTH]


def _history_text(history: History) -> str:
    lines = [f"Done and verified: {step.instruction} ({step.completion_mode})" for step in history.done]
    lines += [f"Tried and failed: {step.instruction}" for step in history.failed]
    lines += [f"The trouble now: {history.problem}"] if history.problem else []
    return "".join(f"\n{line}" for line in (*lines, "Plan only what is still to do.")) if lines else ""
