"""Profile checking: whether a profile, a model and a robot fit together. A misfit is refused before anything moves."""

import numpy as np

from vla_core.spec import RobotSpec
from vla_core.status import BadSetup
from vla_policy_node.backends.model import ACTION_STATISTICS_KEY, Inputs, ModelInfo, Statistics
from vla_policy_node.profiles.profile import Profile
from vla_policy_node.profiles.statistics import describe_outliers, training_range
from vla_policy_node.stages.outputs import row_size, steps_per_row

# In widths of the training range. A start that is further outside that range is a mistake, not a hard case.
MAX_START_DEVIATION = 1.0
JOINT_LIMIT_TOLERANCE_RAD = 0.1


def complete_profile(profile: Profile, info: ModelInfo) -> Profile:
    """Checks the profile against the model, and fills in what it leaves to the checkpoint."""
    sent = profile.array_keys
    missing = [key for key in info.shapes if key not in (*sent, *info.optional)]
    unknown = [key for key in sent if key not in info.shapes]
    if info.shapes and (missing or unknown):
        raise BadSetup(f"The model takes {', '.join(info.shapes)}, but the profile sends {', '.join(sent)}.")
    for name, camera in profile.cameras.items():
        if shape := info.shapes.get(camera.key):
            size = (shape[1], shape[0])
            if camera.size not in (None, size):
                raise BadSetup(f"The model takes '{camera.key}' at {size}, but the profile's size is {camera.size}.")
            profile = profile.with_cameras([name], size=size)
    if info.shapes and profile.history not in (None, info.history):
        raise BadSetup(f"The model takes {info.history} observations, but the profile's history is {profile.history}.")
    profile = profile.with_fields(history=profile.history or info.history)
    return profile.with_actions(replan=profile.actions.replan or info.replan or None)


def require_robot(profile: Profile, info: ModelInfo, spec: RobotSpec) -> None:
    """Checks that the robot has the cameras, and that the model's rows can be converted to its actions."""
    cameras = [camera.name for camera in spec.cameras]
    if absent := [name for name in profile.cameras if name not in cameras]:
        raise BadSetup(f"The policy needs a camera '{absent[0]}'. {spec.name} has: {', '.join(cameras) or 'none'}.")
    with_depth = [camera.name for camera in spec.cameras if camera.has_depth]
    if flat := [name for name, camera in profile.cameras.items() if camera.geometry_keys and name not in with_depth]:
        raise BadSetup(f"The policy needs the depth or the calibration of '{flat[0]}', which has no depth.")
    space = spec.action_space
    mode = profile.actions.mode
    gives_deltas = mode in ("robot", "tool_delta") and profile.actions.delta_from == "previous"
    if space.mode == "tool_delta" and not gives_deltas:
        raise BadSetup(f"{spec.name} takes deltas of its tool, step by step, which {mode} actions cannot give.")
    if space.mode == "tool_pose" and mode not in ("robot", "tool_pose"):
        raise BadSetup(f"{spec.name} takes poses of its tool, which {mode} actions cannot give.")
    if space.mode != "joint_position" and steps_per_row(profile, spec) != 1:
        kind = "deltas" if space.mode == "tool_delta" else "poses"
        raise BadSetup(f"{spec.name} takes {space.rate_hz:g} {kind} a second, not {profile.actions.rate:g}.")
    if profile.actions.gripper.relative and not space.gripper_step:
        raise BadSetup(f"The model asks for changes of the gripper, and {spec.name}'s takes only positions.")
    size = row_size(profile, spec)
    if info.action_size not in (0, size):
        raise BadSetup(
            f"The model emits {info.action_size} values a step, and {spec.name} needs {size} from it. "
            "It was trained for another robot."
        )


def require_in_distribution(
    profile: Profile, info: ModelInfo, statistics: Statistics, spec: RobotSpec, inputs: Inputs
) -> None:
    """Checks a skill's first `inputs`, before normalisation, and the robot's joint limits against the training data."""
    for state in profile.state:
        values = np.atleast_2d(inputs[state.key])[-1]
        if not info.takes_state(state.key, len(values)):
            raise BadSetup(
                f"The model takes {info.shapes[state.key][0]} values as '{state.key}', and {spec.name} gives "
                f"{len(values)}. It was trained for another robot, or the profile's `parts` are wrong."
            )
        if outliers := describe_outliers(statistics.get(state.key, {}), values, MAX_START_DEVIATION):
            raise BadSetup(
                f"In '{state.key}', {outliers[0]}. The model was trained on another robot, in other units or from "
                "another posture, or its statistics are wrong. Nothing has moved."
            )
    if profile.actions.mode == "joint_position":
        _require_training_targets_within_limits(profile, statistics, spec)


def _require_training_targets_within_limits(profile: Profile, statistics: Statistics, spec: RobotSpec) -> None:
    chain = spec.chain
    trained = training_range(statistics.get(ACTION_STATISTICS_KEY, {}), len(chain.joints))
    if not trained:
        return
    units_per_radian = np.degrees(1.0) if profile.angles == "degrees" else 1.0
    middle = np.mean(trained, axis=0) / units_per_radian * profile.actions.scale[1]
    is_outside = (middle < chain.lower - JOINT_LIMIT_TOLERANCE_RAD) | (middle > chain.upper + JOINT_LIMIT_TOLERANCE_RAD)
    if is_outside.any():
        joint = is_outside.argmax()
        target = middle[joint] * units_per_radian
        raise BadSetup(
            f"In training, joint {joint + 1} was sent to about {target:.3g} {profile.angles}, "
            f"where {spec.name}'s cannot go. The model is for another robot or other units."
        )
