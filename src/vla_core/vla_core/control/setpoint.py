"""The setpoint: what the robot was last told, and the action that holds it there."""

from vla_core.control.servoing import aperture_after, gripper_value, hold_action, servo_action
from vla_core.geometry import Array
from vla_core.robot import Robot, RobotState


class Setpoint:
    """The last action, the width that the fingers are going for, and the tool pose to hold."""

    def __init__(self, robot: Robot, state: RobotState, gripper_width: float) -> None:
        self._robot = robot
        step = robot.spec.action_space.gripper_step
        self.aperture = step * round(gripper_width / step) if step else gripper_width
        self.hold(state)

    def hold(self, state: RobotState) -> None:
        """At the measured pose. The gripper keeps what it holds."""
        self.action = self._stay(state)
        self.tool_pose = state.tool_pose

    def record(self, action: Array) -> None:
        self.action = action
        self.aperture = aperture_after(self._robot.spec, self.aperture, action[-1])

    def holding_action(self, state: RobotState) -> Array:
        spec = self._robot.spec
        if spec.action_space.mode == "joint_position":
            return self.action
        return servo_action(spec, state, self.action, self.tool_pose.matrix, self._stay(state)[-1])

    def _stay(self, state: RobotState) -> Array:
        spec = self._robot.spec
        return hold_action(spec, state, gripper_value(spec, self.aperture, self.aperture))
