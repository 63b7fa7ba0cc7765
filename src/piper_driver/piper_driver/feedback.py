"""What the arm reports, and what each report means for its user."""

from collections.abc import Mapping
from dataclasses import dataclass

from vla_core.geometry import Array

STALE, STALE_DRIVES = 0.1, 0.25  # s; frames come at 200 Hz, and the drives' at 40 Hz
STANDBY, CAN_CONTROL, TEACH = 0, 1, 2
DAMPED = 1  # as a status
ENABLED = 1 << 6
DRIVES = range(0x261, 0x267)
REPORTS = {
    0x2A1: "its status",
    0x2A5: "joints 1 and 2",
    0x2A6: "joints 3 and 4",
    0x2A7: "joints 5 and 6",
    0x2A8: "the gripper",
    **{identifier: f"drive {number}" for number, identifier in enumerate(DRIVES, start=1)},
}

_RESET = "Fold the arm by hand, call `power_off`, then `resume`."
LOWERING = "call `damped_stop`, which lets the arm sink, and `power_off` once it lies still"
_LOWER = f"Support the arm, {LOWERING}. Turn the joint back by hand, then call `resume`."
_CABLE = "Switch it off at rest, and check the cables between its joints."
_COOL = "Let it cool for ten minutes, then call `resume`."
_OTHER = "Another program sent it that. End that program, then call `resume`."
_TEACHING = f"Press the button on the arm until its light is off. {_RESET}"
MODES = {
    STANDBY: "The arm has left CAN control, as it does when its power is cut. Check its supply, then call `resume`.",
    TEACH: f"The arm is in teach mode. {_TEACHING}",
    3: "The arm is under Ethernet control. End that program, then call `resume`.",
    4: "The arm is under Wi-Fi control. End that program, then call `resume`.",
    5: "The arm is under remote control. Switch the remote off, then call `resume`.",
    6: "The arm is following a leader arm. Unplug the leader, and switch the arm off and on at rest.",
    7: "The arm is playing a stored trajectory. Stop it with its button, then call `resume`.",
}
STATUSES = {
    DAMPED: "The arm is in its damped stop, and sinks. Once it lies still, call `power_off`, then `resume`.",
    0x02: f"The arm found no joint angles for a pose. {_OTHER}",
    0x03: f"The arm met a singularity on the way to a pose. {_OTHER}",
    0x04: "The arm refused a target beyond its limits. Call `resume`. `vla doctor` shows them while no driver runs.",
    0x05: f"The arm has lost contact with a joint. {_CABLE}",
    0x06: "A joint's brake is not released. Switch the arm off and on at rest.",
    0x07: "The arm detected a collision. Clear the obstacle, then call `resume`.",
    0x08: f"The arm was dragged too fast. {_RESET}",
    0x09: "A joint reports a fault. Support the arm, and call `resume` to clear it.",
    0x0A: "The arm reports a fault that it does not name. Switch it off and on at rest.",
    0x0B: f"The arm is recording in teach mode. {_TEACHING}",
    0x0C: f"The arm is playing back in teach mode. {_TEACHING}",
    0x0D: f"The arm is paused in teach mode. {_TEACHING}",
    0x0E: f"The arm's controller is too hot. {_COOL}",
    0x0F: f"The arm's dump resistor is too hot. {_COOL}",
}
_SUPPLY = {
    0: "has too low a voltage. Check the 24 V supply.",
    1: f"has too hot a motor. {_COOL}",
    2: "drew too much current. Lighten its load, then call `resume`.",
    3: f"has too hot a driver. {_COOL}",
    5: "has a driver fault. Support the arm, and call `resume` to clear it.",
}
JOINT_BITS = _SUPPLY | {
    4: "detected a collision. Clear the obstacle, then call `resume`.",
    7: "has stalled. Free it, then call `resume`.",
}
GRIPPER_BITS = _SUPPLY | {4: "has a sensor fault. Switch the arm off and on at rest."}


@dataclass(frozen=True, eq=False)
class Feedback:
    joints: Array  # rad
    width: float  # m
    ages: Mapping[int, float]  # s since each of REPORTS; infinite if it never came
    mode: int = CAN_CONTROL
    status: int = 0
    errors: int = 0
    drives: tuple[int, ...] = (ENABLED,) * 6
    gripper: int = ENABLED
    rival: bool = False  # commands that are not ours were on the bus within the last second
    garbled: bool = False  # and so were error frames
    grip_effort: float = 0.0  # N m, negative while the fingers squeeze

    @property
    def stale(self) -> list[int]:
        return [report for report, age in self.ages.items() if age > (STALE_DRIVES if report in DRIVES else STALE)]

    @property
    def enabled(self) -> bool:
        return all(bits & ENABLED for bits in self.drives)

    @property
    def gripper_faulted(self) -> bool:
        return any(self.gripper >> bit & 1 for bit in GRIPPER_BITS)

    def silence(self) -> str:
        """Why its joints are not known, if they are not."""
        if not (stale := self.stale):
            return ""
        if self.rival and 0x2A5 in stale:
            return (
                "The arm is in leader mode: it sends commands, not feedback. "
                "Send it the SDK's MasterSlaveConfig(0xFC, 0, 0, 0), and switch it off and on."
            )
        if min(self.ages.values()) < STALE / 2:
            return f"The arm no longer reports {', '.join(REPORTS[report] for report in stale)}. {_CABLE}"
        if self.garbled:
            return "The bus carries only errors. Set the adapter's bitrate to 1000000, and check the cable's two wires."
        return "The arm is silent. Check its power and the CAN cable."

    def fault(self) -> str:
        """What is wrong, if anything, apart from the arm being switched off."""
        if silence := self.silence():
            return silence
        if self.rival:
            return "Another program is commanding the arm on this bus. End it, then call `resume`."
        if self.mode not in (STANDBY, CAN_CONTROL):
            return MODES.get(self.mode, f"The arm is in an unknown mode. {_RESET}")
        parts = [(f"Joint {number}", bits, JOINT_BITS) for number, bits in enumerate(self.drives, start=1)]
        for part, bits, meanings in (*parts, ("The gripper", self.gripper, GRIPPER_BITS)):
            for bit, meaning in meanings.items():
                if bits >> bit & 1:
                    return f"{part} {meaning}"
        for joint in range(6):
            if self.errors >> joint & 1:
                return f"The arm has lost contact with joint {joint + 1}. {_CABLE}"
            if self.errors >> (8 + joint) & 1:
                return f"Joint {joint + 1} is beyond its limit. {_LOWER}"
        return STATUSES.get(self.status, STATUSES[0x0A]) if self.status else ""

    def trouble(self) -> str:
        """Why it cannot be commanded, if it cannot."""
        off = "" if self.enabled else "The arm's motors are off. Call `resume` to switch them on."
        return self.fault() or off or MODES.get(self.mode, "")
