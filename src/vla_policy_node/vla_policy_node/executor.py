"""The chunk executor: observe, infer, send the action chunk, and observe again while the rest of it runs.

The robot splices each chunk in (`vla_core.control.chunk_splicing`), because only it knows how far it has got.
"""

import math
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np

from vla_core.cancellation import Cancellation
from vla_core.control.chunk_splicing import ChunkTiming
from vla_core.control.guard import MAX_CHUNK_AGE_S
from vla_core.geometry import Array
from vla_core.robot import RobotState
from vla_core.spec import RobotSpec
from vla_core.status import BadSetup, Fault
from vla_policy_node.backends.model import Inputs, Overlap, Predict
from vla_policy_node.pipeline import Pipeline
from vla_policy_node.profiles.compatibility import require_in_distribution, require_robot
from vla_policy_node.profiles.profile import Profile
from vla_policy_node.stages.canonical import CanonicalObservation, DepthView, to_canonical
from vla_policy_node.stages.outputs import steps_per_row
from vla_policy_node.stages.sticky_gripper import StickyGripper

BLEND_DURATION_S = 0.25
LATENCY_WINDOW = 5  # inferences; the longest of their latencies is the estimate of the next


@dataclass(frozen=True)
class Pacing:
    """How inference is timed against the robot's clock, and how one chunk joins the next."""

    lockstep: bool = True
    chunking: Literal["auto", "wait", "switch", "blend", "rtc"] = "auto"
    replan: int = 0  # steps; 0 leaves it to the profile
    latency: float = 0.0  # s: in lock-step exactly, and in real time at least
    max_chunk_age: float = MAX_CHUNK_AGE_S  # s, in real time; the robot's guard has the same limit

    def resolve_chunking(self, supports_rtc: bool) -> str:
        if self.chunking == "rtc" and not supports_rtc:
            raise BadSetup("--chunking rtc needs a LeRobot flow policy (pi0, pi0.5, SmolVLA), here or in `vla serve`.")
        if self.chunking != "auto":
            return self.chunking
        if self.lockstep and not self.latency:
            return "wait"
        return "rtc" if supports_rtc else "blend"


@dataclass(frozen=True, eq=False)
class RobotObservation:
    """The robot's state and frames at one step, and how far it has got with the last chunk."""

    state: RobotState
    images: Mapping[str, np.ndarray]  # valid for the next 16 observations
    step: int
    instruction: str = ""  # if the benchmark has changed it
    message: Any = None  # for the client's own use
    progress: float = 0.0  # these three as in ExecuteChunk.srv
    skipped: int = 0
    held: int = 0


class RobotClient(Protocol):
    """The robot, under a lease. Calls raise `Ended` when the lease is over."""

    spec: RobotSpec

    def observe(self, cameras: Sequence[str]) -> RobotObservation: ...

    def measure(self, cameras: Sequence[str]) -> dict[str, tuple[np.ndarray, DepthView]]:
        """For cameras with depth: colour and depth of one instant, which in lock-step is the last observation's."""

    def execute(
        self, answered: RobotObservation, actions: Array | None, timing: ChunkTiming, cameras: Sequence[str]
    ) -> RobotObservation:
        """Sends the chunk that was inferred from `answered`. Without actions, the last chunk goes on."""


@dataclass
class InferenceCall:
    """The record of one inference."""

    observation: RobotObservation  # that it answered
    inputs: Inputs
    rows: Array
    seed: int
    latency: float  # s
    replan: int  # steps until the next inference
    after: RobotObservation | None = None  # None if the skill ended during its chunk


class _ObservationHistory:
    """The latest observations under one instruction, in canonical form, oldest first."""

    def __init__(self, robot: RobotClient, instruction: str, profile: Profile) -> None:
        self.observations: deque[CanonicalObservation] = deque(maxlen=profile.history)
        self._robot = robot
        self._depth_cameras = [name for name, camera in profile.cameras.items() if camera.geometry_keys]
        self._instruction = instruction

    @property
    def latest(self) -> CanonicalObservation:
        return self.observations[-1]

    def add(self, observation: RobotObservation) -> None:
        instruction = observation.instruction or self._instruction
        if self.observations and self.latest.instruction != instruction:
            self.observations.clear()
        measured = self._robot.measure(self._depth_cameras) if self._depth_cameras else {}
        images = {**observation.images, **{name: colour for name, (colour, _) in measured.items()}}
        depth_views = {name: view for name, (_, view) in measured.items()}
        self.observations.append(to_canonical(self._robot.spec, observation.state, images, instruction, depth_views))


