"""Match rules: one match, cycle by cycle, with no socket or clock of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any
from uuid import uuid4

from vla_arena_core import messages, scores
from vla_arena_core.arm import tool_position
from vla_arena_core.camera import render_image
from vla_arena_core.layouts import CubeLayout
from vla_arena_core.messages import ArenaAction, Message, failure
from vla_arena_core.rules import CUBE_COLOURS, GRACE_TICKS, MAX_INVALID_ACTIONS, PHYSICS_HZ, TRACKS
from vla_arena_core.world import Snapshot, World

TORQUE_PER_RAD = 4.2  # the contest's torque telemetry is proportional to the commanded motion
MAX_REPLAY_SAMPLES = 48
MAX_SETTLING_TICKS = 2 * PHYSICS_HZ


@dataclass
class _MatchEpisode:
    layout: CubeLayout
    answered_at: float
    action: ArenaAction | None = None
    late_cycles: int = 0
    invalid_actions: int = 0
    torques: list[float] = field(default_factory=list)
    snapshots: list[Snapshot] = field(default_factory=list)


class Match:
    """A match: the scored episode, after an optional control episode.

    The last of `layouts` is scored, and one before it is the control. `now` is the time in seconds, which stays 0 in
    lock-step.
    """

    def __init__(self, mode: str, layouts: Sequence[CubeLayout], now: float = 0.0) -> None:
        self.id = str(uuid4())
        self.mode = mode
        self.track = TRACKS[mode]
        self._remaining_layouts = list(layouts)
        self._control_summary: dict[str, Any] = {}
        self._begin_episode(now)

    @property
    def is_control(self) -> bool:
        return bool(self._remaining_layouts)

    def receive_action(self, action: Any, now: float = 0.0) -> Message | None:
        """Returns the error message to send if the action is invalid."""
        try:
            self._episode.action = ArenaAction.parse(action)
        except ValueError as problem:
            return self.reject("protocol.invalid_action", str(problem))
        self._episode.answered_at = now
        self._episode.late_cycles = 0
        return None

    def reject(self, code: str, problem: str) -> Message:
        self._episode.invalid_actions += 1
        return messages.error(code, problem, recoverable=True)

    def time_out(self) -> None:
        """End the whole match at the next cycle, because the agent stopped answering."""
        self._remaining_layouts = []
        self._episode.late_cycles = self.track.max_late_cycles

    def cycle(self, now: float = 0.0) -> Message:
        """Return the next state, or the result. The world then advances under the last action received."""
        self.snapshot = self._world.snapshot()
        if self._ending():
            if not self.is_control:
                return self.result()
            self._control_summary = self._summary("control")
            self._begin_episode(now)
        snapshot = self.snapshot
        self._episode.snapshots.append(snapshot)
        if now - self._episode.answered_at > self.track.late_after_s:
            self._episode.late_cycles += 1
        self._advance_world()
        if self.mode == "state":
            return messages.privileged_state(self.id, snapshot.tick, snapshot.arm.joints, snapshot.cubes, snapshot.held)
        image = render_image(snapshot.cubes, tool_position(snapshot.arm.joints))
        return messages.vision_state(self.id, snapshot.tick, snapshot.arm.joints, image)

    def answer(self, action: Message) -> Message:
        """Apply an action and run a cycle, for an agent in this process. An invalid action raises `ValueError`."""
        if rejection := self.receive_action(action):
            raise ValueError(rejection["message"])
        return self.cycle()

    def result(self) -> Message:
        """The `result` message, as of the last cycle."""
        episode = self._episode
        summary = self._summary("scored")
        torque = {"peak": max(episode.torques, default=0.0), "avg": fmean(episode.torques or [0.0])}
        score_values = {name: summary[name] for name in ("spatial_accuracy", "task_completion_score")}
        provenance = {
            "product": "vla-stack",
            "physics": "mujoco",
            "physics_hz": PHYSICS_HZ,
            "end_tick": self.snapshot.tick,
            "observation_mode": self.mode,
            "scene": summary["scene"] | {"arm": "scored"},
        }
        stride = len(episode.snapshots) // MAX_REPLAY_SAMPLES + 1
        samples = map(self._replay_sample, episode.snapshots[::stride])
        return {
            "type": "result",
            "match_id": self.id,
            "status": summary["status"],
            "scores": score_values | {"joint_torque_telemetry": torque},
            "elo_delta": 0,
            "failure": summary["failure"],
            "provenance": provenance,
            "control": (self._control_summary or summary) | {"arm": "control", "degenerate": not self._control_summary},
            "replay": {"format": "vsarena-replay-v1", "match_id": self.id, "samples": list(samples)},
        }

    def settled_snapshots(self) -> list[Snapshot]:
        """The snapshots of a finished match's scored episode, followed by those of its cubes coming to rest.

        A match is scored as soon as the last cube is released, which may be before it lands. The result stays as it is.
        """
        world = self._world
        snapshots = [*self._episode.snapshots, self.snapshot]
        while not world.is_at_rest and world.tick < self.snapshot.tick + MAX_SETTLING_TICKS:
            for _ in range(self.track.ticks):
                world.step(world.arm.joints, closed=world.held is not None)
            snapshots.append(world.snapshot())
        return snapshots

    def _begin_episode(self, now: float) -> None:
        self._episode = _MatchEpisode(self._remaining_layouts.pop(0), now)
        self._world = World(self._episode.layout)
        self.snapshot = self._world.snapshot()

    def _advance_world(self) -> None:
        arm = self.snapshot.arm
        targets = arm.joints
        closed = False
        if action := self._episode.action:
            targets = action.targets(arm.joints)
            closed = action.closed
            goals_and_values = zip((*targets, closed), (*arm.joints, arm.grip), strict=True)
            self._episode.torques.append(TORQUE_PER_RAD * sum(abs(goal - value) for goal, value in goals_and_values))
        for _ in range(self.track.ticks):
            self._world.step(targets, closed)

    def _ending(self) -> Message | None:
        """The protocol's `failure` object, which also reports success, if the episode is over."""
        episode = self._episode
        snapshot = self.snapshot
        if episode.late_cycles >= self.track.max_late_cycles:
            return failure("policy.timeout", "the agent stopped answering")
        if episode.invalid_actions >= MAX_INVALID_ACTIONS:
            return failure("protocol.invalid_action", f"{episode.invalid_actions} actions were rejected")
        if scores.completion(snapshot.cubes, snapshot.held) >= 1:
            return failure("policy.task_complete", "the tower stands")
        grace_ticks = 0 if snapshot.held is None else GRACE_TICKS
        if snapshot.tick >= self.track.length + grace_ticks:
            return failure("policy.task_incomplete", "time ran out")
        return None

    def _summary(self, experiment_arm: str) -> Message:
        ending = self._ending() or failure("policy.task_incomplete", "the match was cut short")
        return {
            "arm": experiment_arm,
            "status": "completed" if ending["code"].startswith("policy.task_") else "failed",
            "task_completion_score": scores.completion(self.snapshot.cubes, self.snapshot.held),
            "spatial_accuracy": scores.spatial_accuracy(self.snapshot.cubes),
            "failure": ending,
            "scene": self._episode.layout.to_message(),
        }

    def _replay_sample(self, snapshot: Snapshot) -> Message:
        is_privileged = self.mode == "state"
        cubes = dict(zip(CUBE_COLOURS, snapshot.cubes, strict=True)) if is_privileged else {}
        return snapshot_message(snapshot, cubes, with_held=is_privileged)


def snapshot_message(snapshot: Snapshot, cubes: dict[str, list[float]], with_held: bool) -> Message:
    """A snapshot in the format of replays and spectator frames."""
    names = ("baseYaw", "shoulderPitch", "elbowPitch", "wristPitch", "gripper")
    return {
        "tick": snapshot.tick,
        "joints": dict(zip(names, (*snapshot.arm.joints, snapshot.arm.grip), strict=True)),
        "blocks": [
            {
                "id": name,
                "position": pose[:3],
                "rotation": pose[3:],
                "color": "#" + bytes(CUBE_COLOURS[name]).hex().upper(),
            }
            for name, pose in cubes.items()
        ],
        "grasped_block_id": messages.cube_name(snapshot.held) if with_held else None,
    }
