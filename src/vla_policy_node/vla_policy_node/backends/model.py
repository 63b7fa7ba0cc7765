"""Stage 3: what every back end does."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from vla_core.cancellation import Cancellation
from vla_core.geometry import Array
from vla_core.status import Failed, Fault

ACTION = "action"  # its key among the statistics
Inputs = dict[str, Any]
Statistics = dict[str, dict[str, list[float]]]  # by input key, then mean, std, min, max, q01 or q99


@dataclass(frozen=True)
class ModelInfo:
    """What a model says of itself. A stock server says nothing."""

    shapes: dict[str, list[int]] = field(default_factory=dict)  # of its inputs; images as height, width, 3
    optional: list[str] = field(default_factory=list)  # among them
    action_size: int = 0
    replan: int = 0  # rows that it was meant to run between inferences
    history: int = 1
    guided: bool = False  # it can do real-time chunking
    statistics: Statistics = field(default_factory=dict)  # of its training data


@dataclass(frozen=True)
class Overlap:
    """How a request stands to the last reply, in the model's own rows."""

    consumed: int = 0  # of that reply
    delay: int = 0  # more that will have run when this one arrives
    guide: bool = False  # by real-time chunking


Predict = Callable[[Inputs, Overlap], Array]


class Model(Protocol):
    """Each passes `vla_policy_node.conformance.ModelConformance`."""

    def facts(self, canceled: Cancellation) -> ModelInfo:
        """Waits until the model is loaded."""

    def session(self, seed: int, canceled: Cancellation) -> AbstractContextManager[Predict]:
        """One skill's run, with a memory and noise of its own. Sessions may run side by side."""

    def close(self) -> None: ...


def rows_of(actions: Any, source: str) -> Array:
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


def require_finite(actions: Array) -> None:
    """Nothing broke: this is the policy's own answer, so it is scored."""
    if not np.isfinite(actions).all():
        raise Failed("The policy gave actions that are not finite.")
