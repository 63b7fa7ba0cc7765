"""Live frames: what spectators are shown of one cycle of a match under way."""

import json
import time
from dataclasses import dataclass, field
from functools import cached_property

from vla_arena.cube_detection import detect_cubes
from vla_arena.harness.render_geometry import arena_solids
from vla_arena_core import scores
from vla_arena_core.match import snapshot_message
from vla_arena_core.messages import Message, image_in
from vla_arena_core.rules import CUBE_COLOURS, TOWER_SLOTS
from vla_arena_core.world import Snapshot


@dataclass(frozen=True)
class LiveFrame:
    """One cycle. Its message is built only if a spectator is due one."""

    agent: str
    state: Message  # as the agent got it
    snapshot: Snapshot
    is_control: bool
    created_at: float = field(default_factory=time.monotonic)

    @property
    def description(self) -> Message:
        return {
            "match_id": self.state["match_id"],
            "agent": self.agent,
            "mode": self.state["observation_mode"],
            "tick": self.state["tick"],
        }

    @cached_property
    def text(self) -> str:
        """On the `vla` track the cubes' poses are estimated from the image, because an agent can spectate too."""
        state = self.state
        snapshot = self.snapshot
        is_privileged = state["observation_mode"] == "state"
        cubes = dict(zip(CUBE_COLOURS, snapshot.cubes, strict=True)) if is_privileged else _estimated_poses(state)
        held = snapshot.held if is_privileged else None
        return json.dumps(
            {
                "type": "spectate_frame",
                **self.description,
                **{key: state[key] for key in ("timestamp_ms", "images") if key in state},
                **snapshot_message(snapshot, cubes, with_held=is_privileged),
                "kind": "control" if self.is_control else "scored",
                "estimated": not is_privileged,
                "task_completion_score": scores.completion(list(cubes.values()), held),
                "shapes": arena_solids(snapshot.arm, cubes),
            }
        )


def _estimated_poses(state: Message) -> dict[str, list[float]]:
    """A cube that is not visible is taken to be in its slot, beneath another."""
    centres = {name: cube.centre for name, cube in detect_cubes(image_in(state)).items()}
    return {name: [*centres.get(name, slot), 0, 0, 0, 1] for name, slot in zip(CUBE_COLOURS, TOWER_SLOTS, strict=True)}
