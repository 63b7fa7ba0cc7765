"""The four stages in a row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vla_core.cancellation import Cancellation
from vla_core.geometry import Array
from vla_core.spec import RobotSpec
from vla_core.status import Fault
from vla_policy_node.backends.model import (
    ACTION,
    Inputs,
    Model,
    ModelInfo,
    Overlap,
    Predict,
    Statistics,
    require_finite,
)
from vla_policy_node.profiles.compatibility import completed
from vla_policy_node.profiles.profile import Profile
from vla_policy_node.profiles.statistics import centre_and_spread, read_statistics
from vla_policy_node.stages.canonical import Canonical
from vla_policy_node.stages.inputs import to_model
from vla_policy_node.stages.outputs import row_size, to_robot


@dataclass(frozen=True)
class Pipeline:
    profile: Profile
    model: Model
    facts: ModelInfo
    statistics: Statistics  # the profile's, or else the model's

    @classmethod
    def load(cls, profile: Profile, model: Model, canceled: Cancellation) -> "Pipeline":
        facts = model.facts(canceled)
        return cls(completed(profile, facts), model, facts, facts.statistics | read_statistics(profile))

    def inputs(self, looks: Sequence[Canonical]) -> Inputs:
        """Stage 2, for the latest looks, oldest first. With a history, arrays gain a first axis."""
        return with_history([to_model(self.profile, look) for look in looks], self.profile.history or 1)

    def latest(self, inputs: Inputs) -> tuple[Array, dict[str, np.ndarray]]:
        """Of their last observation: the state's arrays end to end, and the images."""
        states = (np.atleast_2d(inputs[each.key])[-1] for each in self.profile.state)
        frames = {each.key: inputs[each.key] for each in self.profile.cameras.values()}
        return np.concatenate([[], *states]), {
            key: all_.reshape(-1, *all_.shape[-3:])[-1] for key, all_ in frames.items()
        }

    def warm_up(self, canceled: Cancellation) -> None:
        """On blank inputs, for a model that says what it takes. A first call may compile for a minute."""
        shapes = {key: shape for key, shape in self.facts.shapes.items() if key not in self.facts.optional}
        blank = {key: np.zeros(shape, np.uint8 if len(shape) == 3 else float) for key, shape in shapes.items()}
        if blank:
            with self.model.session(0, canceled) as session:
                session(with_history([{**blank, self.profile.prompt.key: ""}], self.facts.history), Overlap())

    def predict(self, session: Predict, inputs: Inputs, overlap: Overlap) -> Array:
        """Stage 3, with the profile's normalisation round it."""
        if (method := self.profile.normalisation) == "model":
            return session(inputs, overlap)
        inputs = dict(inputs)
        for key in (each.key for each in self.profile.state):
            centre, spread = centre_and_spread(method, self.statistics[key], inputs[key].shape[-1])
            inputs[key] = (inputs[key] - centre) / spread
        rows = session(inputs, overlap)
        centre, spread = centre_and_spread(method, self.statistics[ACTION], rows.shape[1])
        return rows * spread + centre

    def actions(self, spec: RobotSpec, seen: Canonical, rows: Array) -> tuple[Array, bool]:
        """Stage 4, and whether the model holds the instruction to be carried out with these actions."""
        if rows.shape[1] != (size := row_size(self.profile, spec)):
            raise Fault(f"The model sent `actions` of shape {rows.shape}; the robot takes (steps, {size}).")
        require_finite(rows)
        concluded = False
        if self.profile.actions.concludes:
            ends = np.flatnonzero(rows[:, -1] > 0.5)
            concluded = bool(len(ends))
            rows = rows[: ends[0] + 1 if concluded else None, :-1]
        actions = to_robot(self.profile, spec, seen, rows)
        require_finite(actions)  # a conversion may overflow
        return actions, concluded


def with_history(inputs: Sequence[Inputs], history: int) -> Inputs:
    """At the start, the first stands in for those before it."""
    if history == 1:
        return inputs[-1]
    padded = [*[inputs[0]] * history, *inputs][-history:]
    return {
        key: value if isinstance(value, str) else np.stack([each[key] for each in padded])
        for key, value in inputs[-1].items()
    }
