"""Stall detection for the gripper: it tells fingers that hold an object from fingers that ignore their command."""

from piper_driver.feedback import Feedback

TOLERANCE_M = 0.008  # between the commanded and the measured width
PROGRESS_M = 0.001  # towards the commanded width, that counts as following
STALL_TIMEOUT_S = 0.5  # less than a waypoint waits for the fingers, so that its motion is the one that fails
GRASP_EFFORT_SHARE = 0.2  # of the commanded effort. Real grippers report up to 0.06 N m with no load


class GripperMonitor:
    """Detects fingers that neither approach their commanded width nor squeeze an object."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._stalled_since: float | None = None
        self._stalled_width = 0.0

    def fault(self, commanded_width: float, commanded_effort: float, feedback: Feedback, now: float) -> str:
        """Why the gripper does not follow, if it does not. Call it in every period."""
        error = commanded_width - feedback.width
        grasping = error < 0 and abs(feedback.grip_effort) >= GRASP_EFFORT_SHARE * commanded_effort
        if abs(error) <= TOLERANCE_M or grasping:
            self.reset()
            return ""
        progress = abs(commanded_width - self._stalled_width) - abs(error)
        if self._stalled_since is None or progress >= PROGRESS_M:
            self._stalled_since = now
            self._stalled_width = feedback.width
        if now - self._stalled_since < STALL_TIMEOUT_S:
            return ""
        return (
            f"The gripper stays at {1000 * feedback.width:.0f} mm, and was sent to {1000 * commanded_width:.0f} mm: "
            "it is blocked, or ignores commands. Free it or check its cable, then call `resume`."
        )
