"""What a reasoner is given, and what it gives back."""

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

if TYPE_CHECKING:
    from eqa_nodes.exploration import Exploration

LONG_EDGE = 512  # pixels of a frame that goes to a model; 50 of them stay under every provider's cap
NO_CHOICE = -1


@dataclass(frozen=True, eq=False)
class Shot:
    name: str  # by which an answer cites it
    rgb: np.ndarray
    depth: np.ndarray | None = None
    stand: Pose2D | None = None

    @cached_property
    def jpeg(self) -> bytes:
        return to_jpeg(self.rgb, LONG_EDGE)


class Memory(Protocol):
    def spread(self, count: int) -> list[Shot]:
        """At most so many, evenly from first to last. One alone is the middle one."""


class Walker(Protocol):
    area: float

    def look(self, goal: Pose2D | None) -> Shot:
        """After a step towards `goal`, if there is one."""


@dataclass
class Inquiry:
    question: str
    choices: tuple[str, ...]
    model: ModelClient
    canceled: Cancellation
    finder: Callable[[], FrameDetector]  # the detector, which loads when it is first asked for
    memory: Memory | None = None
    walker: Walker | None = None
    max_frames: int = 32
    max_steps: int = 0  # 0 for the protocol's budget
    stop_at: float = 1.0  # as `stopping.threshold` gives it; 1 never stops early
    on_step: Callable[["Exploration"], None] = lambda exploration: None
    notes: list[str] = field(default_factory=list)  # for the record


@dataclass(frozen=True)
class Answer:
    text: str
    evidence: Sequence[Shot] = ()
    likelihoods: Sequence[float] = ()  # of the choices

    @classmethod
    def likeliest(cls, choices: Sequence[str], weights: Sequence[float], evidence: Sequence[Shot]) -> "Answer":
        return cls(choices[int(np.argmax(weights))], evidence, [weight / sum(weights) for weight in weights])

    def choice_among(self, choices: Sequence[str]) -> int:
        """The index of the likeliest choice, or without likelihoods of the one that the text is."""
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
    answer: Callable[[Inquiry], Answer]
    sees: bool = True
    explores: bool = False
    detects: bool = False
    stops_early: bool = False  # it can take `stop_at`
    single_view: bool = False  # it looks at one frame, whatever `max_frames` and `max_steps` are
