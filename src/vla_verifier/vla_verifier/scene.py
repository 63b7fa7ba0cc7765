"""A verifier for the `state` track: it counts the objects that are where the step wants them."""

from collections import Counter

from vla_core.cancellation import Cancellation
from vla_core.language import Handover, Placement, Wave, parse_instruction, require_instruction
from vla_core.mission import Brief, Question, Track, Verdict, View
from vla_core.scene import Scene
from vla_core.status import BadSetup

FALLEN = 0.2  # m below the target


class SceneVerifier:
    track: Track = "state"
    needs_model = False

    def __init__(self, brief: Brief) -> None:
        pass

    def judge(self, question: Question, canceled: Cancellation) -> Verdict:
        if question.moment == "goal":
            return _goal(question)
        match require_instruction(question.step.instruction):
            case Wave():
                return Verdict("continue", "A gesture leaves nothing to see.")
            case Handover(thing):
                before, now = len(_scene(question.before).find(thing)), len(_scene(question.now).matching(thing))
                done = now < before if question.step.completion_mode == "single" else not now
                return Verdict("completed" if done else "continue", f"{before - now} of {before} handed over.")
            case Placement() as placement:
                count = 1 if question.step.completion_mode == "single" else None
                return _placed(placement, count, question)


def _goal(question: Question) -> Verdict:
    """Whether every verified step still holds, unless a later one moved the same things on."""
    first, last = _scene(question.before), {}
    for step in question.done:
        instruction = parse_instruction(step.instruction)
        if isinstance(instruction, Placement | Handover):
            last[first.find(instruction.thing)[0].label] = instruction
    times = Counter((parse_instruction(step.instruction), step.completion_mode) for step in question.done)
    for instruction in last.values():
        if isinstance(instruction, Placement) and _scene(question.now).matching(instruction.thing):
            count = None if times[instruction, "until_clear"] else times[instruction, "single"]
            verdict = _placed(instruction, count, question)
            if verdict.verdict != "completed":
                return Verdict(verdict.verdict, f"A step was undone: {verdict.reason}")
    return Verdict("completed", "Everything that was put in place is still there.")


def _placed(placement: Placement, count: int | None, question: Question) -> Verdict:
    """Whether `count` more objects, or else all, are in place."""
    scene, left = _scene(question.now), _left(placement, question.now)
    things, target = scene.find(placement.thing), scene.target_of(placement)
    reason = f"{len(things) - len(left)} of {len(things)} {placement.relation} the {target.label}"
    reason += f"; still to place: {', '.join(left)}." if left else "."
    if not left or (count is not None and len(left) <= len(_left(placement, question.before)) - count):
        return Verdict("completed", reason)
    if all(scene[name].bounds.high[2] < target.bounds.low[2] - FALLEN for name in left):
        return Verdict("failed", f"{', '.join(left)} fell out of reach.")
    return Verdict("continue", reason)


def _left(placement: Placement, view: View) -> list[str]:
    scene = _scene(view)
    held = scene.at_tool(view.state.tool_pose) if view.state else []
    return sorted({item.name for item in (*scene.waiting(placement), *set(held) & set(scene.find(placement.thing)))})


def _scene(view: View) -> Scene:
    if view.scene is None:
        raise BadSetup("The scene verifier needs object poses, which this robot does not give. Use --verifier vlm.")
    return view.scene
