"""The AgileX Piper with its 100 mm gripper.

Joint origins, angle limits, masses and inertias are AgileX's published figures (agx_arm_urdf 1ee5659). The
joint speed is the most that the firmware accepts. The shapes are our own approximation.
"""

from math import pi, radians

from vla_core.geometry import Bounds, Pose
from vla_core.kinematics.chain import Chain, Joint
from vla_core.spec import ActionSpace, CameraSpec, CollisionSphere, GripperSpec, RobotSpec
from vla_description.parts import CameraMount, Inertial, JointModel, Link, at, box, look_at, rod

BLACK = (0.13, 0.13, 0.14)
GRAPHITE = (0.27, 0.28, 0.30)
SILVER = (0.76, 0.77, 0.79)
RED = (0.80, 0.10, 0.10)

FINGERTIP_OFFSET_M = 0.1358  # from the flange
FINGER_TRAVEL_M = 0.05
TOOL = Pose((0.0, 0.0, FINGERTIP_OFFSET_M - 0.008))
NO_TOOL_OFFSET = (0.0, 0.0, 0.0)
REST = (0.0,) * 6  # folded, where it cannot fall
HOME = (0.0, 0.85, -0.95, 0.0, 1.05, 0.0)  # the wrist camera looks over the desk


def _revolute(number: int, lower_deg: float, upper_deg: float) -> JointModel:
    return JointModel(f"joint{number}", "revolute", radians(lower_deg), radians(upper_deg), effort=100, velocity=3)


def _finger(number: int, direction: int) -> Link:
    lower, upper = sorted((0.0, direction * FINGER_TRAVEL_M))
    return Link(
        f"gripper_link{number}",
        "gripper_base",
        at((0, 0, FINGERTIP_OFFSET_M), (pi / 2, 0, 0 if direction > 0 else -pi)),
        Inertial(0.025, (0.000651, -0.049193, 0.009723), (7.371e-5, 7.81e-6, 7.47e-5), (-1.13e-6, 2.1e-7, -1.372e-5)),
        (
            box((0, -0.0175, 0.003), (0.009, 0.0175, 0.003), BLACK),
            box((0, -0.051, 0.007), (0.012, 0.0165, 0.006), GRAPHITE),
        ),
        JointModel(f"gripper_joint{number}", "prismatic", lower, upper, effort=10, velocity=3, direction=direction),
    )


LINKS = (
    Link(
        "base_link",
        "world",
        Pose(),
        Inertial(1.02, (-0.004736, 2.6e-5, 0.041452), (2.67433e-3, 2.82612e-3, 8.9624e-4), (-7.3e-7, -1.7389e-4, 4e-7)),
        (
            box((0, 0, 0.005), (0.045, 0.045, 0.005), BLACK),
            rod((0, 0, 0.01), (0, 0, 0.078), 0.038, GRAPHITE),
            box((-0.04, 0, 0.035), (0.014, 0.024, 0.025), BLACK),
        ),
    ),
    Link(
        "link1",
        "base_link",
        at((0, 0, 0.123)),
        Inertial(0.71, (0.00032, -0.00041, -0.00348), (5.0027e-4, 4.0879e-4, 4.5802e-4), (7.8e-7, 6.26e-6, 4.62e-6)),
        (
            rod((0, 0, -0.044), (0, 0, -0.01), 0.034, BLACK),
            rod((0, -0.036, 0), (0, 0.036, 0), 0.033, BLACK),
            rod((0, -0.038, 0), (0, 0.038, 0), 0.022, SILVER, solid=False),
        ),
        _revolute(1, -150, 150),
    ),
    Link(
        "link2",
        "link1",
        at((0, 0, 0), (pi / 2, -radians(7.78), -pi)),
        Inertial(
            1.16, (0.21852, -0.00861, 0.00126), (1.11915e-3, 6.763251e-2, 6.7559e-2), (1.82916e-3, 1.9233e-4, 7.67e-6)
        ),
        (
            box((0.14, 0, 0), (0.125, 0.02, 0.026), SILVER),
            box((0.14, 0, 0), (0.085, 0.011, 0.0268), GRAPHITE, solid=False),
            box((0.095, 0, 0), (0.02, 0.004, 0.0274), RED, solid=False),
            rod((0.28503, 0, -0.034), (0.28503, 0, 0.034), 0.032, BLACK),
            rod((0.28503, 0, -0.036), (0.28503, 0, 0.036), 0.021, SILVER, solid=False),
        ),
        _revolute(2, 0, 180),
    ),
    Link(
        "link3",
        "link2",
        at((0.28503, 0, 0), (0, 0, -radians(102.78))),
        Inertial(
            0.5, (-0.01999, -0.14808, -0.00053), (1.347608e-2, 4.6377e-4, 1.363321e-2), (1.61034e-3, 6.6e-7, 1.62e-6)
        ),
        (
            rod((0, 0, 0), (-0.022, -0.05, 0), 0.022, GRAPHITE, "capsule"),
            rod((-0.022, -0.05, 0), (-0.022, -0.165, 0), 0.021, SILVER),
            rod((-0.022, -0.165, 0), (-0.022, -0.212, 0), 0.029, BLACK),
        ),
        _revolute(3, -170, 0),
    ),
    Link(
        "link4",
        "link3",
        at((-0.02198, -0.25075, 0), (pi / 2, 0, 0)),
        Inertial(0.38, (0.00013, -0.00076, -0.00394), (1.7844e-4, 1.8914e-4, 1.4613e-4), (6.2e-7, 6.7e-7, 4.08e-6)),
        (
            rod((0, 0, -0.038), (0, 0, -0.015), 0.025, GRAPHITE),
            rod((0, -0.03, 0), (0, 0.03, 0), 0.028, BLACK),
            rod((0, -0.032, 0), (0, 0.032, 0), 0.018, SILVER, solid=False),
        ),
        _revolute(4, -100, 100),
    ),
    Link(
        "link5",
        "link4",
        at((0, 0, 0), (-pi / 2, 0, 0)),
        Inertial(0.383, (0.00018, -0.06104, -0.00227), (1.72318e-3, 1.7936e-4, 1.71172e-3), (2.59e-6, 1e-7, 9.9e-6)),
        (rod((0, -0.015, 0), (0, -0.045, 0), 0.022, GRAPHITE), rod((0, -0.045, 0), (0, -0.086, 0), 0.028, BLACK)),
        _revolute(5, -70, 70),
    ),
    Link(
        "link6",
        "link5",
        at((0, -0.091, 0), (pi / 2, 0, 0)),
        Inertial(0.007, (-3e-5, 6e-5, -0.002), (1.52112e-3, 1.38626e-3, 3.1152e-4), (2.02e-6, 2.61e-6, 2e-8)),
        (rod((0, 0, -0.005), (0, 0, 0), 0.024, SILVER),),
        _revolute(6, -120, 120),
    ),
    Link(
        "gripper_base",
        "link6",
        Pose(),
        Inertial(0.45, (-0.000184, 8.1e-5, 0.032144), (9.2934e-4, 7.1447e-4, 3.9442e-4), (3.4e-7, -7.38e-6, 5e-8)),
        (
            rod((0, 0, 0), (0, 0, 0.054), 0.031, BLACK),
            box((0, 0, 0.061), (0.018, 0.072, 0.007), BLACK),
            box((0, 0, 0.0685), (0.006, 0.068, 0.001), SILVER, solid=False),
            box((-0.043, 0, 0.035), (0.012, 0.022, 0.012), SILVER),  # the wrist camera
        ),
    ),
    _finger(1, 1),
    _finger(2, -1),
)

