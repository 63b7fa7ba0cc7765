"""Leader monitor: what the driver reports while a leader arm on the same bus drives the follower by itself."""

from dataclasses import replace
from typing import Any

import numpy as np

from piper_driver.arm_info import ArmInfo
from piper_driver.feedback import MODE_CAN_CONTROL, MODE_FOLLOWER, Feedback

PROBLEM_MEMORY_S = 0.5  # the robot node repeats a problem, such as a lost camera, for as long as it lasts
NO_LEADER = "No leader arm has been heard. Move it a little, or switch it on after the follower."
NO_FOLLOWER = "Only the leader arm is heard. Check the follower's power and its CAN cable."
NOT_FOLLOWING = "The follower's motors are off. Switch both arms off at rest, then the follower on, then the leader."


class LeaderMonitor:
    """Gives the leader's pose as the action in force, and the cause that would spoil a recording. Nothing latches."""

    def __init__(self, arm_info: ArmInfo) -> None:
        self._lower = np.append(arm_info.lower, 0.0)
        self._upper = np.append(arm_info.upper, arm_info.stroke)
        self._problem = ""
        self._problem_at = -np.inf

    def note_problem(self, problem: str, now: float) -> None:
        self._problem = problem
        self._problem_at = now

    def report(self, feedback: Feedback, now: float) -> dict[str, Any]:
        """A follower keeps its last target, so a leader that falls silent leaves the action true."""
        cause = _follower_problem(feedback) or (self._problem if now - self._problem_at < PROBLEM_MEMORY_S else "")
        if feedback.commanded_joints is None:
            return {"cause": cause}
        width = feedback.width if feedback.commanded_width is None else feedback.commanded_width
        action = np.clip(np.append(feedback.commanded_joints, width), self._lower, self._upper)
        return {"cause": cause, "leader_action": action}


def _follower_problem(feedback: Feedback) -> str:
    if feedback.is_only_commands:
        return NO_FOLLOWER
    mode = MODE_CAN_CONTROL if feedback.mode == MODE_FOLLOWER else feedback.mode
    if fault := replace(feedback, foreign_commands=False, mode=mode).fault():
        return fault
    if feedback.commanded_joints is None:
        return NO_LEADER
    return "" if feedback.enabled else NOT_FOLLOWING
