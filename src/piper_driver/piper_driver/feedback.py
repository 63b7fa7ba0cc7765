"""Arm feedback: what the arm reports, and the message that each fault gives its user."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from vla_core.geometry import Array

FEEDBACK_TIMEOUT_S = 0.1  # frames come at 200 Hz
DRIVE_FEEDBACK_TIMEOUT_S = 0.25  # the drives' frames come at 40 Hz
MODE_STANDBY = 0
MODE_CAN_CONTROL = 1
MODE_TEACH = 2
MODE_FOLLOWER = 6
STATUS_DAMPED_STOP = 1
STATUS_UNNAMED_FAULT = 0x0A
DRIVE_ENABLED = 1 << 6  # in a drive's status bits
FIRST_JOINTS_REPORT_ID = 0x2A5
DRIVE_REPORT_IDS = range(0x261, 0x267)
REPORT_NAMES = {
    0x2A1: "its status",
    FIRST_JOINTS_REPORT_ID: "joints 1 and 2",
    0x2A6: "joints 3 and 4",
    0x2A7: "joints 5 and 6",
    0x2A8: "the gripper",
    **{identifier: f"drive {number}" for number, identifier in enumerate(DRIVE_REPORT_IDS, start=1)},
}

_RESET_ADVICE = "Fold the arm by hand, call `power_off`, then `resume`."
LOWERING_ADVICE = "call `damped_stop`, which lets the arm sink, and `power_off` once it lies still"
_OVERRUN_ADVICE = f"Support the arm, {LOWERING_ADVICE}. Turn the joint back by hand, then call `resume`."
_CABLE_ADVICE = "Switch it off at rest, and check the cables between its joints."
_COOLING_ADVICE = "Let it cool for ten minutes, then call `resume`."
_OTHER_PROGRAM_ADVICE = "Another program sent it that. End that program, then call `resume`."
_LEADER_ADVICE = "To record what a leader arm does, use `vla record --teleop piper_leader`."
_TEACH_MODE_ADVICE = f"Press the button on the arm until its light is off. {_RESET_ADVICE}"
MODE_MESSAGES = {
    MODE_STANDBY: (
        "The arm has left CAN control, as it does when its power is cut. Check its supply, then call `resume`."
    ),
    MODE_TEACH: f"The arm is in teach mode. {_TEACH_MODE_ADVICE}",
    3: "The arm is under Ethernet control. End that program, then call `resume`.",
    4: "The arm is under Wi-Fi control. End that program, then call `resume`.",
    5: "The arm is under remote control. Switch the remote off, then call `resume`.",
    MODE_FOLLOWER: (
        f"The arm is following a leader arm. Unplug the leader, and switch the arm off and on at rest. {_LEADER_ADVICE}"
    ),
    7: "The arm is playing a stored trajectory. Stop it with its button, then call `resume`.",
}
STATUS_MESSAGES = {
    STATUS_DAMPED_STOP: (
        "The arm is in its damped stop, and sinks. Once it lies still, call `power_off`, then `resume`."
    ),
    0x02: f"The arm found no joint angles for a pose. {_OTHER_PROGRAM_ADVICE}",
    0x03: f"The arm met a singularity on the way to a pose. {_OTHER_PROGRAM_ADVICE}",
    0x04: "The arm refused a target beyond its limits. Call `resume`. `vla doctor` shows them while no driver runs.",
    0x05: f"The arm has lost contact with a joint. {_CABLE_ADVICE}",
    0x06: "A joint's brake is not released. Switch the arm off and on at rest.",
    0x07: "The arm detected a collision. Clear the obstacle, then call `resume`.",
    0x08: f"The arm was dragged too fast. {_RESET_ADVICE}",
    0x09: "A joint reports a fault. Support the arm, and call `resume` to clear it.",
    STATUS_UNNAMED_FAULT: "The arm reports a fault that it does not name. Switch it off and on at rest.",
    0x0B: f"The arm is recording in teach mode. {_TEACH_MODE_ADVICE}",
    0x0C: f"The arm is playing back in teach mode. {_TEACH_MODE_ADVICE}",
    0x0D: f"The arm is paused in teach mode. {_TEACH_MODE_ADVICE}",
    0x0E: f"The arm's controller is too hot. {_COOLING_ADVICE}",
    0x0F: f"The arm's dump resistor is too hot. {_COOLING_ADVICE}",
}
_COMMON_FAULT_BITS = {
    0: "has too low a voltage. Check the 24 V supply.",
    1: f"has too hot a motor. {_COOLING_ADVICE}",
    2: "drew too much current. Lighten its load, then call `resume`.",
    3: f"has too hot a driver. {_COOLING_ADVICE}",
    5: "has a driver fault. Support the arm, and call `resume` to clear it.",
}
JOINT_FAULT_BITS = _COMMON_FAULT_BITS | {
    4: "detected a collision. Clear the obstacle, then call `resume`.",
    7: "has stalled. Free it, then call `resume`.",
}
GRIPPER_FAULT_BITS = _COMMON_FAULT_BITS | {4: "has a sensor fault. Switch the arm off and on at rest."}


@dataclass(frozen=True, eq=False)
class Feedback:
    """The arm's newest reports, and how old each is."""

    joints: Array  # rad
    width: float  # m
    ages: Mapping[int, float]  # s since each of REPORT_NAMES; infinite if it never came
    mode: int = MODE_CAN_CONTROL
    status: int = 0
    error_bits: int = 0  # bits 0 to 5: no contact with that joint; bits 8 to 13: it is beyond its limit
    drive_bits: tuple[int, ...] = (DRIVE_ENABLED,) * 6
    gripper_bits: int = DRIVE_ENABLED
    foreign_commands: bool = False  # commands that are not ours were on the bus within the last second
    bus_errors: bool = False  # error frames were on the bus within the last second
    grip_effort: float = 0.0  # N m, negative while the fingers squeeze
    efforts: Array = field(default_factory=lambda: np.zeros(6))  # N m, from the motors' currents
    measured_at: float = 0.0  # s on the wall's clock, when the joints' report came
    # The last target that another sender, such as a leader arm, put on the bus
    commanded_joints: Array | None = None  # rad
    commanded_width: float | None = None  # m

    @property
    def stale_reports(self) -> list[int]:
        """The CAN ids of the reports that have timed out."""
        return [
            report
            for report, age in self.ages.items()
            if age > (DRIVE_FEEDBACK_TIMEOUT_S if report in DRIVE_REPORT_IDS else FEEDBACK_TIMEOUT_S)
        ]

    @property
    def enabled(self) -> bool:
        return all(bits & DRIVE_ENABLED for bits in self.drive_bits)

    @property
    def gripper_faulted(self) -> bool:
        return any(self.gripper_bits >> bit & 1 for bit in GRIPPER_FAULT_BITS)

    @property
    def is_only_commands(self) -> bool:
        """The bus carries commands and no joints' report, as it does with a leader arm alone."""
        return self.foreign_commands and FIRST_JOINTS_REPORT_ID in self.stale_reports

    def stale_reason(self) -> str:
        """Why the feedback is stale. Empty if it is fresh."""
        stale = self.stale_reports
        if not stale:
            return ""
        if self.is_only_commands:
            return (
                "The arm is in leader mode: it sends commands, not feedback. "
                "Send it the SDK's MasterSlaveConfig(0xFC, 0, 0, 0), and switch it off and on."
            )
        if min(self.ages.values()) < FEEDBACK_TIMEOUT_S / 2:
            missing = ", ".join(REPORT_NAMES[report] for report in stale)
            return f"The arm no longer reports {missing}. {_CABLE_ADVICE}"
        if self.bus_errors:
            return "The bus carries only errors. Set the adapter's bitrate to 1000000, and check the cable's two wires."
        return "The arm is silent. Check its power and the CAN cable."

    def fault(self) -> str:
        """What is wrong, if anything, apart from the arm being switched off."""
        if reason := self.stale_reason():
            return reason
        if self.foreign_commands:
            return f"Another program is commanding the arm on this bus. End it, then call `resume`. {_LEADER_ADVICE}"
        if self.mode not in (MODE_STANDBY, MODE_CAN_CONTROL):
            return MODE_MESSAGES.get(self.mode, f"The arm is in an unknown mode. {_RESET_ADVICE}")
        parts = [(f"Joint {number}", bits, JOINT_FAULT_BITS) for number, bits in enumerate(self.drive_bits, start=1)]
        for part, bits, meanings in (*parts, ("The gripper", self.gripper_bits, GRIPPER_FAULT_BITS)):
            for bit, meaning in meanings.items():
                if bits >> bit & 1:
                    return f"{part} {meaning}"
        for joint in range(6):
            if self.error_bits >> joint & 1:
                return f"The arm has lost contact with joint {joint + 1}. {_CABLE_ADVICE}"
            if self.error_bits >> (8 + joint) & 1:
                return f"Joint {joint + 1} is beyond its limit. {_OVERRUN_ADVICE}"
        return STATUS_MESSAGES.get(self.status, STATUS_MESSAGES[STATUS_UNNAMED_FAULT]) if self.status else ""

    def not_ready_reason(self) -> str:
        """Why the arm cannot be commanded. Empty if it can."""
        if fault := self.fault():
            return fault
        if not self.enabled:
            return "The arm's motors are off. Call `resume` to switch them on."
        return MODE_MESSAGES.get(self.mode, "")
