"""Safety monitor: the watchdog and limit checks on the real arm.

It turns targets into a stream of setpoints that keeps every limit, or else latches a hold. A target or a setpoint is
six joint angles in radians, and then the gripper's width in metres.
"""

from contextlib import suppress

import numpy as np
from ruckig import InputParameter, OutputParameter, Ruckig, RuckigError, Synchronization

from piper_driver.arm_info import ArmInfo
from piper_driver.cell import CellLimits
from piper_driver.feedback import DRIVE_ENABLED, LOWERING_ADVICE, MODE_CAN_CONTROL, Feedback
from piper_driver.gripper_monitor import GripperMonitor
from piper_driver.safety_envelope import ENVELOPE_VIOLATIONS, SafetyEnvelope, least_allowed
from vla_core.geometry import Array, Vector3
from vla_core.status import Refused
from vla_description.piper import NO_TOOL_OFFSET

SETPOINT_PERIOD_S = 0.01  # s between setpoints
COMMAND_TIMEOUT_S = 0.25  # the greatest age of a target, and the longest gap between targets in mid-motion
TRACKING_LATENCY_S = 0.15  # by which the arm may trail the setpoint, besides its stopping distance
TRACKING_TOLERANCE_RAD = 0.05  # on top of that
MAX_LIMIT_OVERRUN_RAD = 0.1  # past a limit, for a joint that is about to be switched on
MAX_JUMP_S = 0.6  # at full speed, from the setpoint to a new target
TARGET_EPSILON = 1e-6  # rad or m: smaller differences are rounding errors
VELOCITY_FILTER_GAIN = 0.3  # the weight of the newest measurement
GRIPPER_INDEX = 6  # of the width, in a target


