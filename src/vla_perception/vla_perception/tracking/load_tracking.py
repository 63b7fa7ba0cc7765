"""Load tracking: the hand hides its load from the cameras, but the fingers' width tells when it has one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vla_core.geometry import Array, Pose
from vla_core.robot import RobotState
from vla_core.scene import SceneObject, Shape
from vla_core.shapes.grasp_state import is_gripped
from vla_core.shapes.signed_distance import Solids
from vla_perception.tracking.tracks import ObjectTrack

MAX_LOAD_DIAGONAL_M = 0.35  # anything larger is taken to be fixed
PAD_HALF_SIZE_M = 0.004  # of the patch that a finger touches


@dataclass(frozen=True)
class GraspDetectionThresholds:
    """How a grasp and a release are told from the fingers' width."""

    min_travel_m: float = 0.003  # that the fingers close for a grasp, or open for a release
    stalled_m_per_step: float = 0.0004  # fingers that close by no more than this have stopped
    empty_width_m: float = 0.002  # fingers that are no further apart hold nothing
    max_object_distance_m: float = 0.008  # from the line between the pads to the object that they have closed on
    max_seen_distance_m: float = 0.02  # from that line to a load where images show it; further off, it is not held


GRASP_DETECTION = GraspDetectionThresholds()


class LoadTracker:
    """Attaches a track to the tool when the fingers stall on it, and detaches it when they open or close fully."""

    def __init__(self) -> None:
        self.load: ObjectTrack | None = None
        self._load_in_tool = Pose()
        self._tool = Pose()  # at the last step at which the load was held
        self._width = np.inf  # at the last step
        self._width_before_closing = 0.0  # 0 unless the fingers are closing
        self._narrowest_grip = 0.0

    def update(self, state: RobotState, tracks: Sequence[ObjectTrack]) -> ObjectTrack | None:
        """Called for every step of the robot. Returns the track that has just left the hand, if one has."""
        previous_width = self._width
        self._width = state.gripper_width
        if self.load:
            return self._detect_release(self.load, state)
        self._detect_grasp(state, previous_width, tracks)
        return None

    def move_load(self) -> None:
        """To where the hand has carried it since the last images."""
        if self.load:
            self.load.move_to(self._tool @ self._load_in_tool)
            self.load.evidence = "predicted"

    def correct(self, state: RobotState, found: Sequence[ObjectTrack]) -> None:
        """Takes in where images have `found` objects: the load may have shifted, or be another than was thought."""
        if self.load and self.load in found:
            if _distance_to_pads(self.load.item, state) > GRASP_DETECTION.max_seen_distance_m:
                self.detach()
            else:
                self._load_in_tool = self._tool.inverse() @ self.load.item.pose
        elif self.load is None and state.gripper_width > GRASP_DETECTION.empty_width_m:
            for track in found:  # a load that swings may force the fingers apart, as if they had let it go
                if track.is_falling and is_gripped(track.item, state.tool_pose, state.gripper_width):
                    self._attach(track, track.item.pose, state)
                    return

    def detach(self) -> None:
        self.load = None
        self._width_before_closing = 0.0

    def carried_object(self) -> SceneObject:
        """The load, filled out to the pads, which measure its width better than any camera."""
        assert self.load
        half_size = (PAD_HALF_SIZE_M, round(self._width / 2, 3), PAD_HALF_SIZE_M)
        between_pads = Shape("box", self._load_in_tool.inverse(), half_size)
        return replace(self.load.item, shapes=(*self.load.item.shapes, between_pads))

    def _detect_release(self, load: ObjectTrack, state: RobotState) -> ObjectTrack | None:
        width = state.gripper_width
        self._narrowest_grip = min(self._narrowest_grip, width)
        if GRASP_DETECTION.empty_width_m < width < self._narrowest_grip + GRASP_DETECTION.min_travel_m:
            self._tool = state.tool_pose
            return None
        self.move_load()
        self.detach()
        return load

    def _detect_grasp(self, state: RobotState, previous_width: float, tracks: Sequence[ObjectTrack]) -> None:
        limits = GRASP_DETECTION
        width = state.gripper_width
        if previous_width - width > limits.stalled_m_per_step:
            self._width_before_closing = max(self._width_before_closing, previous_width)
        elif self._width_before_closing and width < self._width_before_closing:
            if width > limits.empty_width_m and self._width_before_closing - width > limits.min_travel_m:
                self._attach_nearest(state, tracks)
            self._width_before_closing = 0.0

    def _attach_nearest(self, state: RobotState, tracks: Sequence[ObjectTrack]) -> None:
        loose = (track for track in tracks if track.diagonal < MAX_LOAD_DIAGONAL_M)
        distances = {track: _distance_to_pads(track.item, state) for track in loose}
        load = min(distances, key=lambda track: distances[track], default=None)
        if load and distances[load] <= GRASP_DETECTION.max_object_distance_m:
            self._attach(load, _centred_between_fingers(load.item, state.tool_pose, state.gripper_width), state)

    def _attach(self, load: ObjectTrack, pose: Pose, state: RobotState) -> None:
        self.load = load
        self._load_in_tool = state.tool_pose.inverse() @ pose
        self._tool = state.tool_pose
        self._narrowest_grip = state.gripper_width
        load.was_grasped = True
        load.is_falling = False


def between_pads(state: RobotState, count: int) -> Array:
    """Evenly spaced points from the middle of one pad to that of the other."""
    return state.tool_pose.apply(np.outer(np.linspace(-0.5, 0.5, count) * state.gripper_width, (0.0, 1.0, 0.0)))


def _distance_to_pads(item: SceneObject, state: RobotState) -> float:
    """From the line between the pads."""
    return float(Solids([item]).distance(between_pads(state, 5)).min())


def _centred_between_fingers(item: SceneObject, tool: Pose, width: float) -> Pose:
    """The object's pose once the closing fingers have pushed it to their middle."""
    closing_axis = tool.rotation[:, 1]
    start = tool.position - width * closing_axis
    spans = Solids([item]).crossings(start, closing_axis, 2 * width, PAD_HALF_SIZE_M / 2)
    first_entry = spans[0, 0]
    last_exit = np.fmax.reduce(spans[:, 1])
    off_centre = np.nan_to_num((first_entry + last_exit) / 2 - width)
    return item.pose.moved(-off_centre * closing_axis)
