"""The three arms' conventions. Their kinematics are read from the engine's own model."""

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

UNSCALED = {"low": (-1.0,) * 3 + (-np.pi / 2,) * 3 + (-1.0,), "high": (1.0,) * 3 + (np.pi / 2,) * 3 + (1.0,)}
DELTAS: dict[str, Any] = {"mode": "tool_delta", "frame": "base", "saturates": True, "scale": (1.0,) * 6, **UNSCALED}


@dataclass(frozen=True)
class ArmConventions:
    name: str
    joints: int  # the two fingers come next
    top_speed: float
    tool: Pose  # ours, in the engine's own tool frame
    gripper: GripperSpec
    width: Callable[[Array], float]  # between the pads, from the fingers' joints
    action_space: ActionSpace
    reach: Bounds  # from the base
    girth: float

    def spec(self, model: dict[str, Any]) -> RobotSpec:
        moment, base = model["moment"], Pose.from_matrix(model["base"])
        joints, last = [], base
        for joint, angle in zip(model["joints"][: self.joints], moment["positions"], strict=False):
            frame = Pose.from_matrix(joint["frame"])
            origin = last.inverse() @ frame @ Pose.of((0, 0, 0), Rotation.from_rotvec((0, 0, -angle)).as_matrix())
            lower, upper = joint["limits"].tolist()
            joints.append(Joint(joint["name"], origin, lower, upper, self.top_speed))
            last = frame
        tool, (width, height, lens) = last.inverse() @ self._tool_pose(moment), model["camera"]
        fovy = float(np.degrees(2 * np.arctan(height / 2 / lens[1, 1])))
        return RobotSpec(
            self.name,
            Chain(base, tuple(joints), tool),
            tuple(joint["name"] for joint in model["joints"][self.joints : self.joints + 2]),
            self.gripper,
            (CameraSpec("main", width, height, fovy, self.action_space.rate_hz),),
            self.action_space,
            Bounds.around(base.apply(np.array([self.reach.low, self.reach.high]))),
            girth=self.girth,
        )

    def state(self, moment: dict[str, Any], spec: RobotSpec) -> RobotState:
        positions, velocities = (moment[name][: self.joints + 2] for name in ("positions", "velocities"))
        target = None if moment["target"] is None else spec.chain.base @ Pose.from_matrix(moment["target"]) @ self.tool
        width = min(max(self.width(positions[-2:]), 0.0), self.gripper.max_width)
        return RobotState(positions, velocities, self._tool_pose(moment), width, target)

    def _tool_pose(self, moment: dict[str, Any]) -> Pose:
        return Pose.from_matrix(moment["tool"] @ self.tool.matrix)


WIDOWX = ArmConventions(
    "widowx",
    joints=6,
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
    action_space=ActionSpace(rate_hz=5, gripper_open=1.0, gripper_closed=-1.0, accumulates=True, gain=1.6, **DELTAS),
    reach=Bounds((0.05, -0.4, -0.05), (0.6, 0.4, 0.45)),
    girth=0.08,
)
GOOGLE_ROBOT = ArmConventions(
    "google_robot",
    joints=7,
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
        rate_hz=3, gripper_open=-1.0, gripper_closed=1.0, gripper_step=0.14, sticky_steps=15, gain=1.0, **DELTAS
    ),
    reach=Bounds((0.2, -0.7, 0.2), (1.1, 0.7, 1.3)),
    girth=0.15,
)
PANDA = ArmConventions(
    "maniskill",
    joints=7,
    top_speed=2.175,
    tool=Pose(),
    gripper=panda.GRIPPER,
    width=lambda fingers: float(fingers.sum()),
    # ManiSkill scales a turn by the lower end of its range, which reverses it.
    action_space=ActionSpace(
        "tool_delta", 20, (-1.0,) * 7, (1.0,) * 7, (0.1,) * 3 + (-0.1,) * 3, 1.0, -1.0, saturates=True, frame="base"
    ),
    reach=panda.WORKSPACE,
    girth=panda.GIRTH,
)
ARMS = {arm.name: arm for arm in (WIDOWX, GOOGLE_ROBOT, PANDA)}
