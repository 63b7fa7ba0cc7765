"""Arm conventions of the WidowX, the Google robot and ManiSkill's Panda. Kinematics come from the engine."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from sim_bridges.libero import panda
from vla_core.geometry import Array, Bounds, Pose
from vla_core.kinematics.chain import Chain, Joint
from vla_core.robot import RobotState
from vla_core.spec import ActionSpace, CameraSpec, GripperSpec, RobotSpec

UNSCALED_DELTAS: dict[str, Any] = {  # in metres and radians
    "mode": "tool_delta",
    "frame": "base",
    "saturates": True,
    "scale": (1.0,) * 6,
    "low": (-1.0,) * 3 + (-np.pi / 2,) * 3 + (-1.0,),
    "high": (1.0,) * 3 + (np.pi / 2,) * 3 + (1.0,),
}


@dataclass(frozen=True)
class ArmConventions:
    """What an engine's model does not say of an arm: its tool frame, gripper, action space and workspace."""

    name: str
    joint_count: int  # the two fingers come next
    top_speed: float  # rad/s
    tool: Pose  # ours, in the engine's own tool frame
    gripper: GripperSpec
    width: Callable[[Array], float]  # between the pads, from the fingers' joints
    action_space: ActionSpace
    workspace: Bounds  # from the base
    base_radius: float  # m

    def spec(self, model: dict[str, Any]) -> RobotSpec:
        chain = self._chain(model)
        width, height, intrinsics = model["camera"]
        fovy = float(np.degrees(2 * np.arctan(height / 2 / intrinsics[1, 1])))
        return RobotSpec(
            self.name,
            chain,
            tuple(joint["name"] for joint in model["joints"][self.joint_count : self.joint_count + 2]),
            self.gripper,
            (CameraSpec("main", width, height, fovy, self.action_space.rate_hz),),
            self.action_space,
            Bounds.around(chain.base.apply(np.array([self.workspace.low, self.workspace.high]))),
            girth=self.base_radius,
        )

    def state(self, snapshot: dict[str, Any], spec: RobotSpec) -> RobotState:
        positions = snapshot["positions"][: self.joint_count + 2]
        velocities = snapshot["velocities"][: self.joint_count + 2]
        target = None
        if snapshot["target"] is not None:
            target = spec.chain.base @ Pose.from_matrix(snapshot["target"]) @ self.tool
        width = min(max(self.width(positions[-2:]), 0.0), self.gripper.max_width)
        return RobotState(positions, velocities, self._tool_pose(snapshot), width, target)

    def _chain(self, model: dict[str, Any]) -> Chain:
        """From the joints' frames in the world, with each joint's present angle taken out."""
        snapshot = model["snapshot"]
        base = Pose.from_matrix(model["base"])
        joints = []
        parent = base
        for joint, angle in zip(model["joints"][: self.joint_count], snapshot["positions"], strict=False):
            frame = Pose.from_matrix(joint["frame"])
            origin = parent.inverse() @ frame @ Pose.of((0, 0, 0), Rotation.from_rotvec((0, 0, -angle)).as_matrix())
            lower, upper = joint["limits"].tolist()
            joints.append(Joint(joint["name"], origin, lower, upper, self.top_speed))
            parent = frame
        return Chain(base, tuple(joints), parent.inverse() @ self._tool_pose(snapshot))

    def _tool_pose(self, snapshot: dict[str, Any]) -> Pose:
        return Pose.from_matrix(snapshot["tool"] @ self.tool.matrix)


WIDOWX = ArmConventions(
    "widowx",
    joint_count=6,
    top_speed=3.1,
    tool=Pose.of((0.006, 0, 0), Rotation.from_rotvec((0, np.pi / 2, 0)).as_matrix()),
    gripper=GripperSpec(
        max_width=0.056,
        min_width=0.02,
        travel_time=0.6,
        finger=Bounds((-0.0135, 0.0, -0.008), (0.0135, 0.009, 0.0096)),
        knuckles=(Bounds((-0.0145, 0.0, -0.03), (0.0145, 0.014, -0.008)),),
        body=(
            Bounds((-0.036, -0.0525, -0.057), (0.0145, 0.0525, -0.028)),
            Bounds((-0.036, -0.025, -0.2), (0.02, 0.025, -0.057)),
        ),
    ),
    width=lambda fingers: float(fingers.sum()) - 0.018,
    # Its joints close 57% of the way to a new target in one step.
    action_space=ActionSpace(
        rate_hz=5, gripper_open=1.0, gripper_closed=-1.0, accumulates=True, gain=1.6, **UNSCALED_DELTAS
    ),
    workspace=Bounds((0.05, -0.4, -0.05), (0.6, 0.4, 0.45)),
    base_radius=0.08,
)
GOOGLE_ROBOT = ArmConventions(
    "google_robot",
    joint_count=7,
    top_speed=1.5,
    tool=Pose((0.0, 0.0, -0.012)),
    gripper=GripperSpec(
        max_width=0.14,
        travel_time=1.4,
        finger=Bounds((-0.026, 0.0, -0.025), (0.017, 0.033, 0.016)),
        knuckles=(Bounds((-0.033, 0.0, -0.075), (0.023, 0.045, -0.025)),),
        body=(Bounds((-0.047, -0.058, -0.3), (0.058, 0.048, -0.075)),),
    ),
    width=lambda fingers: 0.14 * (1 - float(fingers.mean()) / 1.07),
    action_space=ActionSpace(
        rate_hz=3,
        gripper_open=-1.0,
        gripper_closed=1.0,
        gripper_step=0.14,
        sticky_steps=15,
        gain=1.0,
        **UNSCALED_DELTAS,
    ),
    workspace=Bounds((0.2, -0.7, 0.2), (1.1, 0.7, 1.3)),
    base_radius=0.15,
)
PANDA = ArmConventions(
    "maniskill",
    joint_count=7,
    top_speed=2.175,
    tool=Pose(),
    gripper=panda.GRIPPER,
    width=lambda fingers: float(fingers.sum()),
    # ManiSkill scales a turn by the lower end of its range, which reverses it.
    action_space=ActionSpace(
        "tool_delta", 20, (-1.0,) * 7, (1.0,) * 7, (0.1,) * 3 + (-0.1,) * 3, 1.0, -1.0, saturates=True, frame="base"
    ),
    workspace=panda.WORKSPACE,
    base_radius=panda.BASE_RADIUS_M,
)
ARMS = {arm.name: arm for arm in (WIDOWX, GOOGLE_ROBOT, PANDA)}