WRIST_CAMERA = CameraMount("wrist", "gripper_base", look_at((-0.046, 0, 0.049), (0, 0, 0.22), up=(-1, 0, 0)), 65)

CHAIN = Chain(
    Pose(),
    tuple(
        Joint(link.motion.joint, link.origin, link.motion.lower, link.motion.upper, link.motion.velocity)
        for link in LINKS
        if link.motion and link.motion.kind == "revolute"
    ),
    TOOL,
)
FINGER_JOINTS = ("gripper_joint1", "gripper_joint2")
GRIPPER = GripperSpec(
    max_width=2 * FINGER_TRAVEL_M,
    travel_time=0.5,
    finger=Bounds((-0.01, 0.0, -0.06), (0.01, 0.01, 0.008)),
    body=(
        Bounds((-0.018, -0.072, -0.074), (0.018, 0.072, -0.059)),
        Bounds((-0.055, -0.031, -0.128), (0.031, 0.031, -0.074)),
        Bounds((-0.028, -0.028, -0.24), (0.028, 0.028, -0.128)),
    ),
)
BASE_RADIUS_M = 0.066  # to the corners of the base
COLLISION_SPHERES = (  # the elbow, the forearm and the wrist
    CollisionSphere(2, (0.0, 0.0, 0.0), 0.034),
    *(CollisionSphere(2, (-0.022, -length, 0.0), 0.022) for length in (0.05, 0.09, 0.13, 0.165)),
    CollisionSphere(2, (-0.022, -0.19, 0.0), 0.03),
    CollisionSphere(3, (0.0, 0.0, 0.0), 0.03),
)
WORKSPACE = Bounds((-0.1, -0.6, 0.005), (0.65, 0.6, 0.6))  # for the tool
CONTROL_RATE_HZ = 30


def spec(name: str, cameras: tuple[CameraSpec, ...], chain: Chain = CHAIN, gripper: GripperSpec = GRIPPER) -> RobotSpec:
    """An action is six joint angles and the gripper's width."""
    low = (*chain.lower.tolist(), 0.0)
    high = (*chain.upper.tolist(), gripper.max_width)
    actions = ActionSpace(
        "joint_position", CONTROL_RATE_HZ, low, high, (1.0,) * 6, gripper.max_width, gripper_closed=0.0
    )
    return RobotSpec(
        name, chain, FINGER_JOINTS, gripper, cameras, actions, WORKSPACE, COLLISION_SPHERES, BASE_RADIUS_M, home=HOME
    )
