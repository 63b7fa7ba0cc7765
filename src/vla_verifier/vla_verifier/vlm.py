"""The VLM verifier: a model compares the frames from before a step with the present ones."""

import re
from typing import Any

import numpy as np

from vla_core.cancellation import Cancellation
from vla_core.descriptions import count_of_objects, in_colour
from vla_core.geometry import Pose
from vla_core.images import is_unchanged, to_jpeg
from vla_core.language.subgoals import Give, Put, moved_objects
from vla_core.mission import Brief, PlanStep, Track, Verdict, VerificationQuery, View
from vla_core.models import replies
from vla_core.models.client import UnusableReply
from vla_core.models.messages import ModelRequest
from vla_core.scene import Scene, SceneObject, Shape
from vla_core.scene_prompt import marked_picture
from vla_core.status import BadSetup, Fault

VERDICTS = ("completed", "continue", "failed")
# The reason comes first, so that the verdict can follow from it.
VERDICT_SCHEMA = replies.record(reason=replies.text(300), verdict=replies.choice(*VERDICTS))
MAIN_IMAGE_EDGE_PX = 512
OTHER_IMAGE_EDGE_PX = 320
MAX_REASON_CHARACTERS = 500
POINT_MARK = "the place to put it"  # the caption of a destination that is a point
POINT_MARK_RADIUS_M = 0.02

DEFAULT_PROMPT = """\
You check the work of a robot arm. You get camera pictures from before the work and from now.
Call the work completed only if the pictures show it. An object does not count while the gripper holds it, when \
it lies beside its destination or across the rim, or when it is in another container. If you cannot tell, it is \
not completed."""
REPLY_FORMAT = """\
Whatever form was asked for above, answer with one JSON object. Its "reason" is a sentence on what you see now, and \
its "verdict" is "completed", "continue" or "failed".
Say "continue" when the work is unfinished, and "failed" when it has gone wrong, as when an object was dropped, \
knocked over or put in the wrong place."""
MODE_EXPLANATIONS = {"single": "one matching object is enough", "until_clear": "no matching object may be left"}
MOMENT_EXPLANATIONS = {
    "running": "The arm is still at work.",
    "ended": "The arm has stopped.",
    "confirming": "The arm has stood still for a moment. This is a second check: look for anything that is not done.",
}


class VlmVerifier:
    """Asks a vision-language model for a verdict on labelled camera frames, unless they are as at the last look."""

    track: Track = "vision"
    needs_model = True

    def __init__(self, brief: Brief) -> None:
        self._prompt = brief.prompt or DEFAULT_PROMPT
        self._model = brief.model
        # A wrist camera's baseline is of another place. A mission's own prompt may speak of it, so that gets them all.
        self._baseline_cameras = None if brief.prompt else 1

    def judge(self, question: VerificationQuery, canceled: Cancellation) -> Verdict:
        if self._model is None:
            raise BadSetup("The vlm verifier needs a model. Name one with --model.")
        if question.moment == "baseline":
            return Verdict("continue", "The baseline is taken.")
        if question.previous and _shows_the_same(question.previous[0], question.now):
            return question.previous[1]
        parts = (_task_description(question), *self._pictures(question), REPLY_FORMAT)
        request = ModelRequest(self._prompt, parts, VERDICT_SCHEMA)
        try:
            return self._model.ask(request, read_verdict, canceled)
        except UnusableReply as unusable:
            raise Fault(f"The verifier cannot judge: {unusable}") from None

    def _pictures(self, question: VerificationQuery) -> list[str | bytes]:
        """Each after its label. A baseline that is the same as the present frame is left out."""
        now = question.now.frames
        edges = {camera: OTHER_IMAGE_EDGE_PX if index else MAIN_IMAGE_EDGE_PX for index, camera in enumerate(now)}
        parts: list[str | bytes] = []
        for camera in list(now)[: self._baseline_cameras]:
            baseline = question.before.frames.get(camera)
            if baseline is None:
                continue
            if is_unchanged(baseline, now[camera]):
                parts.append(f"baseline_{camera} is the same as current_{camera}: nothing has changed there.")
            elif (marked := _marked_baseline(question, camera)) is not None:
                parts += [f"baseline_{camera}, with the step's objects outlined:", to_jpeg(marked, edges[camera])]
            else:
                parts += [f"baseline_{camera}:", to_jpeg(baseline, edges[camera])]
        for camera, frame in now.items():
            parts += [f"current_{camera}:", to_jpeg(frame, edges[camera])]
        return parts


