"""Serves `answer_question`. Questions about memories run side by side; the site takes one at a time."""

import threading
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header

from eqa_nodes.episodic_memory import Recorded
from eqa_nodes.inquiry import NO_CHOICE, Answer, Inquiry, Reasoner, Shot
from eqa_nodes.visualization import ExplorationVisualizer
from vla_core import plugins
from vla_core.cancellation import Cancellation
from vla_core.questions import Question, check_wording
from vla_core.sites import Pose2D
from vla_core.status import BadSetup, Code, Ended, Fault, Status
from vla_core.suite import EpisodeSetup
from vla_interfaces import msg
from vla_interfaces.action import AnswerQuestion
from vla_interfaces.srv import Walk
from vla_perception.naming.frame_detector import FrameDetector
from vla_ros import convert
from vla_ros.clients import BlockingServiceClient
from vla_ros.plugin_loader import model_of
from vla_ros.runtime.node_process import parameter, run_node
from vla_ros.servers import ActiveGoal, in_thread, serve_action
from vla_runs.question_bags import AnswerScore, write_answer
from vla_runs.run_folder import Manifest, RunFolder

if TYPE_CHECKING:
    from eqa_nodes.exploration import Exploration, ExplorationStep

LIMITS = {
    "max_frames": "The most frames of a memory that the model sees.",
    "max_steps": "The most steps of a walk; 0 for the protocol's budget.",
    "stop_at": "The threshold, from 0 to 1, at which a walk stops early; 1 for never.",
}


class RemoteSite:
    def __init__(self, walk: BlockingServiceClient, canceled: Cancellation) -> None:
        self._walk, self._canceled, self._looks, self.area = walk, canceled, 0, 0.0

    def look(self, goal: Pose2D | None) -> Shot:
        reply = self._walk.checked(self._canceled, **(goal._asdict() if goal else {"stay": True}))
        self._looks, self.area = self._looks + 1, reply.area
        rgb, depth = map(convert.pixels_from, (reply.sight.image, reply.sight.depth))
        return Shot(f"step {self._looks}", rgb, depth, Pose2D(reply.x, reply.y, reply.yaw))


class Answerer(Node):
    def __init__(self) -> None:
        super().__init__("answerer")
        self._model = model_of("reasoner")
        self._usual = parameter(self, "reasoner", "multi_frame", "The reasoner for a question that names none.")
        self._reasoners: dict[str, Reasoner] = {self._usual: plugins.load("reasoner", self._usual)}
        self._limits = {name: parameter(self, name, getattr(Inquiry, name), text) for name, text in LIMITS.items()}
        python = parameter(self, "python", "", "The interpreter that runs the detector.")
        self._python, self._detector = python, FrameDetector(python) if self._reasoners[self._usual].detects else None
        has_site = parameter(self, "has_site", False, "Whether a site node serves `walk`.")
        self._walk = BlockingServiceClient(self, Walk, "walk") if has_site else None
        self._out = parameter(self, "out", "", "The run folder for each question's bag; empty for none.")
        self._manifest = parameter(self, "manifest", "", "The content of that run's run.json.")
        self._display, self._walking, self._loading = ExplorationVisualizer(self), threading.Lock(), threading.Lock()
        serve_action(self, AnswerQuestion, "answer_question", lambda goal: in_thread(self, lambda: self._serve(goal)))

    def destroy_node(self) -> None:
        self._model.close()
        if self._detector:
            self._detector.close()
        super().destroy_node()

    def _serve(self, goal: ActiveGoal) -> Status:
        request, walks = goal.request, list["Exploration"]()
        check_wording(request.question, request.choices)
        name = request.reasoner or self._usual
        reasoner = self._reasoners.get(name) or self._reasoners.setdefault(name, plugins.load("reasoner", name))

        def on_step(exploration: "Exploration") -> None:
            walks[:] = [exploration]
            goal.feedback(AnswerQuestion.Feedback(step=_step_message(exploration.now)))
            self._display.show(exploration)

        asked = request.question, tuple(request.choices), self._model.apart(), goal.canceled, self._finder
        inquiry = Inquiry(*asked, Recorded(request.memory) if request.memory else None, on_step=on_step, **self._limits)
        try:
            with self._site(inquiry, wanted=reasoner.sees and not request.memory):
                answer = reasoner.answer(inquiry)
            goal.result.answer = _message(inquiry, answer, *walks)
        except Fault as fault:
            calls = convert.call_messages(inquiry.model.take_calls())
            self._record(inquiry, msg.Answer(choice=NO_CHOICE, calls=calls), AnswerScore(status=fault.status))
            raise
        for exploration in walks:
            self._display.show(exploration, answer.text)
        self._display.cite(answer.evidence)
        self._record(inquiry, goal.result.answer, AnswerScore())
        return Status(message=answer.text)

    @contextmanager
    def _site(self, inquiry: Inquiry, wanted: bool) -> Iterator[None]:
        if not (wanted and self._walk):
            yield
            return
        if not self._walking.acquire(blocking=False):
            raise Ended("Another question is exploring the site.", Code.BUSY)
        try:
            inquiry.walker = RemoteSite(self._walk, inquiry.canceled)
            yield
        finally:
            self._walking.release()

    def _finder(self) -> FrameDetector:
        if not self._python:
            raise BadSetup("This reasoner needs the detector. Run `vla setup models`, and start the graph again.")
        with self._loading:
            self._detector = self._detector or FrameDetector(self._python)
        return self._detector

    def _record(self, inquiry: Inquiry, answer: msg.Answer, verdict: AnswerScore) -> None:
        """In a live graph, where no evaluator does it."""
        if not self._out:
            return
        run, name = RunFolder(Path(self._out)), f"question-{datetime.now():%Y%m%d-%H%M%S-%f}"
        with self._loading:
            run.adopt(Manifest.model_validate_json(self._manifest))
        write_answer(
            run.bag(name),
            EpisodeSetup("ask"),
            Question(name, inquiry.question, choices=inquiry.choices),
            answer,
            verdict,
        )


def _step_message(step: "ExplorationStep") -> msg.AnswerStep:
    return msg.AnswerStep(**step.stand._asdict(), relevance=float(step.relevance), likelihoods=step.likelihoods)


def _picture(shot: Shot) -> CompressedImage:
    return CompressedImage(header=Header(frame_id=shot.name), format="jpeg", data=array("B", shot.jpeg))


def _message(inquiry: Inquiry, answer: Answer, exploration: "Exploration | None" = None) -> msg.Answer:
    message = msg.Answer(text=answer.text, likelihoods=answer.likelihoods, notes=inquiry.notes)
    message.choice = answer.choice_among(inquiry.choices)
    message.evidence, message.calls = (
        list(map(_picture, answer.evidence)),
        convert.call_messages(inquiry.model.take_calls()),
    )
    if exploration:
        from eqa_nodes.mapping.map_image import draw_map

        path, cited = [step.stand for step in exploration.steps], [shot.stand for shot in answer.evidence if shot.stand]
        message.steps, message.last_view = list(map(_step_message, exploration.steps)), _picture(exploration.now.shot)
        message.map = convert.jpeg_message(Header(frame_id="map"), draw_map(exploration.floor, path, cited))
    return message


def main() -> None:
    run_node(Answerer)


if __name__ == "__main__":
    main()
