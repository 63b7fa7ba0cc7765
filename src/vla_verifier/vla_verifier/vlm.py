"""The VLM verifier, for the `vision` track: a model compares the frames from before a step with the present ones."""

import re
from typing import Any

from vla_core.cancellation import Cancellation
from vla_core.images import to_jpeg
from vla_core.mission import Brief, Track, Verdict, VerificationQuery
from vla_core.models import replies
from vla_core.models.client import UnusableReply
from vla_core.models.messages import ModelRequest
from vla_core.status import BadSetup, Fault

VERDICTS = ("completed", "continue", "failed")
# The reason comes first, so that the verdict can follow from it.
VERDICT_SCHEMA = replies.record(reason=replies.text(300), verdict=replies.choice(*VERDICTS))
MAIN_IMAGE_EDGE_PX = 512
OTHER_IMAGE_EDGE_PX = 320
MAX_REASON_CHARACTERS = 500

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
    """Asks a vision-language model for a verdict on labelled camera frames."""

    track: Track = "vision"
    needs_model = True

    def __init__(self, brief: Brief) -> None:
        self._prompt = brief.prompt or DEFAULT_PROMPT
        self._model = brief.model

    def judge(self, question: VerificationQuery, canceled: Cancellation) -> Verdict:
        if self._model is None:
            raise BadSetup("The vlm verifier needs a model. Name one with --model.")
        if question.moment == "baseline":
            return Verdict("continue", "The baseline is taken.")
        parts: list[str | bytes] = [_task_description(question)]
        for when, view in (("baseline", question.before), ("current", question.now)):
            for index, (camera, frame) in enumerate(view.frames.items()):
                edge = MAIN_IMAGE_EDGE_PX if index == 0 else OTHER_IMAGE_EDGE_PX
                parts += [f"{when}_{camera}:", to_jpeg(frame, edge)]
        request = ModelRequest(self._prompt, (*parts, REPLY_FORMAT), VERDICT_SCHEMA)
        try:
            return self._model.ask(request, read_verdict, canceled)
        except UnusableReply as unusable:
            raise Fault(f"The verifier cannot judge: {unusable}") from None


def _task_description(question: VerificationQuery) -> str:
    step = question.step
    if question.moment != "goal":
        mode = f"Completion mode: {step.completion_mode} ({MODE_EXPLANATIONS[step.completion_mode]})"
        return f"Instruction: {step.instruction}\n{mode}\n{MOMENT_EXPLANATIONS[question.moment]}"
    entries = [f"\n- {each.instruction} ({MODE_EXPLANATIONS[each.completion_mode]})" for each in question.done]
    done = "".join(entries) or " nothing"
    return (
        f"Instruction: {step.instruction}\nThis is the whole goal, and the arm has finished. It did:{done}\n"
        "Is all of the goal met now? Judge the goal, not the list, but take gestures and hand-overs in it as done. "
        "The gripper must be empty, unless the goal is to hold something. If an object that the goal does not ask "
        "for was carried off, the work has failed."
    )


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