@dataclass
class ChunkExecutor:
    """Runs a policy's pipeline on a robot, one skill at a time."""

    pipeline: Pipeline
    pacing: Pacing
    seed: int = 0
    strict: bool = True  # refuse a start that is far from the training data

    def __post_init__(self) -> None:
        self._chunking = self.pacing.resolve_chunking(self.pipeline.model_info.guided)
        self._needs_warm_up = not self.pacing.lockstep
        self._latencies: deque[float] = deque([self.pacing.latency], LATENCY_WINDOW)

    def run(
        self, robot: RobotClient, instruction: str, canceled: Cancellation, on_call: Callable[[InferenceCall], object]
    ) -> None:
        """Returns only if the model says that it is done. Most never do, and the robot's client raises `Ended`."""
        pipeline = self.pipeline
        spec = robot.spec
        require_robot(pipeline.profile, pipeline.model_info, spec)
        history = _ObservationHistory(robot, instruction, pipeline.profile)
        observation, seed = self._start(robot, history, canceled)
        row_steps = steps_per_row(pipeline.profile, spec)
        gripper = self._initial_gripper(spec)
        with pipeline.model.session(seed, canceled) as session:
            while True:
                began = time.monotonic()
                answered = history.latest
                inputs = pipeline.inputs(history.observations)
                rows = self._predict(session, inputs, observation.progress, spec, row_steps)
                actions, concluded = pipeline.actions(spec, answered, rows)
                replan = self._replan_steps(len(actions), row_steps, concluded)
                concluded = concluded and replan == len(actions)
                if gripper.steps:
                    actions[:, -1], gripper_states = gripper.closings(actions[:, -1])
                    gripper = gripper_states[replan - 1]
                call = InferenceCall(observation, inputs, rows, seed, self._enforce_latency(began, canceled), replan)
                try:
                    for observation in self._execute(robot, call.observation, actions, replan, concluded):
                        history.add(observation)
                        call.after = call.after or observation
                finally:
                    on_call(call)
                if history.latest.instruction != answered.instruction:
                    gripper = self._initial_gripper(spec)
                elif concluded:
                    return

    def _start(
        self, robot: RobotClient, history: _ObservationHistory, canceled: Cancellation
    ) -> tuple[RobotObservation, int]:
        """Checks the first observation and warms the model up. Returns the observation to answer, and the seed."""
        pipeline = self.pipeline
        cameras = list(pipeline.profile.cameras)
        observation = robot.observe(cameras)
        history.add(observation)
        inputs = pipeline.inputs(history.observations)
        if self.strict:
            require_in_distribution(pipeline.profile, pipeline.model_info, pipeline.statistics, robot.spec, inputs)
        if self._needs_warm_up:  # a first call may compile for minutes, after which the observation is stale
            with pipeline.model.session(0, canceled) as session:
                pipeline.predict(session, inputs, Overlap())
            history.observations.clear()
            observation = robot.observe(cameras)
            history.add(observation)
            self._needs_warm_up = False
        return observation, self._seed_for(inputs)

    def _initial_gripper(self, spec: RobotSpec) -> StickyGripper:
        """With 0 steps it is not used, as for a model that emits changes of the gripper itself."""
        return StickyGripper(0 if self.pipeline.profile.actions.gripper.relative else spec.action_space.sticky_steps)

    def _predict(self, session: Predict, inputs: Inputs, progress: float, spec: RobotSpec, row_steps: float) -> Array:
        delay_rows = math.ceil(max(self._latencies) * spec.action_space.rate_hz / row_steps - 1e-9)
        overlap = Overlap(consumed=round(progress / row_steps), delay=delay_rows, guide=self._chunking == "rtc")
        return self.pipeline.predict(session, inputs, overlap)

    def _execute(
        self, robot: RobotClient, observation: RobotObservation, actions: Array, replan: int, concludes: bool
    ) -> Iterator[RobotObservation]:
        """Sends a chunk, and yields the observations that the next inference needs, a row apart."""
        profile = self.pipeline.profile
        rate_hz = robot.spec.action_space.rate_hz
        cameras = list(profile.cameras)
        gap_steps = max(1, round(steps_per_row(profile, robot.spec)))
        further_observations = min((profile.history or 1) - 1, (replan - 1) // gap_steps)
        # A downward tool's rotation vector changes sign, so the mean of two poses may point anywhere.
        blends = self._chunking in ("blend", "rtc") and robot.spec.action_space.mode != "tool_pose"
        timing = ChunkTiming(
            splice=True,
            blend=round(BLEND_DURATION_S * rate_hz) if blends else 0,
            delay=round(self.pacing.latency * rate_hz) if self.pacing.lockstep else 0,
            reply_after=replan - further_observations * gap_steps,
            concludes=concludes,
        )
        if self._chunking == "wait":
            actions = actions[:replan]
        observation = robot.execute(observation, actions, timing, cameras)
        yield observation
        for _ in range(further_observations):
            timing = ChunkTiming(reply_after=int(observation.progress) + gap_steps)
            observation = robot.execute(observation, None, timing, cameras)
            yield observation

    def _replan_steps(self, available: int, row_steps: float, concluded: bool) -> int:
        """How many of the `available` steps run before the next inference."""
        profile_steps = math.ceil((self.pipeline.profile.actions.replan or 0) * row_steps)
        requested = self.pacing.replan or profile_steps or available
        if concluded:
            return min(requested, available) if self._chunking == "wait" else available
        if requested > available:
            raise Fault(f"The model sent {available} actions, fewer than --replan {requested}.")
        if self.pacing.replan or self._chunking == "wait":
            return requested
        return min(requested, max(1, available // 2))  # the other half keeps the robot moving during inference

    def _enforce_latency(self, began: float, canceled: Cancellation) -> float:
        """Returns the inference's latency. In real time, it is padded to `Pacing.latency`, and must not be too long."""
        if self.pacing.lockstep:
            return time.monotonic() - began
        canceled.wait(max(0.0, began + self.pacing.latency - time.monotonic()))
        latency = time.monotonic() - began
        self._latencies.append(latency)
        if latency > self.pacing.max_chunk_age:
            raise Fault(
                f"Inference took {latency:.1f} s. In real time, an answer to an observation more than "
                f"{self.pacing.max_chunk_age:g} s old is not carried out. Raise --max-chunk-age, or serve the model "
                "from a faster machine with `vla serve`."
            )
        return latency

    def _seed_for(self, inputs: Inputs) -> int:
        """Each scene gets noise of its own, whichever worker runs it and whatever ran before."""
        seed = self.seed
        for value in inputs.values():
            data = value.encode() if isinstance(value, str) else np.ascontiguousarray(value).data
            seed = zlib.crc32(data, seed)
        return seed
