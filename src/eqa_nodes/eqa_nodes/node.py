"""The answerer node: serves `answer_question`. Questions about memories run in parallel, those at a site singly."""

import os
import threading
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header

from eqa_nodes.inquiry import NO_CHOICE, Answer, ExplorationProgress, ExplorationStep, Inquiry, Reasoner, Shot
from eqa_nodes.memory.recordings import RecordedMemory
from eqa_nodes.prompts import was_seen
from eqa_nodes.recognition import RECOGNISER_MODEL, Recogniser
from eqa_nodes.visualization import ExplorationVisualizer
from vla_core import plugins
from vla_core.cancellation import Cancellation
from vla_core.language.reading.reader_model import (
    MODELS_PYTHON_VARIABLE,
    NO_READER_MODEL,
    WorkerChooser,
    local_reader_name,
)
from vla_core.models.settings import DEFAULT_EQA_MODEL
from vla_core.questions import Question, check_wording
from vla_core.sites import Pose2D, site_camera
from vla_core.status import BadSetup, Code, Ended, Fault, Status
from vla_core.suite import EpisodeSetup
from vla_interfaces import msg
from vla_interfaces.action import AnswerQuestion
from vla_interfaces.srv import Walk
from vla_perception.naming.frame_detector import FrameDetector
from vla_perception.naming.namer import SiglipNamer
from vla_ros import convert
from vla_ros.clients import BlockingServiceClient
from vla_ros.plugin_loader import model_of
from vla_ros.runtime.node_process import MANIFEST_VARIABLE, parameter, run_node
from vla_ros.servers import ActiveGoal, in_thread, serve_action
from vla_runs.question_bags import AnswerScore, write_answer
from vla_runs.run_folder import Manifest, RunFolder

LIMIT_PARAMETERS = {  # fields of `Inquiry`
    "max_frames": "The most frames of a memory that the model sees.",
    "max_steps": "The most steps of a walk; 0 for the protocol's budget.",
    "stop_at": "The threshold, from 0 to 1, at which a walk stops early; 1 for never.",
}


class RemoteSite:
    """A `Walker` that calls the site node's `walk` service."""

    def __init__(self, walk: BlockingServiceClient, canceled: Cancellation) -> None:
        self.area = 0.0
        self._walk = walk
        self._canceled = canceled
        self._step_count = 0

    def look(self, goal: Pose2D | None) -> Shot:
        request = goal._asdict() if goal else {"stay": True}
        reply = self._walk.checked(self._canceled, **request)
        self._step_count += 1
        self.area = reply.area
        rgb = convert.pixels_from(reply.sight.image)
        depth = convert.pixels_from(reply.sight.depth)
        stand = Pose2D(reply.x, reply.y, reply.yaw)
        return Shot(f"step {self._step_count}", rgb, depth, stand, site_camera(reply.camera))


