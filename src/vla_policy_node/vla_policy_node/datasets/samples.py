"""Training samples from an episode's bag, made by the same stages that will feed the trained model."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from vla_core.robot import RobotState
from vla_core.spec import ActionSpace, RobotSpec
from vla_core.status import Fault, Refused
from vla_core.suite import load_suite
from vla_policy_node.profiles.profile import Profile
from vla_policy_node.stages.canonical import to_canonical
from vla_policy_node.stages.inputs import to_model
from vla_ros import convert, topics
from vla_ros.spec_json import spec_from
from vla_runs.actions import read_actions
from vla_runs.bag_reader import Bag
from vla_runs.replay import Replayer

# LeRobot's names for the columns.
STATE_COLUMN = "observation.state"
ACTION_COLUMN = "action"
TASK_COLUMN = "task"
JOINT_STATE_PARTS = ("joints", "gripper_width")
TOOL_STATE_PARTS = ("tool_position", "tool_rotation_vector_unwrapped", "fingers")
MAX_FRAME_LAG_S = 0.3  # on a real robot; a hiccup of a busy machine must not cost a whole demonstration

StateAndImages = tuple[RobotState, dict[str, np.ndarray]]


def spec_of(bag: Bag) -> RobotSpec:
    start = bag.first("/episode_start")
    if not (start and start.robot_spec):
        raise Fault("The episode was not recorded.")
    return spec_from(start.robot_spec)


def profile_for(bag: Bag, fps: int | None, size: tuple[int, int] | None, cameras: Sequence[str]) -> Profile:
    """The profile of a data set of such episodes. By default, it has every camera and step that the bag can give."""
    spec = spec_of(bag)
    suite = load_suite(bag.first("/episode_start").suite)
    space = spec.action_space
    known = [camera.name for camera in spec.cameras]
    if unknown := [name for name in cameras if name not in known]:
        raise Refused(f"There is no camera '{unknown[0]}'. The robot has: {', '.join(known)}.")
    is_simulated = spec.name == suite.robot  # so that any frame can be rendered again
    strides = dict.fromkeys(known, 1) if is_simulated else _recorded_strides(bag, known)
    cameras = cameras or [name for name in known if strides[name] <= 2 * min(strides.values())]
    rates = _possible_rates(space, min_stride=max(strides[name] for name in cameras))
    if not rates:
        raise Refused(f"The run holds too few frames of {' and '.join(cameras)}. `vla record` records them all.")
    if fps and fps not in rates:
        raise Refused(f"This run can be exported at {', '.join(map(str, rates))} frames a second, not {fps}.")
    is_joint_space = space.mode == "joint_position"
    sizes = {camera.name: size or (camera.width, camera.height) for camera in spec.cameras}
    values = {
        "robots": [suite.robot, *suite.other_robots],
        "cameras": {
            name: {"key": f"observation.images.{name}", "size": sizes[name], "filter": "box"} for name in cameras
        },
        "state": {"key": STATE_COLUMN, "parts": list(JOINT_STATE_PARTS if is_joint_space else TOOL_STATE_PARTS)},
        "prompt": {"key": TASK_COLUMN},
        "actions": {
            "mode": "joint_position" if is_joint_space else "robot",
            "rate": fps or rates[0],
            "gripper": {"open": space.gripper_open, "closed": space.gripper_closed},
        },
    }
    return Profile.parse(values, "The export's profile")


def episode_samples(bag: Bag, profile: Profile, replayer: Replayer) -> dict[str, Any]:
    """The episode's columns, each with a row for each frame. A frame's action is the one that was applied next."""
    spec = spec_of(bag)
    start = bag.first("/episode_start")
    actions = read_actions(bag)
    steps = range(0, len(actions), round(spec.action_space.rate_hz / profile.actions.rate))
    if not steps:
        raise Fault("The robot took no step.")
    cameras = list(profile.cameras)
    has_enough_frames = max(_recorded_strides(bag, cameras).values()) <= steps.step

    def to_rows(observations: Iterator[StateAndImages]) -> list[dict[str, Any]]:
        return [to_model(profile, to_canonical(spec, *each, start.instruction)) for each in observations]

    rows = []
    if spec.name == load_suite(start.suite).robot:  # a simulator, which can render whatever the bag lacks
        if has_enough_frames:
            with suppress(Fault):
                rows = to_rows(_recorded_observations(bag, cameras, steps, max_lag_s=0.0))
        rows = rows or to_rows(_replayed_observations(bag, cameras, steps, replayer))
    elif has_enough_frames:
        steps = _from_first_frames(bag, cameras, steps)
        rows = to_rows(_recorded_observations(bag, cameras, steps, MAX_FRAME_LAG_S))
    else:
        raise Fault(f"It holds too few frames for {profile.actions.rate:g} a second.")
    columns = {key: np.array([row[key] for row in rows]) for key in rows[0] if key != TASK_COLUMN}
    columns[STATE_COLUMN] = columns[STATE_COLUMN].astype(np.float32)
    columns[ACTION_COLUMN] = actions[steps].astype(np.float32)
    return columns


def _possible_rates(space: ActionSpace, min_stride: int) -> list[int]:
    """In frames a second, the highest first."""
    rate = round(space.rate_hz)
    # No delta can be left out, and the sum of several is not the same command.
    strides = range(1, rate + 1) if space.mode == "joint_position" else [1]
    return [rate // stride for stride in strides if rate % stride == 0 and stride >= min_stride]


def _frames_with_steps(bag: Bag, camera: str) -> Iterator[tuple[int, Any]]:
    """Each with the step during which it was captured. A real robot's steps are not evenly spaced."""
    steps = sorted((convert.seconds(each.header.stamp), each.step) for each in bag.messages("/observation"))
    times_s = [time_s for time_s, _ in steps]
    for image in bag.messages(topics.image(camera).bag_name):
        begun = bisect_right(times_s, convert.seconds(image.header.stamp))
        yield steps[max(begun - 1, 0)][1], image


