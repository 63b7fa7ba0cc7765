"""A match, in this process or on a live harness. The robot knows only what the match's messages say."""

from math import atan, degrees
from typing import Any

import numpy as np

from sim_bridges.vsarena.suite import LIVE_SUITE, layout_for
from vla_arena_core import arm, frames, messages
from vla_arena_core import camera as raster
from vla_arena_core.arm import ArenaArm
from vla_arena_core.client import HarnessConnection, api_key
from vla_arena_core.match import Match
from vla_arena_core.messages import Message
from vla_arena_core.rules import ARENA_TABLE_HEIGHT_M, CUBE_COLOURS, CUBE_EDGE_M, PHYSICS_HZ, TRACKS
from vla_core.geometry import Array, Bounds, Pose
from vla_core.robot import Frame, Robot, RobotState
from vla_core.scene import Scene
from vla_core.spec import ActionSpace, CameraSpec, GripperSpec, RobotSpec
from vla_core.status import Code, Fault, Refused, Status
from vla_core.suite import EpisodeSetup

ORTHOGRAPHIC_HEIGHT_M = 100.0  # from so far, a pinhole gives the contest's orthographic picture
JAW_TRAVEL_M = arm.JAW_SPACING_OPEN_M - arm.JAW_SPACING_CLOSED_M  # the jaws close no further than on a cube
FINGER_BOUNDS = Bounds((-0.024, CUBE_EDGE_M / 2, -0.05), (0.024, CUBE_EDGE_M / 2 + arm.JAW_THICKNESS_M, 0.045))
PALM_BOUNDS = Bounds((-0.025, -0.038, -arm.WRIST_TO_TOOL_M), (0.025, 0.038, -0.028))
COMPLETION_SCORE = "task_completion_score"
SCORE_NAMES = (COMPLETION_SCORE, "spatial_accuracy")


def spec_for(mode: str) -> RobotSpec:
    rate = round(1 / TRACKS[mode].period)
    low, high = zip(*arm.ARENA_JOINT_LIMITS_RAD, (0.0, 1.0), strict=True)
    fovy = degrees(
        2
        * atan(
            raster.VIEW_HEIGHT_M
            * raster.ARENA_IMAGE_SIZE_PX
            / (raster.ARENA_IMAGE_SIZE_PX - 1)
            / 2
            / ORTHOGRAPHIC_HEIGHT_M
        )
    )
    camera = CameraSpec(
        "main",
        raster.ARENA_IMAGE_SIZE_PX,
        raster.ARENA_IMAGE_SIZE_PX,
        fovy,
        rate,
        False,
        raster.VIEW_WIDTH_M / raster.VIEW_HEIGHT_M,
    )
    return RobotSpec(
        "vsarena",
        frames.ARENA_CHAIN,
        ("gripper",),
        GripperSpec(JAW_TRAVEL_M, 1 / arm.GRIP_STROKES_PER_S, FINGER_BOUNDS, (PALM_BOUNDS,)),
        (camera,),
        ActionSpace("joint_position", rate, low, high, (1.0,) * 4, gripper_open=0, gripper_closed=1, saturates=True),
        Bounds((-0.7, -0.45, ARENA_TABLE_HEIGHT_M + 0.012), (0.7, 0.45, 1.6)),
    )


