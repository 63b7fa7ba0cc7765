"""The reasoner contract: the `Inquiry` that a reasoner is given, and the `Answer` that it returns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np

from eqa_nodes.recognition import Recogniser
from vla_core.cancellation import Cancellation
from vla_core.geometry import Pose
from vla_core.images import to_jpeg
from vla_core.language.reading.reader_model import WorkerChooser
from vla_core.models.client import ModelClient
from vla_core.sites import SITE_CAMERA, Pose2D, SiteCamera
from vla_core.status import BadSetup, Fault
from vla_perception.naming.frame_detector import FrameDetector

if TYPE_CHECKING:
    from eqa_nodes.mapping.floor_map import FloorMap  # it needs numba, which is slow to import
    from eqa_nodes.memory.mission_record import MissionRecord

MODEL_IMAGE_EDGE_PX = 512  # the longer edge of a frame that goes to a model; 50 stay under every provider's cap
NO_CHOICE = -1


@dataclass(frozen=True, eq=False)
class Shot:
    """A camera frame. One that was taken at a site also has depth, and the pose from which it was taken."""

    name: str  # by which an answer cites it
    rgb: np.ndarray
    depth: np.ndarray | None = None  # m
    stand: Pose2D | None = None
    camera: SiteCamera = SITE_CAMERA

    @cached_property
    def camera_pose(self) -> Pose:
        assert self.stand
        return self.camera.pose_at(self.stand)

    @cached_property
    def jpeg(self) -> bytes:
        return to_jpeg(self.rgb, MODEL_IMAGE_EDGE_PX)


class Memory(Protocol):
    """An episodic memory: frames that were recorded before the question was asked."""

    def spread(self, count: int) -> list[Shot]:
        """At most `count` frames, evenly spaced from the first to the last. A count of 1 gives the middle frame."""

    def stream(self, count: int) -> Iterator[Shot]:
        """The same frames, read one at a time."""

    def fingerprint(self) -> str:
        """A digest of its content."""

    def mission(self) -> "MissionRecord | None":
        """What it tells of a mission, if it is the bag of one."""


class Walker(Protocol):
    """A mobile camera at a site."""

    area: float  # m^2 of the floor's bounding box

    def look(self, goal: Pose2D | None) -> Shot:
        """Takes one step towards `goal`, if there is one, and returns the view from there."""


@dataclass
class ExplorationStep:
    """One view of an exploration, with the scores that the reasoner gave it."""

    shot: Shot
    pose: Pose2D
    relevance: float = 0.0  # to the question, from 0 to 1
    likelihoods: Sequence[float] = ()  # of the choices, judged from this view alone


class ExplorationProgress(Protocol):
    """The state of an exploration, as `Inquiry.on_step` is shown it after each step."""

    steps: list[ExplorationStep]
    budget: int  # steps
    floor: "FloorMap"


def _no_recogniser() -> Recogniser:
    raise BadSetup("This reasoner needs the image-text model, and its inquiry has none.")


@dataclass
class Inquiry:
    """A question, with the resources and limits that a reasoner has for answering it."""

    question: str
    choices: tuple[str, ...]
    model: ModelClient
    canceled: Cancellation
    finder: Callable[[], FrameDetector]  # gives the detector, which loads on the first call
    memory: Memory | None = None
    walker: Walker | None = None
    max_frames: int = 32
    max_steps: int = 0  # 0 for the protocol's budget
    stop_at: float = 1.0  # the conformal threshold of `eqa_nodes.early_stopping`; 1 never stops early
    on_step: Callable[[ExplorationProgress], None] = lambda progress: None
    notes: list[str] = field(default_factory=list)  # stored with the answer
    recogniser: Callable[[], Recogniser] = field(default=_no_recogniser)  # as `finder`, for the image-text model
    reader: Callable[[], WorkerChooser | None] = lambda: None  # and for the local language model, if one may be used


@dataclass(frozen=True)
class Answer:
    """A reasoner's answer, with the frames that it rests on."""

    text: str
    evidence: Sequence[Shot] = ()
    likelihoods: Sequence[float] = ()  # of the choices
    seen: bool | None = None  # whether the evidence shows it, or it is a guess. With None, the model is asked that

    @classmethod
    def certain(cls, text: str, choices: Sequence[str], evidence: Sequence[Shot], seen: bool) -> "Answer":
        """One that a rule gave. For multiple choice, `text` is one of the choices."""
        return cls(text, evidence, [float(choice == text) for choice in choices], seen)

    @classmethod
    def likeliest(cls, choices: Sequence[str], weights: Sequence[float], evidence: Sequence[Shot]) -> "Answer":
        """The choice with the greatest weight. The weights are normalised to give the likelihoods."""
        total = sum(weights)
        return cls(choices[int(np.argmax(weights))], evidence, [weight / total for weight in weights])

    def citing(self, evidence: Sequence[Shot], seen: bool | None = None) -> "Answer":
        return replace(self, evidence=evidence, seen=self.seen if seen is None else seen)

    def guessed(self) -> "Answer":
        return replace(self, seen=False)

    def choice_among(self, choices: Sequence[str]) -> int:
        """The index of the likeliest choice or, without likelihoods, of the choice that equals the text."""
        if not choices:
            return NO_CHOICE
        if len(self.likelihoods):
            if len(self.likelihoods) != len(choices) or not np.isfinite(self.likelihoods).all():
                raise Fault(f"The reasoner gave the likelihoods {self.likelihoods} for {len(choices)} choices.")
            return int(np.argmax(self.likelihoods))
        if self.text not in choices:
            raise Fault(f"The reasoner's answer, {self.text!r}, is none of the choices.")
        return choices.index(self.text)


@dataclass(frozen=True)
class Reasoner:
    """A method of answering questions, and what it needs. A plug-in registers one under `vla.reasoners`."""

    answer: Callable[[Inquiry], Answer]
    sees: bool = True  # it uses frames
    explores: bool = False  # it needs a site
    detects: bool = False  # it needs the detector or the image-text model
    reads_records: bool = False  # of a mission's bag it reads the steps, verdicts and objects too
    stops_early: bool = False  # it can take `stop_at`
    single_view: bool = False  # it looks at one frame, whatever `max_frames` and `max_steps` are
