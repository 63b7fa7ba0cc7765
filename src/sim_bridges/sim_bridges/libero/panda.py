"""The spec of LIBERO's Panda, read from the scene's own model."""

from dataclasses import replace
from itertools import product

import mujoco
import numpy as np

from sim_bridges.libero.simulation import LiberoSimulation
from sim_bridges.mujoco_world.cameras import Cameras, Quality
from sim_bridges.mujoco_world.objects import mujoco_pose
from vla_core.geometry import Bounds, Pose, vector3
from vla_core.kinematics.chain import Chain, Joint
from vla_core.spec import ActionSpace, CameraSpec, CollisionSphere, GripperSpec, RobotSpec

CAMERAS = {"agentview": "main", "robot0_eye_in_hand": "wrist"}  # our names, by LIBERO's
COLLISION_GROUP = 0
HAND_BODY = "robot0_right_hand"
GRIP_SITE = "gripper0_grip_site"
ARM_JOINTS = tuple(f"robot0_joint{number}" for number in range(1, 8))
MAX_JOINT_SPEEDS_RAD_S = (2.175,) * 4 + (2.61,) * 3
REST = (0.0, -0.161, 0.0, -2.4446, 0.0, 2.2268, 0.7854)
ELBOW_INDEX = 3
MAX_ELBOW_ANGLE_RAD = -1.0  # near full stretch LIBERO's controller cannot bend it again
FOREARM_LINKS = range(3, 6)
BASE_RADIUS_M = 0.135
IMAGE_SIZE = (256, 256)  # height and width, in pixels
WORKSPACE = Bounds((0.0, -0.6, -0.1), (1.0, 0.6, 0.7))  # from the base, which stands at a height that suits each scene

GRIPPER = GripperSpec(
    max_width=0.08,
    travel_time=0.5,
    finger=Bounds((-0.009, 0.0, -0.006), (0.009, 0.015, 0.0093)),
    knuckles=(
        Bounds((-0.01, 0.0, -0.018), (0.01, 0.02, -0.006)),
        Bounds((-0.0105, 0.0, -0.032), (0.0105, 0.026, -0.018)),
    ),
    body=(
        Bounds((-0.021, -0.1005, -0.06), (0.021, 0.1005, -0.031)),
        Bounds((-0.027, -0.101, -0.08), (0.027, 0.101, -0.06)),
        Bounds((-0.032, -0.104, -0.118), (0.032, 0.104, -0.08)),
        Bounds((-0.05, -0.05, -0.23), (0.05, 0.05, -0.118)),
    ),
)
ACTION_SPACE = ActionSpace(
    "tool_delta",
    rate_hz=20,
    low=(-1.0,) * 7,
    high=(1.0,) * 7,
    scale=(0.05,) * 3 + (0.5,) * 3,
    gripper_open=-1.0,
    gripper_closed=1.0,
    gripper_step=0.01,
    saturates=True,
    controller_axes=(0.0, 0.0, -(0.5**0.5), 0.5**0.5),  # the grip site's, in the hand's frame
)
ABSOLUTE_ACTION_SPACE = replace(
    ACTION_SPACE, mode="tool_pose", scale=(1.0,) * 6, low=(-10.0,) * 6 + (-1.0,), high=(10.0,) * 6 + (1.0,)
)


def tool_pose(data: mujoco.MjData) -> Pose:
    """As LIBERO reports it: the grip site's position with the hand's orientation."""
    return mujoco_pose(data.site(GRIP_SITE).xpos, data.body(HAND_BODY).xquat)


def _camera_specs(model: mujoco.MjModel, image_size: tuple[int, int]) -> dict[str, CameraSpec]:
    height, width = image_size
    return {
        libero_name: CameraSpec(name, width, height, float(model.camera(libero_name).fovy[0]), ACTION_SPACE.rate_hz)
        for libero_name, name in CAMERAS.items()
    }


def cameras(
    simulation: LiberoSimulation, quality: Quality, noisy_depth: bool = False, image_size: tuple[int, int] = IMAGE_SIZE
) -> Cameras:
    specs = _camera_specs(simulation.model, image_size)
    return Cameras(simulation.model, specs, (COLLISION_GROUP,), quality, noisy_depth, simulation.assets)


def panda_spec(model: mujoco.MjModel, data: mujoco.MjData, image_size: tuple[int, int] = IMAGE_SIZE) -> RobotSpec:
    links = [model.body(model.joint(name).bodyid[0]) for name in ARM_JOINTS]
    ranges = [model.joint(name).range.tolist() for name in ARM_JOINTS]
    ranges[ELBOW_INDEX][1] = MAX_ELBOW_ANGLE_RAD
    joints = tuple(
        Joint(name, mujoco_pose(link.pos, link.quat), lower, upper, speed)
        for name, link, (lower, upper), speed in zip(ARM_JOINTS, links, ranges, MAX_JOINT_SPEEDS_RAD_S, strict=True)
    )
    base_body = links[0].parentid[0]
    base = mujoco_pose(data.xpos[base_body], data.xquat[base_body])
    last = mujoco_pose(data.xpos[links[-1].id], data.xquat[links[-1].id])
    return RobotSpec(
        name="libero",
        chain=Chain(base, joints, last.inverse() @ tool_pose(data), REST),
        finger_joints=("gripper0_finger_joint1", "gripper0_finger_joint2"),
        gripper=GRIPPER,
        cameras=tuple(_with_mount(spec, model, data, name) for name, spec in _camera_specs(model, image_size).items()),
        action_space=ACTION_SPACE,
        workspace=Bounds(vector3(base.position + WORKSPACE.low), vector3(base.position + WORKSPACE.high)),
        balls=tuple(sphere for link in FOREARM_LINKS for sphere in _collision_spheres(model, link)),
        girth=BASE_RADIUS_M,
        home=REST,
    )


def _with_mount(spec: CameraSpec, model: mujoco.MjModel, data: mujoco.MjData, libero_name: str) -> CameraSpec:
    if model.camera(libero_name).bodyid[0] != model.body(HAND_BODY).id:
        return spec
    camera = data.camera(libero_name)
    optical_frame = Pose.of(camera.xpos, camera.xmat.reshape(3, 3) * (1, -1, -1))
    return replace(spec, mount=tool_pose(data).inverse() @ optical_frame)


def _collision_spheres(model: mujoco.MjModel, link: int) -> list[CollisionSphere]:
    """A grid of spheres that fills the bounding box of the link's mesh."""
    geom = model.geom(f"robot0_link{link + 1}_collision")
    middle, half = np.split(model.geom_aabb[geom.id], 2)
    radius = float(half.min())
    frame = mujoco_pose(geom.pos, geom.quat)
    axis_offsets = [np.linspace(-spare, spare, int(np.ceil(2 * spare / radius)) + 1) for spare in half - radius]
    return [CollisionSphere(link, vector3(frame.apply(middle + offset)), radius) for offset in product(*axis_offsets)]