class ArenaRobot(Robot):
    """VSArena's arm. Each action answers one message of a match."""

    _recent_closings: list[bool]  # whether each of the last two actions closes the gripper

    def __init__(self, mode: str = "vla", arena: str = "", agent: str = "") -> None:
        self.spec = spec_for(mode)
        self._mode = mode
        self._url = arena  # empty for a match in this process
        self._agent = agent
        self._match: Match | HarnessConnection | None = None

    def reset(self, setup: EpisodeSetup) -> None:
        self.close()
        self._clear_scene()
        self._setup = setup
        self._result: dict[str, Any] = {}
        if setup.suite == LIVE_SUITE and not self._url:
            raise Fault("A live match cannot be played again.")
        if not self._url:
            self._match = Match(self._mode, [layout_for(setup)])
            self._receive(self._match.cycle())

    def begin(self) -> bool:
        if not (self._url or self._result):
            return False
        self.reset(self._setup)
        if self._url:
            self._match = HarnessConnection(self._url, api_key(), self._mode, self._agent)
            self._receive(self._match.cycle())
        return True

    def apply(self, action: Array) -> None:
        """The harness shows an action's effect only after the next action."""
        self._restarted = False
        if self._result:
            return
        if self._match is None:
            raise Refused("No match is under way. Call `start_episode`, or send a mission.")
        space = self.spec.action_space
        targets = np.clip(action, space.low, space.high)[:-1].tolist()
        closed = bool(action[-1] > 0.5)
        reply = self._match.answer(messages.joint_action(targets, closed))
        self._recent_closings = [*self._recent_closings[-1:], closed]
        self._receive(reply)

    def state(self) -> RobotState:
        """The harness never tells the gripper's opening, so that is estimated from the commands."""
        now = _joint_positions(self._arm)
        before = _joint_positions(self._previous_arm)
        tool = Pose.from_matrix(self.spec.chain.forward(now[:-1]))
        return RobotState(now, (now - before) * self.spec.action_space.rate_hz, tool, float(now[-1]))

    def frame(self, camera: str, depth: bool = False) -> Frame:
        image = (
            raster.render_image(self._cubes, arm.tool_position(self._arm.joints))
            if self._image is None
            else self._image
        )
        return Frame(frames.flip_vertically(image))

    def camera_pose(self, camera: str) -> Pose:
        return Pose(
            (raster.VIEW_LEFT_X_M + raster.VIEW_WIDTH_M / 2, 0.0, ARENA_TABLE_HEIGHT_M + ORTHOGRAPHIC_HEIGHT_M),
            (1.0, 0.0, 0.0, 0.0),
        )

    def scene(self) -> Scene:
        return Scene((frames.TABLE_OBJECT, frames.PAD_OBJECT, *map(frames.cube_object, CUBE_COLOURS, self._cubes)))

    def succeeded(self) -> bool:
        return self._result.get("status") == "completed" and self.scores()[COMPLETION_SCORE] >= 1

    def scores(self) -> dict[str, float]:
        if not self._result:
            return {}
        scores = {name: float(self._result["scores"][name]) for name in SCORE_NAMES}
        scores["match_seconds"] = self._seconds
        if self._url:
            scores["elo_delta"] = float(self._result.get("elo_delta", 0))
        return scores

    def ending(self) -> Status | None:
        if self._result:
            return Status(Code.EPISODE_OVER, "The harness ended the match.")
        return Status(Code.RESTARTED, "The harness laid out another scene.") if self._restarted else None

    def close(self) -> None:
        if isinstance(self._match, HarnessConnection):
            self._match.close()
        self._match = None

    def _clear_scene(self) -> None:
        self._arm = self._previous_arm = ArenaArm()
        self._recent_closings = []
        self._cubes: list[list[float]] = []
        self._image: np.ndarray | None = None
        self._tick = 0
        self._episode = 0
        self._restarted = False

    def _receive(self, message: Message) -> None:
        try:
            self._parse(message)
        except (KeyError, TypeError, ValueError) as error:
            raise Fault(f"The harness sent a {message['type']} that is not VSArena's ({error!r:.80}).") from None

    def _parse(self, message: Message) -> None:
        if message["type"] == "result":
            self._result = message
            self.scores()  # raises if the result is malformed
            return
        episode = self._match.episode if isinstance(self._match, HarnessConnection) else 1
        if self._episode not in (0, episode):
            self._clear_scene()
            self._restarted = True
        ticks = message["tick"] - self._tick
        self._tick = message["tick"]
        self._episode = episode
        closed = len(self._recent_closings) == 2 and self._recent_closings[0]
        grip = self._arm.after(self._arm.joints, closed, ticks).grip
        reported = ArenaArm(messages.joints_in(message), grip)
        self._previous_arm = self._arm
        self._arm = reported
        self._seconds = (self._tick + TRACKS[self._mode].ticks) / PHYSICS_HZ
        if self._mode == "vla":
            self._image = messages.image_in(message).reshape(raster.ARENA_IMAGE_SIZE_PX, raster.ARENA_IMAGE_SIZE_PX, 3)
        else:
            poses = {block["id"]: block["pose"] for block in message["scene"]["blocks"]}
            self._cubes = [np.reshape(poses[name], 7).astype(float).tolist() for name in CUBE_COLOURS]


def _joint_positions(state: ArenaArm) -> Array:
    """The four angles, and the opening of the jaws."""
    return np.append(state.joints, JAW_TRAVEL_M * (1 - state.grip))
