"""Stage 3: the `Model` interface, which every back end implements."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from vla_core.cancellation import Cancellation
from vla_core.status import Code, Ended, Failed, Fault

ACTION_STATISTICS_KEY = "action"
Rows = NDArray[np.floating[Any]]  # a chunk: (steps, values)
Inputs = dict[str, Any]  # images, state vectors and the prompt, by the model's keys
Statistics = dict[str, dict[str, list[float]]]  # by input key, then mean, std, min, max, q01 or q99


@dataclass(frozen=True)
class ModelInfo:
    """A model's description of itself. A stock server gives none, which leaves the defaults."""

    shapes: dict[str, list[int]] = field(default_factory=dict)  # of its inputs; images as height, width, 3
    optional: list[str] = field(default_factory=list)  # the inputs that may be left out
    padded: list[str] = field(default_factory=list)  # the state vectors that may be shorter than their shapes
    action_size: int = 0
    replan: int = 0  # rows that it was meant to run between inferences
    history: int = 1
    guided: bool = False  # it supports real-time chunking
    statistics: Statistics = field(default_factory=dict)  # of its training data

    def takes_state(self, key: str, size: int) -> bool:
        expected = self.shapes.get(key, [size])
        return expected == [size] or (key in self.padded and size < expected[0])


class InferenceTimeout:
    """The time that a server has for an answer. It is longer until the first, for which a model may compile."""

    def __init__(self, usual_s: float, first_s: float = 0.0) -> None:
        self._usual_s = usual_s
        self.seconds = max(usual_s, first_s)

    def warmed_up(self) -> None:
        self.seconds = self._usual_s


class EpisodeOver(Ended):
    """The benchmark has ended the episode. Nothing can move any more, so a session may learn the verdict."""

    def __init__(self, message: str, succeeded: bool) -> None:
        super().__init__(message, Code.EPISODE_OVER)
        self.succeeded = succeeded


@dataclass(frozen=True)
class Overlap:
    """How a request overlaps the previous chunk, in the model's own rows."""

    consumed: int = 0  # rows of the previous chunk that have been executed
    delay: int = 0  # further rows that will be executed during this inference
    guide: bool = False  # whether the rest of that chunk is to guide the new one, by real-time chunking


Predict = Callable[[Inputs, Overlap], Rows]


class Model(Protocol):
    """A policy back end. Each must pass `vla_policy_node.conformance.ModelConformance`."""

    def facts(self, canceled: Cancellation) -> ModelInfo:
        """Waits until the model is loaded."""

    def session(self, seed: int, canceled: Cancellation) -> AbstractContextManager[Predict]:
        """The inferences of one skill, with state and noise of their own. Sessions may run concurrently."""

    def close(self) -> None: ...


def checked_rows(actions: Any, source: str) -> Rows:
    """A reply as (rows, values). `source` begins the sentence that says what is wrong with it."""
    try:
        rows = np.asarray(actions)
    except ValueError:
        raise Fault(f"{source} sent `actions` whose rows differ in length.") from None
    if rows.dtype.kind not in "fiu":
        raise Fault(f"{source} sent `actions` that are not numbers ({rows.dtype}).")
    if rows.ndim != 2 or not rows.size:
        raise Fault(f"{source} sent `actions` of shape {rows.shape}, not (steps, values).")
    return rows.astype(float)


def require_finite(actions: Rows) -> None:
    """Raises `Failed`, not `Fault`: such actions are the policy's own answer, so the episode is scored."""
    if not np.isfinite(actions).all():
        raise Failed("The policy gave actions that are not finite.")
