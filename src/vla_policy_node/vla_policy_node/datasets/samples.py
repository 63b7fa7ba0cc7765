"""Training samples from an episode's bag, made by the same stages that will feed the trained model."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from vla_core.geometry import Array
from vla_core.robot import Robot, RobotState
from vla_core.spec import ActionSpace, RobotSpec
from vla_core.status import Fault, Refused
from vla_core.suite import Suite, load_suite
from vla_policy_node.datasets.binary_gripper import with_whole_strokes
from vla_policy_node.datasets.release import run_to_release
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
INTERVENTION_COLUMN = "intervention"  # a person had taken over
JOINT_STATE_PARTS = ("joints", "gripper_width")
TOOL_STATE_PARTS = ("tool_position", "tool_rotation_vector_unwrapped", "fingers")
MAX_FRAME_LAG_S = 0.3  # on a real robot; a hiccup of a busy machine must not cost a whole demonstration
SUPERSAMPLING = 3  # rendered pixels along the side of an exported one, where the camera has more

Columns = dict[str, np.ndarray]  # each has a row for each frame
StateAndImages = tuple[RobotState, dict[str, np.ndarray]]


def spec_of(bag: Bag) -> RobotSpec:
    start = bag.first("/episode_start")
    if not (start and start.robot_spec):
        raise Fault("The episode was not recorded.")
    return spec_from(start.robot_spec)


def profile_for(
    bag: Bag, fps: int | None, size: tuple[int, int] | None, cameras: Sequence[str], convention: Profile | None = None
) -> Profile:
    """The profile of a data set of such episodes. By default, it has every camera and step that the bag can give.

    `convention` is that of the robot's public data sets, if it has any.
    """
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
    sizes = {camera.name: size or (camera.width, camera.height) for camera in spec.cameras}
    convention = convention or _own_convention(spec, suite)
    chosen = {name: convention.cameras[name] for name in cameras}
    profile = convention.with_fields(cameras=chosen).with_actions(rate=float(fps or rates[0]))
    for name in cameras:
        profile = profile.with_cameras([name], size=sizes[name], filter="box")
    return profile.with_actions(mode="tool_pose", axes="controller") if space.mode == "tool_pose" else profile


def _own_convention(spec: RobotSpec, suite: Suite) -> Profile:
    space = spec.action_space
    is_joint_space = space.mode == "joint_position"
    values = {
        "robots": [suite.robot, *suite.other_robots],
        "cameras": {camera.name: {"key": f"observation.images.{camera.name}"} for camera in spec.cameras},
        "state": {"key": STATE_COLUMN, "parts": list(JOINT_STATE_PARTS if is_joint_space else TOOL_STATE_PARTS)},
        "prompt": {"key": TASK_COLUMN},
        "actions": {
            "mode": "joint_position" if is_joint_space else "robot",
            "rate": space.rate_hz,
            "gripper": {"open": space.gripper_open, "closed": space.gripper_closed},
        },
    }
    return Profile.parse(values, "The export's profile")


def recorded_samples(bag: Bag, profile: Profile, replayer: Replayer, interventions: bool = False) -> Columns:
    """The episode as it ran. A frame's action is the one that was applied next."""
    spec = spec_of(bag)
    actions = _require_actions(bag)
    steps = range(0, len(actions), round(spec.action_space.rate_hz / profile.actions.rate))
    cameras = list(profile.cameras)
    has_enough_frames = max(_recorded_strides(bag, cameras).values()) <= steps.step
    columns = {}
    if spec.name == load_suite(bag.first("/episode_start").suite).robot:  # it can render whatever the bag lacks
        if has_enough_frames:
            with suppress(Fault):
                columns = _columns(spec, profile, _recorded_observations(bag, cameras, steps, max_lag_s=0.0))
        replayed = (_observe(robot, profile) for step, robot in replayer.steps(bag) if step in steps)
        columns = columns or _columns(spec, profile, replayed)
    elif has_enough_frames:
        steps = _from_first_frames(bag, cameras, steps)
        columns = _columns(spec, profile, _recorded_observations(bag, cameras, steps, MAX_FRAME_LAG_S))
    else:
        raise Fault(f"It holds too few frames for {profile.actions.rate:g} a second.")
    columns[ACTION_COLUMN] = actions[steps].astype(np.float32)
    if interventions:
        columns[INTERVENTION_COLUMN] = np.array([action.intervention for action in bag.messages("/action")])[steps]
    return columns


def released_samples(bag: Bag, profile: Profile, replayer: Replayer) -> Columns:
    """The episode with a binary gripper, simulated again. A success goes on to the release."""
    spec = spec_of(bag)
    actions = _require_actions(bag)
    if bag.first("/episode_end").success:
        actions = run_to_release(spec, actions, lambda: replayer.robot_at_start(bag))
    else:
        actions = with_whole_strokes(spec, actions)
    stored = np.clip(actions, spec.action_space.low, spec.action_space.high).astype(np.float32)

    def observations() -> Iterator[StateAndImages]:
        robot = replayer.robot_at_start(bag)
        for action in stored:
            yield _observe(robot, profile)
            robot.apply(action.astype(float))

    return _columns(spec, profile, observations()) | {ACTION_COLUMN: stored}


def _require_actions(bag: Bag) -> Array:
    actions = read_actions(bag)
    if not len(actions):
        raise Fault("The robot took no step.")
    return actions


def _columns(spec: RobotSpec, profile: Profile, observations: Iterator[StateAndImages]) -> Columns:
    rows = [to_model(profile, to_canonical(spec, *each, instruction="")) for each in observations]
    columns = {key: np.array([row[key] for row in rows]) for key in profile.array_keys}
    return columns | {STATE_COLUMN: columns[STATE_COLUMN].astype(np.float32)}


def _observe(robot: Robot, profile: Profile) -> StateAndImages:
    images = {}
    for spec in robot.spec.cameras:
        if camera := profile.cameras.get(spec.name):
            width, height = camera.size or (spec.width, spec.height)
            rows = max(height, math.ceil(width * spec.height / spec.width))
            images[spec.name] = robot.reduced_frame(spec.name, SUPERSAMPLING * rows).rgb
    return robot.state(), images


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
    """For each camera, the mean number of steps from one frame to the next. A person may begin late."""
    steps = bag.counts.get("/action", 0)
    strides = dict.fromkeys(cameras, steps + 1)
    for name in cameras:
        count = bag.counts.get(topics.image(name).bag_name, 0)
        if count > 1:
            first_step, _ = next(_frames_with_steps(bag, name))
            strides[name] = max(1, round((steps - first_step) / count))
    return strides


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
