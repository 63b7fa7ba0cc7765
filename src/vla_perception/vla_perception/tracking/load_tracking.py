"""What the fingers feel: the hand hides its load from the cameras, but their width tells when it has one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vla_core.geometry import Pose
from vla_core.robot import RobotState
from vla_core.scene import SceneObject, Shape
from vla_core.shapes.signed_distance import Solids
from vla_perception.tracking.tracks import ObjectTrack

BETWEEN = 0.008  # m from the line between the pads to an object that they may close on
CLOSING, STALLED = 0.003, 0.0004  # m that the fingers must have closed round it, and may still close in a step
EMPTY = 0.002  # m between fingers that hold nothing
LARGEST = 0.35  # m, of anything that is carried
PAD = 0.004  # m, half the patch that a finger touches


class LoadTracker:
    def __init__(self) -> None:
        self.load: ObjectTrack | None = None
        self._in_hand, self._width, self._widest, self._held_at = Pose(), np.inf, 0.0, 0.0

    def feel(self, state: RobotState, tracks: Sequence[ObjectTrack]) -> ObjectTrack | None:
        """For every step of the robot. Returns what has just left the hand."""
        width, before, self._width = state.gripper_width, self._width, state.gripper_width
        if load := self.load:
            self._held_at = min(self._held_at, width)
            if EMPTY < width < self._held_at + CLOSING:
                self._tool = state.tool_pose
                return None
            load.move(self._tool @ self._in_hand)
            self.load, self._widest = None, 0.0
            return load
        if before - width > STALLED:
            self._widest = max(self._widest, before)
        elif self._widest and width < self._widest:
            if width > EMPTY and self._widest - width > CLOSING:
                self._take(state, tracks)
            self._widest = 0.0
        return None

    def carried(self) -> SceneObject:
        """The load where it is now, filled out to the pads, which measure its width better than any camera."""
        assert self.load
        self.load.move(self._tool @ self._in_hand)
        felt = Shape("box", self._in_hand.inverse(), (PAD, round(self._width / 2, 3), PAD))
        return replace(self.load.item, shapes=(*self.load.item.shapes, felt))

    def _take(self, state: RobotState, tracks: Sequence[ObjectTrack]) -> None:
        tool, width = state.tool_pose, state.gripper_width
        line = tool.apply(np.outer(np.linspace(-0.5, 0.5, 5) * width, (0.0, 1.0, 0.0)))
        near = {track: Solids([track.item]).distance(line).min() for track in tracks if track.size < LARGEST}
        load = min(near, key=lambda track: near[track], default=None)
        if load is None or near[load] > BETWEEN:
            return
        # The fingers have pushed it to their middle.
        across = tool.rotation[:, 1]
        spans = Solids([load.item]).crossings(tool.position - width * across, across, 2 * width, PAD / 2)
        middle = np.nan_to_num((spans[0, 0] + np.fmax.reduce(spans[:, 1])) / 2 - width)
        self._in_hand = tool.inverse() @ load.item.pose.moved(-middle * across)
        self.load, self._tool, self._held_at, load.handled = load, tool, width, True