def _shows_the_same(earlier: View, now: View) -> bool:
    if earlier.frames.keys() != now.frames.keys():
        return False
    return all(is_unchanged(earlier.frames[camera], frame) for camera, frame in now.frames.items())


def _marked_baseline(question: VerificationQuery, camera: str) -> np.ndarray | None:
    """It shows which objects the step means. The present frames stay bare, so that a verdict rests on pixels."""
    scene = question.before.scene
    picture = question.before.picture
    if not (question.step.grounded and scene and picture and picture.camera == camera):
        return None
    subgoal = question.step.grounded.subgoal
    names = list(moved_objects(subgoal))
    if isinstance(subgoal, Put):
        place = subgoal.destination
        names += [place.target, place.other]
        if place.point:
            radius = max(place.radius, POINT_MARK_RADIUS_M)
            disc = Shape("cylinder", Pose(), (radius, radius, 0.0))
            scene = Scene((*scene.objects, SceneObject(POINT_MARK, POINT_MARK, False, Pose(place.point), (disc,))))
    return marked_picture(picture, scene, only=[*names, POINT_MARK])


def _task_description(question: VerificationQuery) -> str:
    lines = _goal_lines(question) if question.moment == "goal" else _step_lines(question)
    if count := question.handovers_confirmed:
        lines.append(
            f"A person confirmed that they had hold of {count_of_objects(count)} that the arm held out, and only then "
            "did it let go. That is a completed hand-over, even if neither the object nor their hand is in view."
        )
    return "\n".join(lines)


def _step_lines(question: VerificationQuery) -> list[str]:
    step = question.step
    lines = [f"Instruction: {step.instruction}", f"Completion mode: {step.completion_mode} ({_mode_words(step)})"]
    if question.goal and question.goal != step.instruction:
        lines.append(f"Judge this one step. It has gone wrong if it goes against the user's goal: {question.goal}")
    if step.grounded and (scene := question.before.scene):
        for role, names in (
            ("To be moved", moved_objects(step.grounded.subgoal)),
            ("To stay", step.grounded.left_alone),
        ):
            if items := [f"{item.name} ({in_colour(item)})" for item in scene.objects if item.name in names]:
                lines.append(f"{role}: {', '.join(items)}")
    if question.skill_report:
        lines.append(f"The skill reports this, which the pictures must bear out: {question.skill_report}")
    return [*lines, MOMENT_EXPLANATIONS[question.moment]]


def _goal_lines(question: VerificationQuery) -> list[str]:
    entries = [f"\n- {each.instruction} ({_mode_words(each)})" for each in question.done]
    return [
        f"Instruction: {question.step.instruction}",
        f"This is the whole goal, and the arm has finished. It did:{''.join(entries) or ' nothing'}",
        "Is all of the goal met now? Judge the goal, not the list, but take gestures and hand-overs in it as done. "
        "The gripper must be empty, unless the goal is to hold something. If an object that the goal does not ask "
        "for was carried off, the work has failed.",
    ]


def _mode_words(step: PlanStep) -> str:
    subgoal = step.grounded.subgoal if step.grounded else None
    if isinstance(subgoal, Put | Give) and subgoal.every:
        return "every object that it names, and no other"
    return MODE_EXPLANATIONS[step.completion_mode]


def read_verdict(reply: str) -> Verdict:
    """JSON, or a line that is the verdict alone. A word inside a sentence never counts: "not completed" holds one."""
    found: Any = replies.find_json(reply, lambda value: isinstance(value, dict) and "verdict" in value)
    if found:
        words = {str(found["verdict"]).strip().casefold()}
        reason = str(found.get("reason") or "")
    else:
        lines = reply.splitlines()
        stripped = [re.sub(r"^verdict\W*", "", line.casefold().strip("*`'\". !\t")) for line in lines]
        words = set(stripped) & set(VERDICTS)
        reason = " ".join(line for line, word in zip(lines, stripped, strict=True) if word and word not in words)
    if len(words) != 1 or not words <= set(VERDICTS):
        raise UnusableReply(
            'It must be a JSON object with a "reason", and a "verdict" of completed, continue or failed.'
        )
    verdict: Any = words.pop()
    return Verdict(verdict, " ".join(reason.split())[:MAX_REASON_CHARACTERS] or "The model gave no reason.")
