"""Runs a policy on a robot: look, infer, hand the chunk over, and look again while the rest of it runs.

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
from vla_core.control.controller import MAX_CHUNK_AGE
from vla_core.geometry import Array
from vla_core.robot import RobotState
from vla_core.spec import RobotSpec
from vla_core.status import BadSetup, Fault
from vla_policy_node.backends.model import Inputs, Overlap
from vla_policy_node.pipeline import Pipeline
from vla_policy_node.profiles.compatibility import require_familiar, require_robot
from vla_policy_node.stages.canonical import Canonical, to_canonical
from vla_policy_node.stages.outputs import stride
from vla_policy_node.stages.sticky_gripper import StickyGripper

BLEND = 0.25  # s
LATENCIES = 5  # that the next one is estimated from


@dataclass(frozen=True)
class Pacing:
    lockstep: bool = True
    chunking: Literal["auto", "wait", "switch", "blend", "rtc"] = "auto"
    replan: int = 0  # steps; 0 leaves it to the profile
    latency: float = 0.0  # s: in lock-step exactly, and in real time at least

    def method(self, guided: bool) -> str:
        if self.chunking == "rtc" and not guided:
            raise BadSetup("--chunking rtc needs a LeRobot flow policy (pi0, pi0.5, SmolVLA), here or in `vla serve`.")
        if self.chunking != "auto":
            return self.chunking
        return "wait" if self.lockstep and not self.latency else "rtc" if guided else "blend"


@dataclass(frozen=True, eq=False)
class RobotObservation:
    state: RobotState
    images: Mapping[str, np.ndarray]  # which last for the next 16 looks
    step: int
    instruction: str = ""  # if the benchmark has changed it
    message: Any = None  # for the link's own use
    progress: float = 0.0  # these three as in ExecuteChunk.srv
    skipped: int = 0
    held: int = 0


class RobotClient(Protocol):
    """The robot, under a lease. Calls raise `Ended` when that is over."""

    spec: RobotSpec

    def observe(self, cameras: Sequence[str]) -> RobotObservation: ...

    def execute(
        self, answered: RobotObservation, actions: Array | None, timing: ChunkTiming, cameras: Sequence[str]
    ) -> RobotObservation:
        """Without actions, the last chunk goes on."""


@dataclass
class Call:
    look: RobotObservation
    inputs: Inputs
    rows: Array
    seed: int
    latency: float
    replan: int
    after: RobotObservation | None = None  # None if the skill ended during its chunk


@dataclass
class ChunkExecutor:
    pipeline: Pipeline
    pacing: Pacing
    seed: int = 0
    strict: bool = True  # refuse a start that is far from the training data

    def __post_init__(self) -> None:
        self._method, self._warm = self.pacing.method(self.pipeline.facts.guided), self.pacing.lockstep
        self._latencies: deque[float] = deque([self.pacing.latency], LATENCIES)

    def run(
        self, link: RobotClient, instruction: str, canceled: Cancellation, on_call: Callable[[Call], object]
    ) -> None:
        """Returns only if the model says that it is done. Most never do."""
        pipeline, spec, cameras = self.pipeline, link.spec, list(self.pipeline.profile.cameras)
        require_robot(pipeline.profile, pipeline.facts, spec)
        seen: deque[Canonical] = deque(maxlen=pipeline.profile.history)

        sticky = fresh = StickyGripper(
            0 if pipeline.profile.actions.gripper.relative else spec.action_space.sticky_steps
        )

        def see(look: RobotObservation) -> RobotObservation:
            now = to_canonical(spec, look.state, look.images, look.instruction or instruction)
            if seen and seen[-1].instruction != now.instruction:
                seen.clear()
            seen.append(now)
            return look

        look = see(link.observe(cameras))
        first = pipeline.inputs(seen)
        if self.strict:
            require_familiar(pipeline.profile, pipeline.facts, pipeline.statistics, spec, first)
        if not self._warm:  # a first call may compile for a minute
            with pipeline.model.session(0, canceled) as session:
                pipeline.predict(session, first, Overlap())
            seen.clear()
            look, self._warm = see(link.observe(cameras)), True
        seed, steps = self._seed_for(first), stride(pipeline.profile, spec)
        with pipeline.model.session(seed, canceled) as session:
            while True:
                began, inputs, asked = time.monotonic(), pipeline.inputs(seen), seen[-1].instruction
                delay = math.ceil(max(self._latencies) * spec.action_space.rate_hz / steps - 1e-9)
                rows = pipeline.predict(
                    session, inputs, Overlap(round(look.progress / steps), delay, self._method == "rtc")
                )
                actions, concluded = pipeline.actions(spec, seen[-1], rows)
                replan = self._replan(len(actions), steps, concluded)
                concluded &= replan == len(actions)
                if sticky.steps:
                    actions[:, -1], states = sticky.closings(actions[:, -1])
                    sticky = states[replan - 1]
                call = Call(look, inputs, rows, seed, self._latency(began, canceled), replan)
                try:
                    for later in self._execute(link, look, actions, replan, concluded):
                        look = see(later)
                        call.after = call.after or look
                finally:
                    on_call(call)
                if seen[-1].instruction != asked:
                    sticky = fresh
                elif concluded:
                    return

    def _execute(
        self, link: RobotClient, look: RobotObservation, actions: Array, replan: int, concludes: bool
    ) -> Iterator[RobotObservation]:
        """Yields the looks that the next call needs, a row apart."""
        profile, rate = self.pipeline.profile, link.spec.action_space.rate_hz
        cameras, gap = list(profile.cameras), max(1, round(stride(profile, link.spec)))
        earlier = min((profile.history or 1) - 1, (replan - 1) // gap)
        timing = ChunkTiming(
            splice=True,
            blend=round(BLEND * rate) if self._method in ("blend", "rtc") else 0,
            delay=round(self.pacing.latency * rate) if self.pacing.lockstep else 0,
            reply_after=replan - earlier * gap,
            concludes=concludes,
        )
        yield (look := link.execute(look, actions[:replan] if self._method == "wait" else actions, timing, cameras))
        for _ in range(earlier):
            yield (look := link.execute(look, None, ChunkTiming(reply_after=int(look.progress) + gap), cameras))

    def _replan(self, available: int, steps: float, concluded: bool) -> int:
        """The steps until the next look."""
        asked = self.pacing.replan or math.ceil((self.pipeline.profile.actions.replan or 0) * steps) or available
        if concluded:
            return min(asked, available) if self._method == "wait" else available
        if asked > available:
            raise Fault(f"The model sent {available} actions, fewer than --replan {asked}.")
        # Where motion is to go on during inference, half of the chunk is kept for that.
        return asked if self.pacing.replan or self._method == "wait" else min(asked, max(1, available // 2))

    def _latency(self, began: float, canceled: Cancellation) -> float:
        if self.pacing.lockstep:
            return time.monotonic() - began
        canceled.wait(max(0.0, began + self.pacing.latency - time.monotonic()))
        self._latencies.append(latency := time.monotonic() - began)
        if latency > MAX_CHUNK_AGE:
            raise Fault(
                f"Inference took {latency:.1f} s. In real time, an answer to a look more than {MAX_CHUNK_AGE:g} s old "
                "is not carried out. Serve the model from a faster machine with `vla serve`."
            )
        return latency

    def _seed_for(self, inputs: Inputs) -> int:
        """Each scene gets noise of its own, whichever worker runs it and whatever ran before."""
        seed = self.seed
        for value in inputs.values():
            seed = zlib.crc32(value.encode() if isinstance(value, str) else np.ascontiguousarray(value).data, seed)
        return seed
