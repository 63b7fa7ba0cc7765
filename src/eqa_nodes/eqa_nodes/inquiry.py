"""The reasoner contract: the `Inquiry` that a reasoner is given, and the `Answer` that it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np

from vla_core.cancellation import Cancellation
from vla_core.images import to_jpeg
from vla_core.models.client import ModelClient
from vla_core.sites import Pose2D
from vla_core.status import Fault
from vla_perception.naming.frame_detector import FrameDetector

if TYPE_CHECKING:  # the map needs numba, which is slow to import
    from eqa_nodes.mapping.floor_map import FloorMap

MODEL_IMAGE_EDGE_PX = 512  # the longer edge of a frame that goes to a model; 50 stay under every provider's cap
NO_CHOICE = -1


@dataclass(frozen=True, eq=False)
class Shot:
    """A camera frame. One that was taken at a site also has depth, and the pose from which it was taken."""

    name: str  # by which an answer cites it
    rgb: np.ndarray
    depth: np.ndarray | None = None  # m
    stand: Pose2D | None = None

    @cached_property
    def jpeg(self) -> bytes:
        return to_jpeg(self.rgb, MODEL_IMAGE_EDGE_PX)


class Memory(Protocol):
    """An episodic memory: frames that were recorded before the question was asked."""

    def spread(self, count: int) -> list[Shot]:
        """At most `count` frames, evenly spaced from the first to the last. A count of 1 gives the middle frame."""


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


@dataclass(frozen=True)
class Answer:
    """A reasoner's answer, with the frames that it rests on."""

    text: str
    evidence: Sequence[Shot] = ()
    likelihoods: Sequence[float] = ()  # of the choices

    @classmethod
    def likeliest(cls, choices: Sequence[str], weights: Sequence[float], evidence: Sequence[Shot]) -> "Answer":
        """The choice with the greatest weight. The weights are normalised to give the likelihoods."""
        total = sum(weights)
        return cls(choices[int(np.argmax(weights))], evidence, [weight / total for weight in weights])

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
    detects: bool = False  # it needs the detector
    stops_early: bool = False  # it can take `stop_at`
    single_view: bool = False  # it looks at one frame, whatever `max_frames` and `max_steps` are
