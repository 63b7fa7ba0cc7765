"""ToolEQA: at each view the model reasons and calls tools, until it walks on or answers."""

from collections import Counter

from eqa_nodes.detection import crop, detect_objects, foreground_points
from eqa_nodes.exploration import Exploration
from eqa_nodes.frontier_marks import MarkedView, marked_view
from eqa_nodes.inquiry import Answer, Inquiry, Reasoner, Shot
from eqa_nodes.prompts import answer_from, ask_json, ask_text, question_with_choices, tool_list
from vla_core.answering.choices import matching_choice
from vla_core.geometry import Bounds
from vla_core.models.replies import choice, text
from vla_core.sites import Pose2D

EXPLORATION_TOOLS = {
    "go_next": "takes a step towards the frontier whose letter is `input`. Only this uses a step",
    "final_answer": "ends the search, with `input` as the answer that `image` shows",
    "best_guess": "ends the search, with `input` as an answer that no image shows",
    "visual_question": "asks `input` about `image`",
    "locate_2d": "gives the boxes of the object `input` in `image`",
    "locate_3d": "gives the centre and size, in metres, of the object `input` in `image`",
    "crop": "cuts the object `input` out of `image`, as a new image",
}
MAX_CALLS_PER_VIEW = 6  # then the walk goes on, to the most promising frontier
MAX_IDENTICAL_CALLS = 2  # from one pose; another ends the search
HISTORY_LINES = 40
MAX_LOCATED_BOXES = 3
MAX_EVIDENCE_FRAMES = 3


class ToolEqaStrategy:
    """At each pose, runs the model's tool calls until it moves on or answers."""

    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        self._goal: Pose2D | None = None
        self._images: dict[str, Shot] = {}
        self._examined: list[Shot] = []
        self._log: list[str] = []

    def assess(self, exploration: Exploration) -> Answer | None:
        current = exploration.current.shot
        self._images[current.name] = current
        view = marked_view(exploration)
        call_counts = Counter[tuple[str, str, Shot]]()
        letter = ""
        while call_counts.total() < MAX_CALLS_PER_VIEW:
            call = self._ask_for_call(view)
            tool = call["tool"]
            argument = call["input"]
            shot = self._images[call["image"]]
            call_counts[tool, argument, shot] += 1
            self._record(f"At {current.name}: {call['thought']} {tool}({argument!r}, {shot.name})")
            if tool == "go_next":
                letter = argument.upper().removeprefix("FRONTIER").strip(" .")
                break
            if tool in ("final_answer", "best_guess"):
                return self._final_answer(argument, shot, seen=tool == "final_answer")
            if call_counts[tool, argument, shot] > MAX_IDENTICAL_CALLS:
                return self.conclude(exploration)
            if shot not in self._examined:
                self._examined.append(shot)
            self._record(self._run_tool(tool, argument, shot))
        self._choose_goal(view, letter)
        return None

    def next_pose(self, exploration: Exploration) -> Pose2D | None:
        return self._goal

    def conclude(self, exploration: Exploration) -> Answer:
        shots = self._examined[-MAX_EVIDENCE_FRAMES:] or [exploration.current.shot]
        return answer_from(self._inquiry, shots, self._history())

    def _final_answer(self, answer: str, shot: Shot, seen: bool) -> Answer:
        choices = self._inquiry.choices
        if choices and answer not in choices:
            answer = matching_choice(answer.casefold().strip("."), choices) or ""
        if not answer:
            return answer_from(self._inquiry, [shot], self._history())
        return Answer(answer, [shot], seen=seen)

    def _ask_for_call(self, view: MarkedView) -> dict[str, str]:
        prompt = (
            f"You are a robot in a home, and must find out: {question_with_choices(self._inquiry)}\n"
            f"Tools:{tool_list(EXPLORATION_TOOLS)}\n"
            f"Images: {', '.join(self._images)}\n"
            f"So far:\n{self._history() or 'Nothing.'}\n"
            "Call one tool. Later you will have only your thoughts, so note in them what matters of this view."
        )
        tools = choice(*EXPLORATION_TOOLS)
        images = choice(*reversed(self._images))
        parts = [*view.parts, prompt]
        return ask_json(self._inquiry, parts, thought=text(200), tool=tools, input=text(80), image=images)

    def _choose_goal(self, view: MarkedView, letter: str) -> None:
        if view.frontiers and letter not in view.frontiers:
            letter = next(iter(view.frontiers))
            self._record(f"No frontier was named, so the step went towards {letter}.")
        self._goal = view.frontiers[letter].first_step if view.frontiers else None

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

    def _record(self, line: str) -> None:
        self._log.append(line)
        self._inquiry.notes.append(line)

    def _history(self) -> str:
        return "\n".join(self._log[-HISTORY_LINES:])


TOOLEQA = Reasoner(lambda inquiry: Exploration(inquiry).run(ToolEqaStrategy(inquiry)), explores=True, detects=True)
