"""The wave gesture, to a person in front of the robot."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from vla_core.geometry import Array
from vla_core.status import Failed
from vla_voxposer.motion_executor import MotionExecutor
from vla_voxposer.planning.poses import DOWNWARD, in_front_of_base, make_poses, rotation_about
from vla_voxposer.planning.transit import Route, plan_transit
from vla_voxposer.planning.value_maps import FREE_SPEED_M_S


@dataclass(frozen=True)
class WaveGesture:
    """Where the hand is raised to, and how it swings."""

    forward_share: float = 0.6  # of the workspace in front of the base
    height_m: float = 0.42  # above the base
    pitches_deg: tuple[float, ...] = (100, 80, 60, 30, 0)  # from straight down; the first that is feasible is taken
    swing_deg: float = 14.0  # to each side, about the base
    roll_deg: float = 25.0  # to each side, about the tool's axis
    cycles: int = 3
    poses_per_cycle: int = 12
    clearance_m: float = 0.03


WAVE_GESTURE = WaveGesture()


def wave(executor: MotionExecutor) -> None:
    """Raise the open hand, swing it from side to side, and bring it back."""
    executor.begin_phase("waving")
    start = executor.tool.matrix
    opening = executor.spec.gripper.max_width
    route, swinging = _plan_wave(executor, executor.hand_cloud(opening))
    executor.follow_route(route, opening)
    executor.move_through(swinging, opening, FREE_SPEED_M_S)
    executor.move_through([*route.poses[-2::-1], start], opening, FREE_SPEED_M_S)


def _plan_wave(executor: MotionExecutor, hand: Array) -> tuple[Route, Array]:
    """The route to the raised pose, and the poses of the swings."""
    gesture = WAVE_GESTURE
    scene = executor.planning_scene()
    position = in_front_of_base(scene.spec, gesture.forward_share, gesture.height_m)
    for pitch, roll in product(np.radians(gesture.pitches_deg), (0.0, np.pi)):
        raised = make_poses(position, rotation_about("y", -pitch) @ DOWNWARD @ rotation_about("z", roll))
        joints = scene.solve_pose(raised, executor.joints)
        if joints is None:
            continue
        swinging = _swinging_poses(raised, scene.spec.chain.base.position)
        _, reached = scene.solve_path(swinging, joints)
        if reached < len(swinging) or scene.solids.clearance(hand, swinging).min() <= gesture.clearance_m:
            continue
        if route := plan_transit(scene, hand, executor.joints, raised, joints, executor.constraints):
            return route, swinging
    raise Failed("There is no room to wave.")


def _swinging_poses(raised: Array, base: Array) -> Array:
    gesture = WAVE_GESTURE
    deflections = np.sin(np.linspace(0, gesture.cycles * 2 * np.pi, gesture.cycles * gesture.poses_per_cycle + 1))
    swings = rotation_about("z", np.radians(gesture.swing_deg) * deflections)
    rolls = rotation_about("z", np.radians(gesture.roll_deg) * deflections)
    return make_poses(base + swings @ (raised[:3, 3] - base), swings @ raised[:3, :3] @ rolls)
