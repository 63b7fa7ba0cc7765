"""The guard on hardware. It turns targets into a stream that keeps every limit, or else into a latched hold."""

from contextlib import suppress

import numpy as np
from ruckig import InputParameter, OutputParameter, Ruckig, RuckigError, Synchronization

from piper_driver.arm_info import ArmInfo
from piper_driver.cell import CellLimits
from piper_driver.feedback import CAN_CONTROL, ENABLED, LOWERING, Feedback
from piper_driver.gripper_monitor import GripperMonitor
from piper_driver.safety_envelope import RULES, SafetyEnvelope
from vla_core.geometry import Array
from vla_core.status import Refused

PERIOD = 0.01  # s
SILENCE = 0.25  # s that a target may be old, or that none may come in mid-motion
LATENCY = 0.15  # s that the arm may trail the stream by, besides its stopping distance
TRACKING = 0.05  # rad more
BEYOND = 0.1  # rad past a limit at which a joint may rest
JUMP = 0.6  # s at full speed from the stream to a new target, at most
YIELDING = 5e-4  # m by which a rule that is broken already may be broken further
MOVING = 1e-6  # rad


class SafetyMonitor:
    """It starts latched, on the measured pose."""

    stream: Array  # what is being sent
    _target: Array
    _floors: Array  # the least margin that each rule of the envelope allows

    def __init__(self, identity: ArmInfo, limits: CellLimits, feedback: Feedback) -> None:
        self.cause, self.epoch = "The driver is starting.", 0  # the epoch counts releases
        self.speeds = np.minimum(identity.speeds, limits.joint_speed)
        self._low, self._high = np.append(identity.lower, 0.0), np.append(identity.upper, identity.stroke)
        self._envelope, self._braking = SafetyEnvelope(limits), limits.joint_acceleration
        self._ruckig, self._input, self._output = Ruckig(6, PERIOD), InputParameter(6), OutputParameter(6)
        self._input.max_velocity = self.speeds.tolist()
        self._input.max_acceleration, self._input.max_jerk = [limits.joint_acceleration] * 6, [limits.joint_jerk] * 6
        self._feedback, self._felt_at, self.velocities = feedback, -np.inf, np.zeros(6)
        self.grips = False  # until it is asked for another width, the gripper is left alone, with whatever it holds
        self._gripper = GripperMonitor(limits.grip_effort)
        self._stand_at(np.append(feedback.joints, feedback.width))

    def command(self, values: Array, epoch: int, sent_at: float, now: float) -> None:
        """Six angles and a width. One from before the last release is dropped, as is all during a hold."""
        if self.cause or epoch != self.epoch:
            return
        if problem := self._refusal(values, now - sent_at):
            self.latch(f"A target was refused: it {problem}. Call `resume` to go on.")
        else:
            self._in_motion = np.abs(values - self._target)[:6].max() > MOVING
            self.grips |= bool(abs(values[6] - self._target[6]) > MOVING)
            self._target, self._commanded_at = values, now

    def latch(self, cause: str) -> None:
        """Hold where the arm can stop, which for one that is blocked is where it is. The gripper keeps its load."""
        if self.cause:
            return
        self.cause, hold, feedback = cause, self.stream.copy(), self._feedback
        if not feedback.stale:
            reach = self._stopping_distance(np.abs(self.velocities))
            hold[:6] = np.clip(hold[:6], feedback.joints - reach, feedback.joints + reach)
        self._stand_at(hold)

    def prepare(self, feedback: Feedback) -> None:
        """Before the motors are switched on: the first target is the measured pose."""
        if fault := feedback.silence() or (feedback.fault() if feedback.rival or feedback.mode > CAN_CONTROL else ""):
            raise Refused(fault)
        past = np.maximum(self._low[:6] - feedback.joints, feedback.joints - self._high[:6])
        if past.max() > BEYOND:
            powered = any(bits & ENABLED for bits in feedback.drives)
            first = f"Support the arm, {LOWERING}. " if powered else ""
            raise Refused(
                f"Joint {past.argmax() + 1} is {np.degrees(past.max()):.0f} degrees beyond its limit. "
                f"{first}With the motors off, turn it back by hand."
            )
        self.grips &= feedback.enabled
        self._stand_at(np.append(feedback.joints, self.stream[6] if self.grips else feedback.width))

    def release(self) -> None:
        self.cause, self.epoch = "", self.epoch + 1

    def tick(self, feedback: Feedback, now: float) -> Array | None:
        """What to send in this period. Nothing, while a person or another program has the arm."""
        measured = (feedback.joints - self._feedback.joints) / max(now - self._felt_at, PERIOD)
        self.velocities += 0.3 * (measured - self.velocities)
        self._feedback, self._felt_at = feedback, now
        if not self.cause and (cause := feedback.trouble() or self._advance(feedback, now)):
            self.latch(cause)
        return self.stream if feedback.mode == CAN_CONTROL and not feedback.rival else None

    def _advance(self, feedback: Feedback, now: float) -> str:
        if self._in_motion and now - self._commanded_at > SILENCE:
            return f"No target came for {SILENCE:g} s in mid-motion. Check the robot node, then call `resume`."
        if self.grips and (stall := self._gripper.fault(self.stream[6], feedback, now)):
            self.stream = np.append(self.stream[:6], feedback.width)  # or the arm could not move after `resume`
            return stall
        if not self._step():
            return "No smooth way to a target was found. Call `resume` to go on."
        following = np.append(self._output.new_position, self._target[6])
        allowed = TRACKING + self._stopping_distance(
            np.maximum(np.abs(self._output.new_velocity), np.abs(self.velocities))
        )
        if (excess := np.abs(following[:6] - feedback.joints) - allowed).max() > 0:
            joint = int(excess.argmax())
            return (
                f"Joint {joint + 1} is {np.degrees(excess[joint] + allowed[joint]):.1f} degrees from its target: "
                "the arm is blocked, or its feedback is frozen. Free it, then call `resume`."
            )
        if not np.array_equal(following, self.stream):
            problem, margins = self._breach(following)
            if problem:
                return f"The way to a target {problem}. Call `resume` to go on."
            self.stream, self._floors = following, np.maximum(self._floors, np.minimum(margins - YIELDING, 0))
        self._output.pass_to_input(self._input)
        return ""

    def _step(self) -> bool:
        """Ruckig can fail to make the joints arrive together where the way left is a rounding error."""
        self._input.target_position = self._target[:6].tolist()
        for synchronization in (Synchronization.Time, Synchronization.No):
            self._input.synchronization = synchronization
            with suppress(RuckigError):
                self._ruckig.update(self._input, self._output)
                return True
        return False

    def _refusal(self, values: Array, age: float) -> str:
        if values.shape != (7,):
            return f"has {values.size} values, not six angles and a width"
        if not np.isfinite(values).all():
            return "is not finite"
        if not 0 <= age <= SILENCE:
            return f"is {age:.2f} s old"
        if np.array_equal(values, self._target):
            return ""
        too_far = np.abs(values - self.stream)[:6] > JUMP * self.speeds
        return self._breach(values)[0] or (f"jumps in joint {too_far.argmax() + 1}" if too_far.any() else "")

    def _breach(self, values: Array) -> tuple[str, Array]:
        """An arm that is outside its envelope may stay, or come back."""
        if (outside := (values < self._low - MOVING) | (values > self._high + MOVING)).any():
            part = "the gripper" if outside.argmax() == 6 else f"joint {outside.argmax() + 1}"
            return f"is beyond the limits of {part}", self._floors
        margins = self._envelope.margins(values)
        return next((rule for rule, broken in zip(RULES, margins < self._floors, strict=True) if broken), ""), margins

    def _stopping_distance(self, speeds: Array) -> Array:
        return speeds**2 / (2 * self._braking) + LATENCY * speeds

    def _stand_at(self, values: Array) -> None:
        self.stream = self._target = np.clip(values, self._low, self._high)
        self._floors = np.minimum(self._envelope.margins(self.stream) - YIELDING, 0)
        self._input.current_position, self._in_motion, self._commanded_at = self.stream[:6].tolist(), False, 0.0
        self._gripper.reset()
        self._input.current_velocity = self._input.current_acceleration = [0.0] * 6
