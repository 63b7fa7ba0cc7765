"""The policy pipeline: from canonical observations to the model's inputs, through the model, to the robot's actions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vla_core.cancellation import Cancellation
from vla_core.geometry import Array
from vla_core.spec import RobotSpec
from vla_core.status import Fault
from vla_policy_node.backends.model import (
    ACTION_STATISTICS_KEY,
    Inputs,
    Model,
    ModelInfo,
    Overlap,
    Predict,
    Statistics,
    require_finite,
)
from vla_policy_node.profiles.compatibility import complete_profile
from vla_policy_node.profiles.profile import Profile
from vla_policy_node.profiles.statistics import centre_and_spread, read_statistics
from vla_policy_node.progress import ProgressReporter
from vla_policy_node.stages.canonical import CanonicalObservation
from vla_policy_node.stages.inputs import to_model
from vla_policy_node.stages.outputs import row_size, to_robot

TERMINATION_THRESHOLD = 0.5  # of a row's last value, if the profile says `concludes`


@dataclass(frozen=True)
class Pipeline:
    """A model with the profile that adapts it to a robot: stages 2 to 4 of each inference."""

    profile: Profile
    model: Model
    model_info: ModelInfo
    statistics: Statistics  # the profile's, or else the model's

    @classmethod
    def load(cls, profile: Profile, model: Model, canceled: Cancellation) -> "Pipeline":
        """Waits for the model, and checks the profile against it."""
        info = model.facts(canceled)
        return cls(complete_profile(profile, info), model, info, info.statistics | read_statistics(profile))

    @classmethod
    def load_warm(
        cls, profile: Profile, model: Model, canceled: Cancellation, progress: ProgressReporter
    ) -> "Pipeline":
        """`load`, and then `warm_up`, for as long as they take."""
        try:
            progress.update(f"Loading {profile.plugin or profile.checkpoint}")
            pipeline = cls.load(profile, model, canceled)
            progress.update("Warming the model up")
            pipeline.warm_up(canceled)
            return pipeline
        finally:
            progress.finish()

    def inputs(self, observations: Sequence[CanonicalObservation]) -> Inputs:
        """Stage 2, for the latest observations, oldest first. With a history, arrays gain a first axis."""
        return stack_history([to_model(self.profile, each) for each in observations], self.profile.history or 1)

    def latest(self, inputs: Inputs) -> tuple[Array, dict[str, np.ndarray]]:
        """The last observation in `inputs`: the state's arrays end to end, and the images by key."""
        states = [np.atleast_2d(inputs[state.key])[-1] for state in self.profile.state]
        images = {}
        for camera in self.profile.cameras.values():
            frames = inputs[camera.key]
            images[camera.key] = frames.reshape(-1, *frames.shape[-3:])[-1]
        return np.concatenate([[], *states]), images

    def warm_up(self, canceled: Cancellation) -> None:
        """Infers on blank inputs, if the model says what it takes. A first call may compile for minutes."""
        info = self.model_info
        blank: Inputs = {
            key: np.zeros(shape, np.uint8 if len(shape) == 3 else float)
            for key, shape in info.shapes.items()
            if key not in info.optional
        }
        if not blank:
            return
        blank[self.profile.prompt.key] = ""
        with self.model.session(0, canceled) as session:
            session(stack_history([blank], info.history), Overlap())

    def predict(self, session: Predict, inputs: Inputs, overlap: Overlap) -> Array:
        """Stage 3, with the profile's normalisation round it."""
        method = self.profile.normalisation
        if method == "model":
            return session(inputs, overlap)
        normalised = dict(inputs)
        for state in self.profile.state:
            values = inputs[state.key]
            centre, spread = centre_and_spread(method, self.statistics[state.key], values.shape[-1])
            normalised[state.key] = (values - centre) / spread
        rows = session(normalised, overlap)
        centre, spread = centre_and_spread(method, self.statistics[ACTION_STATISTICS_KEY], rows.shape[1])
        return rows * spread + centre

    def actions(self, spec: RobotSpec, observation: CanonicalObservation, rows: Array) -> tuple[Array, bool]:
        """Stage 4: the robot's actions, and whether the model says that they complete the instruction."""
        size = row_size(self.profile, spec)
        if rows.shape[1] != size:
            raise Fault(f"The model sent `actions` of shape {rows.shape}; the robot takes (steps, {size}).")
        rows = rows[:, : size - self.profile.actions.padding]
        require_finite(rows)
        concluded = False
        if self.profile.actions.concludes:
            rows, concluded = _until_termination(rows)
        actions = to_robot(self.profile, spec, observation, rows)
        require_finite(actions)  # a conversion may overflow
        return actions, concluded


def stack_history(inputs: Sequence[Inputs], length: int) -> Inputs:
    """Stacks the arrays of the last `length` observations. If there are too few, the first is repeated."""
    if length == 1:
        return inputs[-1]
    padded = [*[inputs[0]] * length, *inputs][-length:]
    return {
        key: value if isinstance(value, str) else np.stack([each[key] for each in padded])
        for key, value in inputs[-1].items()
    }


def _until_termination(rows: Array) -> tuple[Array, bool]:
    """The rows up to the first with the termination flag, without the flag's column, and whether one had it."""
    flagged = np.flatnonzero(rows[:, -1] > TERMINATION_THRESHOLD)
    if len(flagged):
        return rows[: flagged[0] + 1, :-1], True
    return rows[:, :-1], False
