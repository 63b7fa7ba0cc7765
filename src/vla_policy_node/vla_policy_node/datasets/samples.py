"""An episode as a model is to see it, through the very stages that will feed the trained model."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from vla_core.robot import RobotState
from vla_core.spec import RobotSpec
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

STATE, ACTION, TASK = "observation.state", "action", "task"
STALE = 0.3  # s; a hiccup of a busy machine must not cost a whole demonstration
Moment = tuple[RobotState, dict[str, np.ndarray]]


def spec_of(bag: Bag) -> RobotSpec:
    if not ((start := bag.first("/episode_start")) and start.robot_spec):
        raise Fault("The episode was not recorded.")
    return spec_from(start.robot_spec)


def profile_for(bag: Bag, fps: int | None, size: tuple[int, int] | None, cameras: Sequence[str]) -> Profile:
    """By default, every camera and every step that the bag can give."""
    spec, suite = spec_of(bag), load_suite(bag.first("/episode_start").suite)
    space, known = spec.action_space, [camera.name for camera in spec.cameras]
    if unknown := [name for name in cameras if name not in known]:
        raise Refused(f"There is no camera '{unknown[0]}'. The robot has: {', '.join(known)}.")
    strides = dict.fromkeys(known, 1) if spec.name == suite.robot else _recorded_strides(bag, known)
    cameras = cameras or [name for name in known if strides[name] <= 2 * min(strides.values())]
    rate, least = round(space.rate_hz), max(strides[name] for name in cameras)
    # Deltas cannot be left out, and their sum is not the same command.
    possible = range(1, rate + 1) if space.mode == "joint_position" else [1]
    rates = [rate // stride for stride in possible if not rate % stride and stride >= least]
    if not rates:
        raise Refused(f"The run holds too few frames of {' and '.join(cameras)}. `vla record` records them all.")
    if fps and fps not in rates:
        raise Refused(f"This run can be exported at {', '.join(map(str, rates))} frames a second, not {fps}.")
    joint_space = space.mode == "joint_position"
    parts = (
        ["joints", "gripper_width"] if joint_space else ["tool_position", "tool_rotation_vector_unwrapped", "fingers"]
    )
    sizes = {camera.name: size or (camera.width, camera.height) for camera in spec.cameras}
    values = {
        "robots": [suite.robot, *suite.other_robots],
        "cameras": {
            name: {"key": f"observation.images.{name}", "size": sizes[name], "filter": "box"} for name in cameras
        },
        "state": {"key": STATE, "parts": parts},
        "prompt": {"key": TASK},
        "actions": {
            "mode": "joint_position" if joint_space else "robot",
            "rate": fps or rates[0],
            "gripper": {"open": space.gripper_open, "closed": space.gripper_closed},
        },
    }
    return Profile.parse(values, "The export's profile")


def samples(bag: Bag, profile: Profile, replayer: Replayer) -> dict[str, Any]:
    """Each key has a row for each frame. A frame's action is the one that was applied next."""
    spec, start, actions = spec_of(bag), bag.first("/episode_start"), read_actions(bag)
    steps = range(0, len(actions), round(spec.action_space.rate_hz / profile.actions.rate))
    if not steps:
        raise Fault("The robot took no step.")
    cameras = list(profile.cameras)
    filmed, rows = max(_recorded_strides(bag, cameras).values()) <= steps.step, []

    def rows_of(moments: Iterator[Moment]) -> list[dict[str, Any]]:
        return [to_model(profile, to_canonical(spec, *moment, start.instruction)) for moment in moments]

    if spec.name == load_suite(start.suite).robot:  # a simulator, which can render whatever the bag lacks
        with suppress(Fault):
            rows = rows_of(_recorded(bag, cameras, steps, 0.0)) if filmed else []
        replayed = (robot for step, robot in replayer.steps(bag) if step in steps)
        rows = rows or rows_of((robot.state(), {name: robot.frame(name).rgb for name in cameras}) for robot in replayed)
    elif filmed:
        begun = max(
            next(_frames(bag, name), (0,))[0] for name in cameras
        )  # the world ran on before the skill first looked
        steps = steps[-(-begun // steps.step) :] or steps
        rows = rows_of(_recorded(bag, cameras, steps, STALE))
    else:
        raise Fault(f"It holds too few frames for {profile.actions.rate:g} a second.")
    columns = {key: np.array([row[key] for row in rows]) for key in rows[0] if key != TASK}
    return columns | {STATE: columns[STATE].astype(np.float32), ACTION: actions[steps].astype(np.float32)}


def _frames(bag: Bag, camera: str) -> Iterator[tuple[int, Any]]:
    """With their steps."""
    began, period = convert.seconds(bag.first("/observation").header.stamp), spec_of(bag).action_space.period
    for image in bag.messages(topics.image(camera).bag_name):
        yield round((convert.seconds(image.header.stamp) - began) / period), image


def _recorded_strides(bag: Bag, cameras: Sequence[str]) -> dict[str, int]:
    """The usual number of steps from one frame to the next."""
    steps = bag.counts.get("/action", 0)
    counts = {name: bag.counts.get(topics.image(name).bag_name, 0) for name in cameras}
    return {name: max(1, round(steps / count)) if count > 1 else steps + 1 for name, count in counts.items()}


def _recorded(bag: Bag, cameras: Sequence[str], steps: range, stale: float) -> Iterator[Moment]:
    """Each step gets the latest frame, which must be at most `stale` s older than the step before."""
    states = {observation.step: convert.state_from(observation) for observation in bag.messages("/observation")}
    spare = stale * spec_of(bag).action_space.rate_hz

    def latest(camera: str) -> Iterator[np.ndarray]:
        frames = _frames(bag, camera)
        last, coming = None, next(frames, None)
        for step in steps:
            while coming and coming[0] <= step:
                last, coming = coming, next(frames, None)
            if not last or step - last[0] > steps.step + spare or step not in states:
                raise Fault(f"It lacks a frame of '{camera}', or the joints, at step {step}.")
            yield convert.pixels_from(last[1])

    for step, *images in zip(steps, *map(latest, cameras), strict=True):
        yield states[step], dict(zip(cameras, images, strict=True))
