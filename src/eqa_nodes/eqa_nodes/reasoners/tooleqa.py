"""ToolEQA: the planning model sees no image. It reasons, calls a tool, and reads the result."""

from collections import Counter

import numpy as np

from eqa_nodes.detection import crop, detect_objects, foreground_points
from eqa_nodes.exploration import Exploration
from eqa_nodes.inquiry import Answer, Inquiry, Reasoner, Shot
from eqa_nodes.mapping.viewpoints import Viewpoint
from eqa_nodes.prompts import answer_from, ask_json, ask_text, question_with_choices, tool_list
from vla_core.geometry import Bounds
from vla_core.models.replies import choice, text
from vla_core.sites import Pose2D

TURNS_RAD = {"move_forward": 0.0, "turn_left": np.pi / 2, "turn_right": -np.pi / 2, "turn_around": np.pi}
EXPLORATION_TOOLS = {
    "visual_question": "asks `input` about `image`",
    "locate_2d": "gives the boxes of the object `input` in `image`",
    "locate_3d": "gives the centre and size, in metres, of the object `input` in `image`",
    "crop": "cuts the object `input` out of `image`, as a new image",
    "go_next": f"walks on to a new view; `input` is one of {', '.join(TURNS_RAD)}",
    "final_answer": "ends the search, with `input` as the answer",
}
MAX_TOOL_CALLS = 50
MAX_IDENTICAL_CALLS = 2  # from one pose; another ends the search
HISTORY_LINES = 12
MAX_LOCATED_BOXES = 3
MAX_EVIDENCE_FRAMES = 3
MIN_BEARING_DISTANCE_M = 0.5  # to a nearer viewpoint, the direction is that of its heading


class ToolEqaStrategy:
    """At each pose, runs the model's tool calls until it moves on or answers."""

    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        self._turn_rad = 0.0  # the direction that the model last asked for
        self._images: dict[str, Shot] = {}
        self._examined: list[Shot] = []
        self._log: list[str] = []
        self._call_counts: Counter[tuple[str, ...]] = Counter()

    def assess(self, exploration: Exploration) -> Answer | None:
        view = exploration.current.shot
        self._images[view.name] = view
        self._log.append(f"You now see {view.name}.")
        while self._call_counts.total() < min(MAX_TOOL_CALLS, exploration.budget):
            call = self._ask_for_call()
            tool = call["tool"]
            argument = call["input"]
            shot = self._images[call["image"]]
            call_key = (tool, argument, shot.name, view.name)
            self._call_counts[call_key] += 1
            self._inquiry.notes.append(f"{call['thought']} {tool}({argument!r}, {shot.name})")
            if tool == "go_next":
                self._set_direction(argument)
                return None
            if tool == "final_answer":
                if argument and not self._inquiry.choices:
                    return Answer(argument, self._examined or [shot])
                self._log.append(f"Your conclusion: {argument}")
                break
            if self._call_counts[call_key] > MAX_IDENTICAL_CALLS:
                self._log.append("")
                break
            if shot not in self._examined:
                self._examined.append(shot)
            result = self._run_tool(tool, argument, shot)
            self._log.append(f"{tool}({argument!r}, {shot.name}) gave: {result}")
            self._inquiry.notes.append(result)
        return self.conclude(exploration)

    def next_pose(self, exploration: Exploration) -> Pose2D | None:
        """The model's direction is a hint, which favours the viewpoints that lie that way."""
        here = exploration.current.pose

        def hinted_utility(viewpoint: Viewpoint) -> float:
            dx = viewpoint.goal.x - here.x
            dy = viewpoint.goal.y - here.y
            bearing = np.arctan2(dy, dx) if np.hypot(dx, dy) > MIN_BEARING_DISTANCE_M else viewpoint.goal.yaw
            return viewpoint.utility * float(np.exp(np.cos(bearing - here.yaw - self._turn_rad)))

        best = max(exploration.viewpoints(), key=hinted_utility, default=None)
        return best.first_step if best else None

    def conclude(self, exploration: Exploration) -> Answer:
        shots = self._examined[-MAX_EVIDENCE_FRAMES:] or [exploration.current.shot]
        return answer_from(self._inquiry, shots, self._history())

    def _ask_for_call(self) -> dict[str, str]:
        prompt = (
            f"You are a robot in a home, and must find out: {question_with_choices(self._inquiry)}\n"
            f"Tools:{tool_list(EXPLORATION_TOOLS)}\n"
            f"Images: {', '.join(self._images)}\n"
            f"So far:\n{self._history()}\n"
            "Call one tool."
        )
        tools = choice(*EXPLORATION_TOOLS)
        images = choice(*reversed(self._images))
        return ask_json(self._inquiry, [prompt], thought=text(120), tool=tools, input=text(80), image=images)

    def _set_direction(self, direction: str) -> None:
        if direction not in TURNS_RAD:
            self._inquiry.notes.append(f"{direction!r} is no direction, so the way ahead is favoured.")
        self._turn_rad = TURNS_RAD.get(direction, 0.0)
        self._log.append(f"go_next({direction})")

    def _run_tool(self, tool: str, argument: str, shot: Shot) -> str:
        if tool == "visual_question":
            return ask_text(self._inquiry, [shot.jpeg, f"{argument}\nAnswer briefly."])
        matches = [each for each in detect_objects(self._inquiry, shot, [argument]) if each.label == argument]
        if not matches:
            return f"no {argument} is there"
        if tool == "locate_2d":
            return "; ".join(
                f"{match.box.round().astype(int).tolist()} (score {match.score:.2f})"
                for match in matches[:MAX_LOCATED_BOXES]
            )
        if tool == "crop":
            close_up = crop(shot, matches[0].box)
            self._images[close_up.name] = close_up
            return close_up.name
        points = foreground_points(shot, matches[0].box)
        if not len(points):
            return "that image has no depth there"
        bounds = Bounds.around(points)
        return f"centre {bounds.centre.round(2).tolist()}, size {bounds.size.round(2).tolist()}"

    def _history(self) -> str:
        return "\n".join(self._log[-HISTORY_LINES:])


TOOLEQA = Reasoner(lambda inquiry: Exploration(inquiry).run(ToolEqaStrategy(inquiry)), explores=True, detects=True)