class SafetyMonitor:
    """Checks each target and each feedback, and gives the setpoint to send. It starts latched, on the measured pose."""

    setpoint: Array  # what is being sent
    _target: Array
    _min_margins: Array  # the least margin that is allowed, for each rule of the envelope

    def __init__(
        self, arm_info: ArmInfo, limits: CellLimits, feedback: Feedback, tool_offset: Vector3 = NO_TOOL_OFFSET
    ) -> None:
        self.cause = "The driver is starting."  # of the latched hold; empty while there is none
        self.epoch = 0  # counts releases
        self.max_velocities = np.minimum(arm_info.speeds, limits.joint_speed)
        self.velocities = np.zeros(6)  # measured and filtered
        self.gripper_active = False  # until it is asked for another width, the gripper keeps whatever it holds
        self.grip_effort = limits.grip_effort  # that is sent with the width
        self._max_grip_effort = limits.grip_effort
        self._lower = np.append(arm_info.lower, 0.0)
        self._upper = np.append(arm_info.upper, arm_info.stroke)
        self._envelope = SafetyEnvelope(limits, tool_offset)
        self._gripper_monitor = GripperMonitor()
        self._deceleration = limits.joint_acceleration
        self._feedback = feedback
        self._feedback_at = -np.inf

        self._ruckig = Ruckig(6, SETPOINT_PERIOD_S)
        self._input = InputParameter(6)
        self._output = OutputParameter(6)
        self._input.max_velocity = self.max_velocities.tolist()
        self._input.max_acceleration = [limits.joint_acceleration] * 6
        self._input.max_jerk = [limits.joint_jerk] * 6
        self._hold_at(np.append(feedback.joints, feedback.width))

    def command(self, target: Array, epoch: int, sent_at: float, now: float, grip_effort: float = 0.0) -> None:
        """Accept a target, or latch. Targets from before the last release are dropped, as are all during a hold.

        A `grip_effort` below the cell's stays in force until a target without one asks for another width.
        """
        if self.cause or epoch != self.epoch:
            return
        if problem := self._check_target(target, now - sent_at):
            self.latch(f"A target was refused: it {problem}. Call `resume` to go on.")
            return
        change = np.abs(target - self._target)
        self._in_motion = change[:6].max() > TARGET_EPSILON
        if change[GRIPPER_INDEX] > TARGET_EPSILON:
            self.gripper_active = True
        if grip_effort > 0:
            self.grip_effort = min(grip_effort, self._max_grip_effort)
        elif change[GRIPPER_INDEX] > TARGET_EPSILON:
            self.grip_effort = self._max_grip_effort
        self._target = target
        self._commanded_at = now

    def latch(self, cause: str) -> None:
        """Hold where the arm can stop, which for one that is blocked is where it is. The gripper keeps its load."""
        if self.cause:
            return
        self.cause = cause
        hold = self.setpoint.copy()
        feedback = self._feedback
        if not feedback.stale_reports:
            distance = self._stopping_distance(np.abs(self.velocities))
            hold[:6] = np.clip(hold[:6], feedback.joints - distance, feedback.joints + distance)
        self._hold_at(hold)

    def prepare_to_enable(self, feedback: Feedback) -> None:
        """Make the measured pose the first setpoint. Raises `Refused` if the motors must not be switched on."""
        if reason := feedback.stale_reason():
            raise Refused(reason)
        controlled_by_another = feedback.foreign_commands or feedback.mode > MODE_CAN_CONTROL
        if controlled_by_another and (fault := feedback.fault()):
            raise Refused(fault)
        overrun = np.maximum(self._lower[:6] - feedback.joints, feedback.joints - self._upper[:6])
        if overrun.max() > MAX_LIMIT_OVERRUN_RAD:
            powered = any(bits & DRIVE_ENABLED for bits in feedback.drive_bits)
            first_step = f"Support the arm, {LOWERING_ADVICE}. " if powered else ""
            raise Refused(
                f"Joint {overrun.argmax() + 1} is {np.degrees(overrun.max()):.0f} degrees beyond its limit. "
                f"{first_step}With the motors off, turn it back by hand."
            )
        if not feedback.enabled:
            self.gripper_active = False
        width = self.setpoint[GRIPPER_INDEX] if self.gripper_active else feedback.width
        self._hold_at(np.append(feedback.joints, width))

    def release(self) -> None:
        """End the hold. Targets that were sent before now are void."""
        self.cause = ""
        self.epoch += 1

    def tick(self, feedback: Feedback, now: float) -> Array | None:
        """The setpoint for this period, or None while a person or another program controls the arm."""
        measured = (feedback.joints - self._feedback.joints) / max(now - self._feedback_at, SETPOINT_PERIOD_S)
        self.velocities += VELOCITY_FILTER_GAIN * (measured - self.velocities)
        self._feedback = feedback
        self._feedback_at = now
        if not self.cause:
            cause = feedback.not_ready_reason() or self._advance(feedback, now)
            if cause:
                self.latch(cause)
        in_control = feedback.mode == MODE_CAN_CONTROL and not feedback.foreign_commands
        return self.setpoint if in_control else None

    def _advance(self, feedback: Feedback, now: float) -> str:
        """Move the setpoint one period towards the target. Returns the cause for a hold, if there is one."""
        if self._in_motion and now - self._commanded_at > COMMAND_TIMEOUT_S:
            return (
                f"No target came for {COMMAND_TIMEOUT_S:g} s in mid-motion. Check the robot node, then call `resume`."
            )
        width = self.setpoint[GRIPPER_INDEX]
        if self.gripper_active and (stall := self._gripper_monitor.fault(width, self.grip_effort, feedback, now)):
            self.setpoint = np.append(self.setpoint[:6], feedback.width)  # or the arm could not move after `resume`
            return stall
        if not self._update_trajectory():
            return "No smooth way to a target was found. Call `resume` to go on."
        next_setpoint = np.append(self._output.new_position, self._target[GRIPPER_INDEX])
        if tracking_error := self._check_tracking(next_setpoint, feedback):
            return tracking_error
        if not np.array_equal(next_setpoint, self.setpoint):
            violation, margins = self._check_limits(next_setpoint)
            if violation:
                return f"The way to a target {violation}. Call `resume` to go on."
            self.setpoint = next_setpoint
            self._min_margins = np.maximum(self._min_margins, least_allowed(margins))
        self._output.pass_to_input(self._input)
        return ""

    def _update_trajectory(self) -> bool:
        """Ruckig can fail to make the joints arrive together where the way left is a rounding error."""
        self._input.target_position = self._target[:6].tolist()
        for synchronization in (Synchronization.Time, Synchronization.No):
            self._input.synchronization = synchronization
            with suppress(RuckigError):
                self._ruckig.update(self._input, self._output)
                return True
        return False

    def _check_tracking(self, setpoint: Array, feedback: Feedback) -> str:
        """The cause for a hold, if a joint is further from its setpoint than its speed explains."""
        speeds = np.maximum(np.abs(self._output.new_velocity), np.abs(self.velocities))
        allowed = TRACKING_TOLERANCE_RAD + self._stopping_distance(speeds)
        excess = np.abs(setpoint[:6] - feedback.joints) - allowed
        if excess.max() > 0:
            joint = int(excess.argmax())
            return (
                f"Joint {joint + 1} is {np.degrees(excess[joint] + allowed[joint]):.1f} degrees from its target: "
                "the arm is blocked, or its feedback is frozen. Free it, then call `resume`."
            )
        return ""

    def _check_target(self, target: Array, age_s: float) -> str:
        """What is wrong with a new target, if anything."""
        if target.shape != (7,):
            return f"has {target.size} values, not six angles and a width"
        if not np.isfinite(target).all():
            return "is not finite"
        if not 0 <= age_s <= COMMAND_TIMEOUT_S:
            return f"is {age_s:.2f} s old"
        if np.array_equal(target, self._target):
            return ""
        violation, _ = self._check_limits(target)
        if violation:
            return violation
        too_far = np.abs(target - self.setpoint)[:6] > MAX_JUMP_S * self.max_velocities
        return f"jumps in joint {too_far.argmax() + 1}" if too_far.any() else ""

    def _check_limits(self, target: Array) -> tuple[str, Array]:
        """The first violation, if any, and the margins. An arm that is outside its envelope may stay, or come back."""
        outside = (target < self._lower - TARGET_EPSILON) | (target > self._upper + TARGET_EPSILON)
        if outside.any():
            part = "the gripper" if outside.argmax() == GRIPPER_INDEX else f"joint {outside.argmax() + 1}"
            return f"is beyond the limits of {part}", self._min_margins
        margins = self._envelope.margins(target)
        for violation, violated in zip(ENVELOPE_VIOLATIONS, margins < self._min_margins, strict=True):
            if violated:
                return violation, margins
        return "", margins

    def _stopping_distance(self, speeds: Array) -> Array:
        return speeds**2 / (2 * self._deceleration) + TRACKING_LATENCY_S * speeds

    def _hold_at(self, position: Array) -> None:
        self.setpoint = np.clip(position, self._lower, self._upper)
        self._target = self.setpoint
        self._min_margins = least_allowed(self._envelope.margins(self.setpoint))
        self._in_motion = False
        self._commanded_at = 0.0
        self._gripper_monitor.reset()
        self._input.current_position = self.setpoint[:6].tolist()
        self._input.current_velocity = [0.0] * 6
        self._input.current_acceleration = [0.0] * 6
