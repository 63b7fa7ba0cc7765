"""The guard: checks on every command that could move the robot. They refuse, and never alter."""

from collections.abc import Sequence

import numpy as np

from vla_core.control.clock import RobotClock
from vla_core.control.waypoint_follower import Waypoint
from vla_core.geometry import Array
from vla_core.robot import RobotState
from vla_core.spec import RobotSpec
from vla_core.status import Fault, Refused

MAX_ACTIONS = 10_000
MAX_WAYPOINTS = 1_000
WAYPOINT_SPEED_RANGE_M_S = (0.005, 1.0)  # m/s
MAX_DWELL_S = 60.0
MAX_CHUNK_AGE_S = 1.0  # by default, since the observation that it answers, in real time
QUATERNION_TOLERANCE = 0.01
WORKSPACE_SLACK_M = 0.005  # joint targets for a waypoint on the boundary may land just past it


def check_state(state: RobotState) -> None:
    if not (np.isfinite(state.joint_positions).all() and np.isfinite(state.tool_pose.xyz).all()):
        raise Fault("The robot reports a state that is not finite.")


def check_freshness(
    spec: RobotSpec, clock: RobotClock, episode: int, step: int, lockstep: bool, busy: bool, max_age_s: float
) -> None:
    """A chunk must answer a recent observation; in lock-step, the present one, while no other chunk is `busy`."""
    oldest = clock.step if lockstep else clock.step - max_age_s * spec.action_space.rate_hz
    if episode != clock.episode or not oldest <= step <= clock.step or (lockstep and busy):
        raise Refused(
            f"The chunk answers step {step} of episode {episode}, which is stale: "
            f"the robot is at step {clock.step} of episode {clock.episode}."
        )


def check_values(spec: RobotSpec, actions: Array) -> None:
    space = spec.action_space
    if actions.ndim != 2 or actions.shape[1] != space.size or not 0 < len(actions) <= MAX_ACTIONS:
        raise Refused(
            f"{spec.name} takes 1 to {MAX_ACTIONS} actions of {space.size} values; the chunk is {actions.shape}."
        )
    _refuse_first(~np.isfinite(actions), actions, "is not finite")


def check_actions(spec: RobotSpec, actions: Array, previous: Array) -> None:
    """`actions` (n, size) are to follow the action `previous`."""
    check_values(spec, actions)
    space = spec.action_space
    if space.saturates:
        return
    _refuse_first((actions < space.low) | (actions > space.high), actions, "is outside its limits")
    if space.mode != "joint_position":
        return
    joints = np.vstack([previous, actions])[:, :-1] * space.scale
    too_fast = np.abs(np.diff(joints, axis=0)) > spec.chain.max_velocity * space.period + 1e-9
    _refuse_first(too_fast, actions, "asks for more than the joint's top speed")
    tools = spec.chain.forward(joints)[:, :3, 3]
    outside = np.max(np.abs(tools - spec.workspace.centre) - spec.workspace.size / 2, axis=1)
    # A tool that is already outside may stay, or come back.
    escapes = np.flatnonzero(outside[1:] > max(outside[0], WORKSPACE_SLACK_M))
    if len(escapes):
        raise Refused(f"Action {escapes[0]} {_leaves_workspace(spec, tools[escapes[0] + 1])}")


def check_waypoints(spec: RobotSpec, waypoints: Sequence[Waypoint]) -> None:
    if not 0 < len(waypoints) <= MAX_WAYPOINTS:
        raise Refused(f"A motion has 1 to {MAX_WAYPOINTS} waypoints, not {len(waypoints)}.")
    for number, waypoint in enumerate(waypoints, start=1):
        pose = waypoint.pose
        if not np.isfinite([*pose.xyz, *pose.xyzw, waypoint.gripper_width, waypoint.speed, waypoint.dwell]).all():
            problem = "holds a value that is not finite."
        elif abs(np.linalg.norm(pose.xyzw) - 1) > QUATERNION_TOLERANCE:
            problem = "has an orientation that is not a unit quaternion."
        elif not spec.workspace.contains(pose.position):
            problem = _leaves_workspace(spec, pose.position)
        elif not 0 <= waypoint.gripper_width <= spec.gripper.max_width:
            problem = f"asks for a gripper width outside 0 to {spec.gripper.max_width:g} m."
        elif not WAYPOINT_SPEED_RANGE_M_S[0] <= waypoint.speed <= WAYPOINT_SPEED_RANGE_M_S[1]:
            problem = (
                f"asks for a speed outside {WAYPOINT_SPEED_RANGE_M_S[0]:g} to {WAYPOINT_SPEED_RANGE_M_S[1]:g} m/s."
            )
        elif not 0 <= waypoint.dwell <= MAX_DWELL_S:
            problem = f"asks for a dwell outside 0 to {MAX_DWELL_S:g} s."
        else:
            continue
        raise Refused(f"Waypoint {number} {problem}")


def _refuse_first(wrong: np.ndarray, actions: Array, problem: str) -> None:
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        raise Refused(f"Value {column} of action {row} ({actions[row, column]:g}) {problem}.")


def _leaves_workspace(spec: RobotSpec, position: Array) -> str:
    low, high = (np.round(corner, 3).tolist() for corner in (spec.workspace.low, spec.workspace.high))
    return f"takes the tool to {position.round(3).tolist()}, outside the workspace {low} to {high}."
