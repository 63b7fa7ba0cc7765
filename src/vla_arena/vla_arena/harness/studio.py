"""A visitor's own table, to drive the arm on and record demonstrations. It never touches the board."""

import secrets
import time
from math import dist

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from vla_arena.demos import MAX_FRAMES, RATE, Recording
from vla_arena.harness.shapes import shapes
from vla_arena.inverse_kinematics import reach
from vla_arena_core import arm, messages, scores
from vla_arena_core.camera import draw
from vla_arena_core.layouts import KINDS, layout_of
from vla_arena_core.messages import Message
from vla_arena_core.rules import CUBES, PHYSICS_HZ, Point
from vla_arena_core.world import World
from vla_core.web.websocket import CloseRequest, LimitedWebSocket

MAX_DRIVERS = 4
SPEED = 0.2  # m/s of the tool
TICKS = 2  # between frames
LEASH = 0.01  # m that the goal may be from where the arm can be


class DriveCommand(BaseModel):
    """All that the page wants now."""

    move: tuple[FiniteFloat, FiniteFloat, FiniteFloat] = (0, 0, 0)  # each from -1 to 1, with Z up
    closed: bool = False
    recording: bool = False
    layout: str = Field(default="public", pattern=f"^({'|'.join(KINDS)})$")
    resets: int = 0


class StudioSession:
    _goal: Point

    def __init__(self) -> None:
        self._wish = DriveCommand()
        self._recording: Recording | None = None
        self._lay_out()

    def hear(self, wish: DriveCommand) -> None:
        """A recording starts from a fresh scene, so that it can be replayed."""
        before, self._wish = self._wish, wish
        starts = wish.recording and not before.recording
        if not self._recording and (starts or (wish.layout, wish.resets) != (before.layout, before.resets)):
            self._lay_out()
            self._recording = Recording(self._layout) if starts else None

    def step(self) -> Message | None:
        """Returns a demonstration when one is finished."""
        world, recording, (x, y, z) = self._world, self._recording, (arm.clamp(each, -1, 1) for each in self._wish.move)
        if recording and not world.tick % (PHYSICS_HZ // RATE):
            recording.add(world.snapshot())
            if not self._wish.recording or len(recording.frames) == MAX_FRAMES:
                self._recording = None
                return recording.episode()
        if x or y or z:
            stride, (a, b, c) = SPEED / PHYSICS_HZ, self._goal
            goal = arm.aim((a + x * stride, b + z * stride, c - y * stride))
            if dist(arm.tool(joints := reach(goal)), goal) < LEASH:
                self._goal, self._targets = goal, joints
        world.step(self._targets, self._wish.closed)
        return None

    def frame(self) -> Message:
        shown = self._world.snapshot()
        tool = arm.tool(shown.arm.joints)
        return {
            "type": "frame",
            "shapes": shapes(shown.arm, dict(zip(CUBES, shown.cubes, strict=True))),
            "images": messages.seen_state("", shown.tick, shown.arm.joints, draw(shown.cubes, tool))["images"],
            "tool": [tool[0], -tool[2], tool[1]],
            "held": messages.name_of(shown.held),
            "task_completion_score": scores.completion(shown.cubes, shown.held),
            "recorded": len(self._recording.frames) if self._recording else None,
        }

    def _lay_out(self) -> None:
        self._layout = layout_of(self._wish.layout, secrets.randbits(32))
        self._world, self._targets, self._goal = World(self._layout), arm.START, arm.tool(arm.START)


class Studio:
    def __init__(self) -> None:
        self._drivers = 0

    async def host(self, line: LimitedWebSocket) -> None:
        if self._drivers >= MAX_DRIVERS:
            raise CloseRequest({"type": "error", "message": f"{MAX_DRIVERS} people are driving already."})
        self._drivers += 1
        try:
            await _drive(line, StudioSession())
        except ValidationError as invalid:
            raise CloseRequest({"type": "error", "message": messages.first_problem(invalid, "the message")}) from None
        finally:
            self._drivers -= 1


async def _drive(line: LimitedWebSocket, table: StudioSession) -> None:
    due, period = time.monotonic(), TICKS / PHYSICS_HZ
    while True:
        due = max(due + period, time.monotonic() + period / 10)
        while (message := await line.receive(due)) is not None:
            table.hear(DriveCommand.model_validate(message))
        for _ in range(TICKS):
            if episode := table.step():
                await line.send({"type": "demo", "episode": episode})
        await line.send(table.frame())
