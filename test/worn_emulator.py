"""The emulator's node, for an arm whose wrist has sagged against its base, and whose gripper ignores commands."""

from piper_driver.emulator import node, server

GRIPPER_COMMAND = 0x159
SAGGED_RAD = 1.06


class SaggedMotors(server.Motors):
    def __init__(self, suite):
        super().__init__(suite)
        self.desk.data.qpos[4] = SAGGED_RAD


class DeafFirmware(server.Firmware):
    def receive(self, identifier, data):
        return [] if identifier == GRIPPER_COMMAND else super().receive(identifier, data)


if __name__ == "__main__":
    server.Motors = SaggedMotors
    server.Firmware = DeafFirmware
    node.main()
