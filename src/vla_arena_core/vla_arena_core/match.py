"""One match, cycle by cycle, with no socket or clock of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any
from uuid import uuid4

from vla_arena_core import messages, scores
from vla_arena_core.arm import tool
from vla_arena_core.camera import draw
from vla_arena_core.layouts import CubeLayout
from vla_arena_core.messages import ArenaAction, Message, failure
from vla_arena_core.rules import CUBES, GRACE_TICKS, MAX_INVALID, PHYSICS_HZ, TRACKS
from vla_arena_core.world import Snapshot, World

TORQUE = 4.2  # for each radian that is asked for
MAX_SAMPLES = 48  # in a result's replay


@dataclass
class _Episode:
    layout: CubeLayout
    answered_at: float
    action: ArenaAction | None = None
    strikes: int = 0
    invalid: int = 0
    efforts: list[float] = field(default_factory=list)
    trail: list[Snapshot] = field(default_factory=list)


class Match:
    def __init__(self, mode: str, layouts: Sequence[CubeLayout], now: float = 0.0) -> None:
        """The last layout is scored; one before it is the control. In lock-step, `now` is always 0."""
        self.id, self.mode, self.track = str(uuid4()), mode, TRACKS[mode]
        self._layouts, self._control = list(layouts), dict[str, Any]()
        self._begin(now)

    @property
    def is_control(self) -> bool:
        return bool(self._layouts)

    def take(self, action: Any, now: float = 0.0) -> Message | None:
        """Returns the error to send, if there is one."""
        episode = self._episode
        try:
            episode.action, episode.answered_at, episode.strikes = ArenaAction.parse(action), now, 0
        except ValueError as problem:
            return self.reject("protocol.invalid_action", str(problem))
        return None

    def reject(self, code: str, problem: str) -> Message:
        self._episode.invalid += 1
        return messages.error(code, problem, recoverable=True)

    def time_out(self) -> None:
        self._layouts, self._episode.strikes = [], self.track.strikes

    def cycle(self, now: float = 0.0) -> Message:
        """The next state, or the result. The world then moves on under the action that had come before it."""
        self.shown = self._world.snapshot()
        if self._ending():
            if not self.is_control:
                return self.result()
            self._control = self._summary("control")
            self._begin(now)
        shown, episode = self.shown, self._episode
        episode.trail.append(shown)
        episode.strikes += now - episode.answered_at > self.track.late_after
        targets, closed = shown.arm.joints, False
        if episode.action:
            targets, closed = episode.action.targets(shown.arm.joints), episode.action.closed
            asked = zip((*targets, closed), (*shown.arm.joints, shown.arm.grip), strict=True)
            episode.efforts.append(TORQUE * sum(abs(goal - value) for goal, value in asked))
        for _ in range(self.track.ticks):
            self._world.step(targets, closed)
        if self.mode == "state":
            return messages.known_state(self.id, shown.tick, shown.arm.joints, shown.cubes, shown.held)
        return messages.seen_state(self.id, shown.tick, shown.arm.joints, draw(shown.cubes, tool(shown.arm.joints)))

    def answer(self, action: Message) -> Message:
        """For a player in this process."""
        if rejection := self.take(action):
            raise ValueError(rejection["message"])
        return self.cycle()

    def result(self) -> Message:
        """As things stood in the last cycle."""
        episode, summary = self._episode, self._summary("scored")
        torque = {"peak": max(episode.efforts, default=0.0), "avg": fmean(episode.efforts or [0.0])}
        marks = {name: summary[name] for name in ("spatial_accuracy", "task_completion_score")}
        provenance = {
            "product": "vla-stack",
            "physics": "mujoco",
            "physics_hz": PHYSICS_HZ,
            "end_tick": self.shown.tick,
        }
        provenance |= {"observation_mode": self.mode, "scene": summary["scene"] | {"arm": "scored"}}
        samples = map(self._sample, episode.trail[:: len(episode.trail) // MAX_SAMPLES + 1])
        return {
            "type": "result",
            "match_id": self.id,
            "status": summary["status"],
            "scores": marks | {"joint_torque_telemetry": torque},
            "elo_delta": 0,
            "failure": summary["failure"],
            "provenance": provenance,
            "control": (self._control or summary) | {"arm": "control", "degenerate": not self._control},
            "replay": {"format": "vsarena-replay-v1", "match_id": self.id, "samples": list(samples)},
        }

    def _begin(self, now: float) -> None:
        self._episode = _Episode(self._layouts.pop(0), now)
        self._world = World(self._episode.layout)
        self.shown = self._world.snapshot()

    def _ending(self) -> Message | None:
        episode, shown = self._episode, self.shown
        if episode.strikes >= self.track.strikes:
            return failure("policy.timeout", "the agent stopped answering")
        if episode.invalid >= MAX_INVALID:
            return failure("protocol.invalid_action", f"{episode.invalid} actions were rejected")
        if scores.completion(shown.cubes, shown.held) >= 1:
            return failure("policy.task_complete", "the tower stands")
        if shown.tick >= self.track.length + GRACE_TICKS * (shown.held is not None):
            return failure("policy.task_incomplete", "time ran out")
        return None

    def _summary(self, arm: str) -> Message:
        ending = self._ending() or failure("policy.task_incomplete", "the match was cut short")
        return {
            "arm": arm,
            "status": "completed" if ending["code"].startswith("policy.task_") else "failed",
            "task_completion_score": scores.completion(self.shown.cubes, self.shown.held),
            "spatial_accuracy": scores.spatial_accuracy(self.shown.cubes),
            "failure": ending,
            "scene": self._episode.layout.described(),
        }

    def _sample(self, shown: Snapshot) -> Message:
        known = self.mode == "state"
        return moment(shown, dict(zip(CUBES, shown.cubes, strict=True)) if known else {}, known)


def moment(shown: Snapshot, cubes: dict[str, list[float]], with_held: bool) -> Message:
    """As replays and spectators have it."""
    names = ("baseYaw", "shoulderPitch", "elbowPitch", "wristPitch", "gripper")
    return {
        "tick": shown.tick,
        "joints": dict(zip(names, (*shown.arm.joints, shown.arm.grip), strict=True)),
        "blocks": [
            {"id": name, "position": pose[:3], "rotation": pose[3:], "color": "#" + bytes(CUBES[name]).hex().upper()}
            for name, pose in cubes.items()
        ],
        "grasped_block_id": messages.name_of(shown.held) if with_held else None,
    }
