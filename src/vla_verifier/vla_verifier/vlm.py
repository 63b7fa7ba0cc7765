"""A verifier for the `vision` track: a model compares the frames from before a step with the present ones."""

import re
from typing import Any

from vla_core.cancellation import Cancellation
from vla_core.images import to_jpeg
from vla_core.mission import Brief, Track, Verdict, VerificationQuery
from vla_core.models import replies
from vla_core.models.client import Unusable
from vla_core.models.messages import Request
from vla_core.status import BadSetup, Fault

VERDICTS = ("completed", "continue", "failed")
# The reason comes first, so that the verdict can follow from it.
SCHEMA = replies.record(reason=replies.text(300), verdict=replies.choice(*VERDICTS))
MAIN_EDGE, OTHER_EDGE = 512, 320  # pixels
MAX_REASON = 500

PROMPT = """\
You check the work of a robot arm. You get camera pictures from before the work and from now.
Call the work completed only if the pictures show it. An object does not count while the gripper holds it, when \
it lies beside its destination or across the rim, or when it is in another container. If you cannot tell, it is \
not completed."""
FORM = """\
Whatever form was asked for above, answer with one JSON object. Its "reason" is a sentence on what you see now, and \
its "verdict" is "completed", "continue" or "failed".
Say "continue" when the work is unfinished, and "failed" when it has gone wrong, as when an object was dropped, \
knocked over or put in the wrong place."""
MODES = {"single": "one matching object is enough", "until_clear": "no matching object may be left"}
MOMENTS = {
    "running": "The arm is still at work.",
    "ended": "The arm has stopped.",
    "confirming": "The arm has stood still for a moment. This is a second check: look for anything that is not done.",
}


class VlmVerifier:
    track: Track = "vision"
    needs_model = True

    def __init__(self, brief: Brief) -> None:
        self._prompt, self._model = brief.prompt or PROMPT, brief.model

    def judge(self, question: VerificationQuery, canceled: Cancellation) -> Verdict:
        if self._model is None:
            raise BadSetup("The vlm verifier needs a model. Name one with --model.")
        if question.moment == "baseline":
            return Verdict("continue", "The baseline is taken.")
        parts: list[str | bytes] = [_task(question)]
        for when, view in (("baseline", question.before), ("current", question.now)):
            for index, (camera, frame) in enumerate(view.frames.items()):
                parts += [f"{when}_{camera}:", to_jpeg(frame, OTHER_EDGE if index else MAIN_EDGE)]
        try:
            return self._model.ask(Request(self._prompt, (*parts, FORM), SCHEMA), read_verdict, canceled)
        except Unusable as unusable:
            raise Fault(f"The verifier cannot judge: {unusable}") from None


def _task(question: VerificationQuery) -> str:
    step = question.step
    if question.moment != "goal":
        mode = f"Completion mode: {step.completion_mode} ({MODES[step.completion_mode]})"
        return f"Instruction: {step.instruction}\n{mode}\n{MOMENTS[question.moment]}"
    done = "".join(f"\n- {each.instruction} ({MODES[each.completion_mode]})" for each in question.done) or " nothing"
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
        words, reason = {str(found["verdict"]).strip().casefold()}, str(found.get("reason") or "")
    else:
        lines = reply.splitlines()
        bare = [re.sub(r"^verdict\W*", "", line.casefold().strip("*`'\". !\t")) for line in lines]
        words = set(bare) & set(VERDICTS)
        reason = " ".join(line for line, word in zip(lines, bare, strict=True) if word and word not in words)
    if len(words) != 1 or not words <= set(VERDICTS):
        raise Unusable('It must be a JSON object with a "reason", and a "verdict" of completed, continue or failed.')
    verdict: Any = words.pop()
    return Verdict(verdict, " ".join(reason.split())[:MAX_REASON] or "The model gave no reason.")