def _from_first_frames(bag: Bag, cameras: Sequence[str], steps: range) -> range:
    """Drops the steps before every camera has a frame: a real robot runs on before the skill first observes it."""
    first_step = max(next(_frames_with_steps(bag, name), (0, None))[0] for name in cameras)
    dropped = math.ceil(first_step / steps.step)
    return steps[dropped:] or steps


def _recorded_strides(bag: Bag, cameras: Sequence[str]) -> dict[str, int]:
    """For each camera, the mean number of steps from one frame to the next."""
    steps = bag.counts.get("/action", 0)
    counts = {name: bag.counts.get(topics.image(name).bag_name, 0) for name in cameras}
    return {name: max(1, round(steps / count)) if count > 1 else steps + 1 for name, count in counts.items()}


def _replayed_observations(
    bag: Bag, cameras: Sequence[str], steps: range, replayer: Replayer
) -> Iterator[StateAndImages]:
    for step, robot in replayer.steps(bag):
        if step in steps:
            yield robot.state(), {name: robot.frame(name).rgb for name in cameras}


def _recorded_observations(
    bag: Bag, cameras: Sequence[str], steps: range, max_lag_s: float
) -> Iterator[StateAndImages]:
    """Each step gets the latest frame, which may be at most `max_lag_s` older than the sampled step before."""
    states = {observation.step: convert.state_from(observation) for observation in bag.messages("/observation")}
    max_age_steps = steps.step + max_lag_s * spec_of(bag).action_space.rate_hz

    def latest_frames(camera: str) -> Iterator[np.ndarray]:
        frames = _frames_with_steps(bag, camera)
        upcoming = next(frames, None)
        image_step = 0
        image = None
        for step in steps:
            while upcoming and upcoming[0] <= step:
                image_step, image = upcoming
                upcoming = next(frames, None)
            if image is None or step - image_step > max_age_steps or step not in states:
                raise Fault(f"It lacks a frame of '{camera}', or the joints, at step {step}.")
            yield convert.pixels_from(image)

    for step, *images in zip(steps, *map(latest_frames, cameras), strict=True):
        yield states[step], dict(zip(cameras, images, strict=True))