class AnswererNode(Node):
    """Runs a reasoner for each question, in a thread of its own."""

    def __init__(self) -> None:
        super().__init__("answerer")
        self._model = model_of(self, "reasoner", DEFAULT_EQA_MODEL)
        self._default_name = parameter(self, "reasoner", "multi_frame", "The reasoner for a question that names none.")
        self._reasoners: dict[str, Reasoner] = {}
        default_reasoner = self._reasoner(self._default_name)
        self._limits = {
            name: parameter(self, name, getattr(Inquiry, name), description)
            for name, description in LIMIT_PARAMETERS.items()
        }
        installed = os.environ.get(MODELS_PYTHON_VARIABLE, "")
        self._python = parameter(self, "python", installed, "The interpreter that runs perception's models.")
        self._detector: FrameDetector | None = None
        self._recogniser: Recogniser | None = None
        self._reader: WorkerChooser | None = None
        has_site = parameter(self, "has_site", False, "Whether a site node serves `walk`.")
        self._walk = BlockingServiceClient(self, Walk, "walk") if has_site else None
        self._out = parameter(self, "out", "", "The run folder for each question's bag; empty for none.")
        self._manifest = os.environ.get(MANIFEST_VARIABLE, "")
        self._visualizer = ExplorationVisualizer(self)
        self._site_lock = threading.Lock()
        self._setup_lock = threading.Lock()  # for the models and the run folder, which are made on first use
        if default_reasoner.detects and default_reasoner.explores:  # so that the two load side by side
            self._load_detector()
            self._load_recogniser()
        serve_action(self, AnswerQuestion, "answer_question", lambda goal: in_thread(self, lambda: self._serve(goal)))

    def destroy_node(self) -> None:
        self._model.close()
        if self._detector:
            self._detector.close()
        if self._recogniser:
            self._recogniser.close()
        if self._reader:
            self._reader.close()
        super().destroy_node()

    def _serve(self, goal: ActiveGoal) -> Status:
        request = goal.request
        check_wording(request.question, request.choices)
        reasoner = self._reasoner(request.reasoner or self._default_name)
        exploration: ExplorationProgress | None = None

        def on_step(progress: ExplorationProgress) -> None:
            nonlocal exploration
            exploration = progress
            goal.feedback(AnswerQuestion.Feedback(step=_step_message(progress.steps[-1])))
            self._visualizer.publish_progress(inquiry, progress)

        inquiry = Inquiry(
            request.question,
            tuple(request.choices),
            self._model.apart(),
            goal.canceled,
            self._load_detector,
            memory=RecordedMemory(request.memory) if request.memory else None,
            on_step=on_step,
            recogniser=self._load_recogniser,
            reader=self._load_reader,
            **self._limits,
        )
        try:
            with self._reserve_site(inquiry, needed=reasoner.sees and not request.memory):
                answer = reasoner.answer(inquiry)
            goal.result.answer = _answer_message(inquiry, answer, exploration)
            goal.result.answer.calls += convert.call_messages(self._reader.take_calls() if self._reader else ())
        except Fault as fault:
            calls = convert.call_messages(inquiry.model.take_calls())
            self._record(inquiry, msg.Answer(choice=NO_CHOICE, calls=calls), AnswerScore(status=fault.status))
            raise
        if exploration:
            self._visualizer.publish_progress(inquiry, exploration, answer.text)
        self._visualizer.publish_evidence(answer.evidence)
        self._record(inquiry, goal.result.answer, AnswerScore())
        return Status(message=answer.text)

    def _reasoner(self, name: str) -> Reasoner:
        if name not in self._reasoners:
            self._reasoners[name] = plugins.load("reasoner", name)
        return self._reasoners[name]

    @contextmanager
    def _reserve_site(self, inquiry: Inquiry, needed: bool) -> Iterator[None]:
        """Gives the inquiry a walker, if it needs one and there is a site."""
        if not (needed and self._walk):
            yield
            return
        if not self._site_lock.acquire(blocking=False):
            raise Ended("Another question is exploring the site.", Code.BUSY)
        try:
            inquiry.walker = RemoteSite(self._walk, inquiry.canceled)
            yield
        finally:
            self._site_lock.release()

    def _load_detector(self) -> FrameDetector:
        with self._setup_lock:
            self._detector = self._detector or FrameDetector(self._models_python())
        return self._detector

    def _load_recogniser(self) -> Recogniser:
        with self._setup_lock:
            self._recogniser = self._recogniser or Recogniser(SiglipNamer(self._models_python(), RECOGNISER_MODEL))
        return self._recogniser

    def _load_reader(self) -> WorkerChooser | None:
        with self._setup_lock:
            if self._reader is None and local_reader_name() != NO_READER_MODEL:
                self._reader = WorkerChooser(local_reader_name(), self._models_python())
        return self._reader

    def _models_python(self) -> str:
        if not self._python:
            raise BadSetup(
                "This reasoner needs perception's models. Run `vla setup models`, and start the graph again."
            )
        return str(self._python)

    def _record(self, inquiry: Inquiry, answer: msg.Answer, score: AnswerScore) -> None:
        """Writes the question's bag in a live graph, which has no evaluator to do so."""
        if not self._out:
            return
        run = RunFolder(Path(self._out))
        name = f"question-{datetime.now():%Y%m%d-%H%M%S-%f}"
        with self._setup_lock:
            if self._manifest:
                run.start_or_resume(Manifest.model_validate_json(self._manifest))
        question = Question(name, inquiry.question, choices=inquiry.choices)
        write_answer(run.bag(name), EpisodeSetup("ask"), question, answer, score)


def _step_message(step: ExplorationStep) -> msg.AnswerStep:
    return msg.AnswerStep(**step.pose._asdict(), relevance=float(step.relevance), likelihoods=step.likelihoods)


def _image_message(shot: Shot) -> CompressedImage:
    return CompressedImage(header=Header(frame_id=shot.name), format="jpeg", data=array("B", shot.jpeg))


def _answer_message(inquiry: Inquiry, answer: Answer, exploration: ExplorationProgress | None) -> msg.Answer:
    basis = msg.Answer.SEEN if was_seen(inquiry, answer) else msg.Answer.GUESSED
    message = msg.Answer(text=answer.text, basis=basis, likelihoods=answer.likelihoods, notes=inquiry.notes)
    message.choice = answer.choice_among(inquiry.choices)
    message.evidence = [_image_message(shot) for shot in answer.evidence]
    message.calls = convert.call_messages(inquiry.model.take_calls())
    if exploration:
        from eqa_nodes.mapping.map_image import draw_map  # numba is slow to import

        path = [step.pose for step in exploration.steps]
        cited = [shot.stand for shot in answer.evidence if shot.stand]
        message.steps = [_step_message(step) for step in exploration.steps]
        message.last_view = _image_message(exploration.steps[-1].shot)
        message.map = convert.jpeg_message(Header(frame_id="map"), draw_map(exploration.floor, path, cited))
    return message


def main() -> None:
    run_node(AnswererNode)


if __name__ == "__main__":
    main()
