"""Homing: a collision-free transit to the robot's home posture."""

import numpy as np

from vla_core.status import Refused
from vla_voxposer.motion_executor import MotionExecutor, NoMotionFound
from vla_voxposer.planning.transit import plan_transit


def go_home(executor: MotionExecutor) -> None:
    """With an empty hand, which ends open."""
    spec = executor.spec
    if not spec.home:
        raise Refused(f"The robot {spec.name} has no home posture.")
    executor.begin_phase("going home")
    executor.withdraw_if_cramped()
    home = np.array(spec.home)
    opening = spec.gripper.max_width
    hand = executor.hand_cloud(opening)
    goal = spec.chain.forward(home)
    route = plan_transit(executor.planning_scene(), hand, executor.joints, goal, home, executor.constraints)
    if not route:
        raise NoMotionFound("There is no free way to the home posture.")
    executor.follow_route(route, opening)
