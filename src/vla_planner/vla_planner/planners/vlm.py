"""A planner that asks a vision-language model. Its steps are sentences, or data where the skill takes any object."""

from dataclasses import replace

from vla_core.cancellation import Cancellation
from vla_core.config.prompts import VOCABULARY_MARKER
from vla_core.language.grammar import normalise
from vla_core.language.subgoals import moved_objects
from vla_core.mission import Brief, History, Plan, PlanStep, Track, View
from vla_core.models.client import UnusableReply
from vla_core.models.messages import ModelRequest
from vla_core.scene_prompt import view_parts
from vla_core.status import BadSetup, Failed, Refused
from vla_planner.planners.vlm_replies import PlanReplyForm
from vla_planner.vocabulary import as_yaml

PLAN_MAX_TOKENS = 2048

PLANNING_ADVICE = """\
Look at the pictures, and list the steps that reach the goal. Plan only for objects that you see and that are not \
yet in place. Move nothing that the goal does not ask for. Tall objects stand in the hand's way, so take them \
first."""
CLOSED_PROMPT = (
    f"You plan for a robot arm. It has these skills and no others:\n\n{VOCABULARY_MARKER}\n{PLANNING_ADVICE}"
)
OPEN_PROMPT = f"You plan for a robot arm, which can take any loose object to any place.\n{PLANNING_ADVICE}"
USUAL_PLACES = f"Unless the goal says otherwise, things go where these usual skills take them:\n\n{VOCABULARY_MARKER}"
ANY_SKILL = "Any one short instruction, such as 'Put the cup on the shelf.' or 'Open the top drawer.'\n"


class VlmPlanner:
    """A `Planner` that shows a model the cameras' frames and, where the skill takes objects, the scene's objects."""

    track: Track = "vision"
    needs_model = True

    def __init__(self, brief: Brief) -> None:
        self._brief = brief

    def check(self, goal: str) -> None:
        if not normalise(goal):
            raise Refused("The goal is empty.")

    def plan(self, goal: str, view: View, history: History, canceled: Cancellation) -> Plan:
        model = self._brief.model
        if model is None:
            raise BadSetup("The vlm planner needs a model. Name one with --model.")
        if not self._brief.takes_objects:  # a run that says `vision` must not have shown the scene
            view = View(view.frames, view.state)
        form = PlanReplyForm(self._brief, view.scene, history)
        all_verified = bool(history.done) and not history.problem
        if history.goal_verified or (all_verified and all(step.grounded for step in history.done)):
            return Plan()
        parts = (f"Goal: {goal}{_history_text(history)}", *view_parts(view), form.description())
        request = ModelRequest(self._system_prompt(form.is_data), parts, form.schema(), PLAN_MAX_TOKENS)
        try:
            plan = model.ask(request, form.read, canceled)
        except UnusableReply as unusable:
            raise Failed(f"There is no valid plan: {unusable}") from None
        if history.problem:
            return plan
        # The verifier is the judge of steps that ran. Handing over a second pen would be motion that nobody asked for.
        done = {(step.instruction, step.completion_mode) for step in history.done}
        new = tuple(step for step in plan.steps if (step.instruction, step.completion_mode) not in done)
        return replace(plan, steps=new)

    def _system_prompt(self, is_data: bool) -> str:
        vocabulary = self._brief.vocabulary
        if is_data and not self._brief.prompt:
            prompt = f"{OPEN_PROMPT}\n{USUAL_PLACES}" if vocabulary else OPEN_PROMPT
        else:
            prompt = self._brief.prompt or CLOSED_PROMPT
            if VOCABULARY_MARKER not in prompt:
                prompt = f"{prompt}\n\n{VOCABULARY_MARKER}"
        return prompt.replace(VOCABULARY_MARKER, as_yaml(vocabulary) if vocabulary else ANY_SKILL)


def _history_text(history: History) -> str:
    lines = [f"Done and verified: {_step_text(step)}" for step in history.done]
    lines += [f"Tried and failed: {_step_text(step)}" for step in history.failed]
    lines += [f"The trouble now: {history.problem}"] if history.problem else []
    return "".join(f"\n{line}" for line in (*lines, "Plan only what is still to do.")) if lines else ""


def _step_text(step: PlanStep) -> str:
    names = moved_objects(step.grounded.subgoal) if step.grounded else ()
    return f"{step.instruction} ({', '.join(names) or step.completion_mode})"
