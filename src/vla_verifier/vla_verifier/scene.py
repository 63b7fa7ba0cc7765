"""A verifier for the `state` track: it looks at whether objects and joints are where the step wants them."""

from collections import Counter
from contextlib import suppress

import numpy as np

from vla_core.cancellation import Cancellation
from vla_core.chores import Chore, Give, Hold, Hover, Operate, Put, lasting
from vla_core.distance import Solids
from vla_core.grounding import ground
from vla_core.mission import Brief, Question, Track, Verdict, View
from vla_core.places import WORDS
from vla_core.scene import Scene
from vla_core.status import BadSetup, Refused

FALLEN = 0.2  # m below both the target and where it was
LIFTED, THERE = 0.01, 0.03  # m


class SceneVerifier:
    track: Track = "state"
    needs_model = False

    def __init__(self, brief: Brief) -> None:
        pass

    def judge(self, question: Question, canceled: Cancellation) -> Verdict:
        if question.moment == "goal":
            return _goal(question)
        *earlier, last = (errand.chore for errand in ground(question.step.instruction, _scene(question.before)))
        count = 1 if question.step.completion_mode == "single" else None
        chores = [chore for chore in lasting([*earlier, last]) if chore is not last]
        verdicts = [_verdict(chore, count, question) for chore in (*chores, last)]
        unfinished = [verdict for verdict in verdicts if verdict.verdict != "completed"]
        return unfinished[0] if unfinished else Verdict("completed", " ".join(verdict.reason for verdict in verdicts))


def _goal(question: Question) -> Verdict:
    """Whether every verified step still holds, unless a later one moved the same things on."""
    done: list[tuple[Chore, str]] = []
    for step in question.done:
        with suppress(Refused):  # its words made sense only in the middle of the mission
            done += [
                (errand.chore, step.completion_mode) for errand in ground(step.instruction, _scene(question.before))
            ]
    times = Counter(done)
    for chore in lasting([chore for chore, _ in done]):
        verdict = _verdict(chore, None if times[chore, "until_clear"] else times[chore, "single"], question)
        if verdict.verdict != "completed":
            return Verdict(verdict.verdict, f"A step was undone: {verdict.reason}")
    return Verdict("completed", "Everything that was put in place is still there.")


def _verdict(chore: Chore, count: int | None, question: Question) -> Verdict:
    """`count` more of the objects will do, unless the step names them all. None for all."""
    before, now, state = _scene(question.before), _scene(question.now), question.now.state
    match chore:
        case Put():
            return _placed(chore, None if chore.every else count, question)
        case Give(things):
            given = len(set(things) - {item.name for item in now.objects})
            done, reason = (
                given >= (count if count and not chore.every else len(things)),
                f"{given} of {len(things)} handed over.",
            )
        case Hold(things):
            held = [name for name in _held(question.now) if name in things]
            done = any(
                now[name].foot[2] > before[name].foot[2] + LIFTED or name in _held(question.before) for name in held
            )
            reason = f"The hand {'holds' if done else 'has not lifted'} the {before[things[0]].label}."
        case Operate(part) if joint := now[part].joint:
            done, reason = chore.done(now), f"The {now[part].label} is at {max(0, joint.openness):.0%} of its travel."
        case Hover() if state:
            away = float(np.linalg.norm(state.tool_pose.position - chore.spot(now)))
            done, reason = away < THERE, f"The hand is {100 * away:.0f} cm from there."
        case _:
            done, reason = False, "A gesture leaves nothing to see."
    return Verdict("completed" if done else "continue", reason)


def _placed(put: Put, count: int | None, question: Question) -> Verdict:
    scene, left = _scene(question.now), _left(put, question.now)
    target = scene[put.destination.target]
    reason = f"{len(put.things) - len(left)} of {len(put.things)} {WORDS[put.destination.relation]} the {target.label}"
    reason += f"; still to place: {', '.join(left)}." if left else "."
    if not left or (count is not None and len(left) <= len(_left(put, question.before)) - count):
        return Verdict("completed", reason)
    if all(
        scene[name].bounds.high[2] < min(target.foot[2], _scene(question.before)[name].foot[2]) - FALLEN
        for name in left
    ):
        return Verdict("failed", f"{', '.join(left)} fell out of reach.")
    return Verdict("continue", reason)


def _left(put: Put, view: View) -> list[str]:
    return sorted({*put.waiting(_scene(view)), *set(_held(view)) & set(put.things)})


def _held(view: View) -> list[str]:
    """A pen that leans in its holder has a box far larger than itself, so the shapes must be near too."""
    if view.state is None:
        return []
    tool = view.state.tool_pose
    return [item.name for item in _scene(view).at_tool(tool) if Solids([item]).distance(tool.position) < THERE / 2]


def _scene(view: View) -> Scene:
    if view.scene is None:
        raise BadSetup("The scene verifier needs object poses, which this robot does not give. Use --verifier vlm.")
    return view.scene
