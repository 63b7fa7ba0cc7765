"""The studio: teleoperation of a private arena, to record demonstrations. It never writes to the board."""

import secrets
import time
from math import dist

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from vla_arena.demos import DEMO_RATE_HZ, MAX_DEMO_FRAMES, DemoRecording
from vla_arena.harness.render_geometry import scene_message
from vla_arena.inverse_kinematics import solve_with_free_pitch
from vla_arena_core import arm, messages, scores
from vla_arena_core.layouts import LAYOUT_KINDS, layout_of
from vla_arena_core.messages import Message
from vla_arena_core.rules import PHYSICS_HZ, ArenaPoint
from vla_arena_core.world import World
from vla_core.web.websocket import CloseRequest, LimitedWebSocket

MAX_STUDIO_SESSIONS = 4
TOOL_SPEED_M_S = 0.2
TICKS_PER_FRAME = 2
MAX_GOAL_ERROR_M = 0.01  # a goal that the arm would miss by more is not taken


class DriveCommand(BaseModel):
    """The state of the page's controls."""

    move: tuple[FiniteFloat, FiniteFloat, FiniteFloat] = (0, 0, 0)  # each from -1 to 1, with Z up
    closed: bool = False
    recording: bool = False
    layout: str = Field(default="public", pattern=f"^({'|'.join(LAYOUT_KINDS)})$")
    resets: int = 0


class StudioSession:
    """One visitor's world, with its goal for the tool and its recording."""

    _goal: ArenaPoint
    _targets: arm.Joints

    def __init__(self) -> None:
        self._command = DriveCommand()
        self._recording: DemoRecording | None = None
        self._reset_scene()

    def apply_command(self, command: DriveCommand) -> None:
        """A recording starts from a fresh scene, so that it can be replayed."""
        previous = self._command
        self._command = command
        starts_recording = command.recording and not previous.recording
        asks_for_reset = (command.layout, command.resets) != (previous.layout, previous.resets)
        if not self._recording and (starts_recording or asks_for_reset):
            self._reset_scene()
            self._recording = DemoRecording(self._layout) if starts_recording else None

    def step(self) -> list[Message]:
        """Advance by one tick. Returns the recording's messages, if there are any."""
        is_sampled = self._world.tick % (PHYSICS_HZ // DEMO_RATE_HZ) == 0
        demo_messages = self._record(self._recording) if self._recording and is_sampled else []
        if any(self._command.move):
            self._move_goal()
        # A demonstration needs a match's physics. Without a time limit, creep would carry a tower off the pad.
        self._world.creep_enabled = self._recording is not None
        self._world.step(self._targets, self._command.closed)
        return demo_messages

    def frame(self) -> Message:
        snapshot = self._world.snapshot()
        tool = arm.tool_position(snapshot.arm.joints)
        return {
            "type": "frame",
            **scene_message(snapshot),
            "tool": [tool[0], -tool[2], tool[1]],
            "held": messages.cube_name(snapshot.held),
            "task_completion_score": scores.completion(snapshot.cubes, snapshot.held),
        }

    def _record(self, recording: DemoRecording) -> list[Message]:
        """Each frame goes to the page at once, so that a lost connection does not lose the recording."""
        demo_messages: list[Message] = []
        if not recording.frames:
            header: Message = recording.episode() | {"frames": []}
            demo_messages.append({"type": "demo_start", "episode": header, "max_frames": MAX_DEMO_FRAMES})
        recording.add(self._world.snapshot())
        demo_messages.append({"type": "demo_frame", "frame": recording.frames[-1]})
        if not self._command.recording or len(recording.frames) == MAX_DEMO_FRAMES:
            self._recording = None
            demo_messages.append({"type": "demo_end"})
        return demo_messages

    def _move_goal(self) -> None:
        """The command has Z up, and the goal is in the contest's frame, which has Y up."""
        move_x, move_y, move_z = (arm.clamp(value, -1, 1) for value in self._command.move)
        step_m = TOOL_SPEED_M_S / PHYSICS_HZ
        x, y, z = self._goal
        goal = arm.above_surface((x + move_x * step_m, y + move_z * step_m, z - move_y * step_m))
        joints = solve_with_free_pitch(goal)
        if dist(arm.tool_position(joints), goal) < MAX_GOAL_ERROR_M:
            self._goal = goal
            self._targets = joints

    def _reset_scene(self) -> None:
        self._layout = layout_of(self._command.layout, secrets.randbits(32))
        self._world = World(self._layout)
        self._targets = arm.START_JOINTS_RAD
        self._goal = arm.tool_position(arm.START_JOINTS_RAD)


class Studio:
    """Serves `/drive`, with a session for each connection."""

    def __init__(self) -> None:
        self._sessions = 0

    async def serve(self, connection: LimitedWebSocket) -> None:
        if self._sessions >= MAX_STUDIO_SESSIONS:
            raise CloseRequest({"type": "error", "message": f"{MAX_STUDIO_SESSIONS} people are driving already."})
        self._sessions += 1
        try:
            await _drive(connection, StudioSession())
        except ValidationError as invalid:
            raise CloseRequest(
                {"type": "error", "message": messages.first_validation_error(invalid, "the message")}
            ) from None
        finally:
            self._sessions -= 1


async def _drive(connection: LimitedWebSocket, session: StudioSession) -> None:
    period = TICKS_PER_FRAME / PHYSICS_HZ
    due = time.monotonic()
    while True:
        due = max(due + period, time.monotonic() + period / 10)
        while (message := await connection.receive(due)) is not None:
            session.apply_command(DriveCommand.model_validate(message))
        for _ in range(TICKS_PER_FRAME):
            for demo_message in session.step():
                await connection.send(demo_message)
        await connection.send(session.frame())
