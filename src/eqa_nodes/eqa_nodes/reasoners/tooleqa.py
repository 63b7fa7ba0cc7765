"""ToolEQA: the model reads no picture itself. It thinks, calls a tool, and reads what that says."""

from collections import Counter

import numpy as np

from eqa_nodes.detection import crop, everything_in, points_in
from eqa_nodes.exploration import Exploration
from eqa_nodes.inquiry import Answer, Inquiry, Reasoner, Shot
from eqa_nodes.prompts import answer_from, decide, say
from vla_core.geometry import Bounds
from vla_core.models.replies import choice, text
from vla_core.sites import Pose2D
from vla_perception.naming.frame_detector import Detection

TURNS = {"move_forward": 0.0, "turn_left": np.pi / 2, "turn_right": -np.pi / 2, "turn_around": np.pi}
TOOLS = {
    "visual_question": "asks `input` about `image`",
    "locate_2d": "gives the boxes of the object `input` in `image`",
    "locate_3d": "gives the centre and size, in metres, of the object `input` in `image`",
    "crop": "cuts the object `input` out of `image`, as a new image",
    "go_next": f"walks on to a new view; `input` is one of {', '.join(TURNS)}",
    "final_answer": "ends the search, with `input` as the answer",
}
MAX_CALLS, REMEMBERED, REPEATS = 50, 12, 2


class ToolLoop:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry, self._turn = inquiry, 0.0
        self._images: dict[str, Shot] = {}
        self._used: dict[Shot, None] = {}
        self._log: list[str] = []
        self._calls: Counter[tuple[str, ...]] = Counter()

    def consider(self, exploration: Exploration) -> Answer | None:
        self._log.append(f"You now see {self._keep(exploration.now.shot)}.")
        while self._calls.total() < min(MAX_CALLS, exploration.budget):
            call = self._next_call()
            tool, given, shot = call["tool"], call["input"], self._images[call["image"]]
            self._calls[key := (tool, given, shot.name, exploration.now.shot.name)] += 1
            self._inquiry.notes.append(f"{call['thought']} {tool}({given!r}, {shot.name})")
            if tool == "go_next":
                if given not in TURNS:
                    self._inquiry.notes.append(f"{given!r} is no direction, so the way ahead is favoured.")
                self._turn = TURNS.get(given, 0.0)
                self._log.append(f"go_next({given})")
                return None
            if tool == "final_answer" and given and not self._inquiry.choices:
                return Answer(given, list(self._used) or [shot])
            if tool == "final_answer" or self._calls[key] > REPEATS:
                self._log.append(f"Your conclusion: {given}" if tool == "final_answer" else "")
                break
            self._used[shot] = None
            self._log.append(f"{tool}({given!r}, {shot.name}) gave: {(result := self._use(tool, given, shot))}")
            self._inquiry.notes.append(result)
        return self.conclude(exploration)

    def next_stand(self, exploration: Exploration) -> Pose2D | None:
        """The direction is a hint, which favours the frontiers that lie that way."""
        here = exploration.now.stand

        def favour(goal: Pose2D) -> float:
            far = np.hypot(goal.x - here.x, goal.y - here.y) > 0.5
            bearing = np.arctan2(goal.y - here.y, goal.x - here.x) if far else goal.yaw
            return float(np.exp(np.cos(bearing - here.yaw - self._turn)))

        best = max(exploration.viewpoints(), key=lambda each: each.worth * favour(each.goal), default=None)
        return best.step if best else None

    def conclude(self, exploration: Exploration) -> Answer:
        return answer_from(self._inquiry, list(self._used)[-3:] or [exploration.now.shot], self._history())

    def _next_call(self) -> dict[str, str]:
        inquiry, tools = self._inquiry, "".join(f"\n- {name} {does}" for name, does in TOOLS.items())
        task = f"You are a robot in a home, and must find out: {inquiry.question} {' / '.join(inquiry.choices)}"
        images = choice(*reversed(self._images))
        parts = [
            f"{task}\nTools:{tools}\nImages: {', '.join(self._images)}\nSo far:\n{self._history()}\nCall one tool."
        ]
        return decide(inquiry, parts, thought=text(120), tool=choice(*TOOLS), input=text(80), image=images)

    def _use(self, tool: str, given: str, shot: Shot) -> str:
        if tool == "visual_question":
            return say(self._inquiry, [shot.jpeg, f"{given}\nAnswer briefly."])
        found: list[Detection] = [each for each in everything_in(self._inquiry, shot, [given]) if each.label == given][
            :3
        ]
        if not found:
            return f"no {given} is there"
        if tool == "locate_2d":
            return "; ".join(f"{each.box.round().astype(int).tolist()} (score {each.score:.2f})" for each in found)
        if tool == "crop":
            return self._keep(crop(shot, found[0].box))
        if not len(points := points_in(shot, found[0].box)):
            return "that image has no depth there"
        bounds = Bounds.around(points)
        return f"centre {bounds.centre.round(2).tolist()}, size {bounds.size.round(2).tolist()}"

    def _keep(self, shot: Shot) -> str:
        self._images[shot.name] = shot
        return shot.name

    def _history(self) -> str:
        return "\n".join(self._log[-REMEMBERED:])


TOOLEQA = Reasoner(lambda inquiry: Exploration(inquiry).run(ToolLoop(inquiry)), explores=True, detects=True)
