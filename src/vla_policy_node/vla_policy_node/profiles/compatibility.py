"""Whether a profile, a model and a robot fit together. What does not is refused before anything moves."""

import numpy as np

from vla_core.spec import RobotSpec
from vla_core.status import BadSetup
from vla_policy_node.backends.model import ACTION, Inputs, ModelInfo, Statistics
from vla_policy_node.profiles.profile import Profile
from vla_policy_node.profiles.statistics import strays, usual_range
from vla_policy_node.stages.outputs import row_size, stride

FAR = 1.0  # widths of the training range; a start that is further outside it is a mistake, not a hard case


def completed(profile: Profile, facts: ModelInfo) -> Profile:
    """With what it leaves to the checkpoint filled in."""
    given = profile.array_keys
    missing = [key for key in facts.shapes if key not in (*given, *facts.optional)]
    if facts.shapes and (missing or set(given) - set(facts.shapes)):
        raise BadSetup(f"The model takes {', '.join(facts.shapes)}, but the profile sends {', '.join(given)}.")
    for name, camera in profile.cameras.items():
        if shape := facts.shapes.get(camera.key):
            if camera.size not in (None, size := (shape[1], shape[0])):
                raise BadSetup(f"The model takes '{camera.key}' at {size}, but the profile's size is {camera.size}.")
            profile = profile.seeing([name], size=size)
    if facts.shapes and profile.history not in (None, facts.history):
        raise BadSetup(f"The model takes {facts.history} observations, but the profile's history is {profile.history}.")
    return profile.but(history=profile.history or facts.history).acting(
        replan=profile.actions.replan or facts.replan or None
    )


def require_robot(profile: Profile, facts: ModelInfo, spec: RobotSpec) -> None:
    cameras, space, mode = [camera.name for camera in spec.cameras], spec.action_space, profile.actions.mode
    if absent := [name for name in profile.cameras if name not in cameras]:
        raise BadSetup(f"The policy needs a camera '{absent[0]}'. {spec.name} has: {', '.join(cameras) or 'none'}.")
    if space.mode == "tool_delta":
        if mode not in ("robot", "tool_delta") or profile.actions.delta_from != "previous":
            raise BadSetup(f"{spec.name} takes deltas of its tool, step by step, which {mode} actions cannot give.")
        if stride(profile, spec) != 1:
            raise BadSetup(f"{spec.name} takes {space.rate_hz:g} deltas a second, not {profile.actions.rate:g}.")
    if profile.actions.gripper.relative and not space.gripper_step:
        raise BadSetup(f"The model asks for changes of the gripper, and {spec.name}'s takes only positions.")
    if facts.action_size not in (0, size := row_size(profile, spec)):
        raise BadSetup(
            f"The model emits {facts.action_size} values a step, and {spec.name} needs {size} from it. "
            "It was trained for another robot."
        )


def require_familiar(
    profile: Profile, facts: ModelInfo, statistics: Statistics, spec: RobotSpec, inputs: Inputs
) -> None:
    """`inputs` are a skill's first, before normalisation."""
    for key in (each.key for each in profile.state):
        state = np.atleast_2d(inputs[key])[-1]
        if facts.shapes and facts.shapes[key] != [len(state)]:
            raise BadSetup(
                f"The model takes {facts.shapes[key][0]} values as '{key}', and {spec.name} gives {len(state)}. "
                "It was trained for another robot, or the profile's `parts` are wrong."
            )
        for stray in strays(statistics.get(key, {}), state, FAR):
            raise BadSetup(
                f"In '{key}', {stray}. The model was trained on another robot, in other units or from another "
                "posture, or its statistics are wrong. Nothing has moved."
            )
    chain, unit = spec.chain, np.degrees(1.0) if profile.angles == "degrees" else 1.0
    usual = usual_range(statistics.get(ACTION, {}), len(chain.joints))
    if usual and profile.actions.mode == "joint_position":
        middle = np.mean(usual, axis=0) / unit * profile.actions.scale[1]
        for joint in np.flatnonzero((middle < chain.lower - 0.1) | (middle > chain.upper + 0.1)):
            raise BadSetup(
                f"In training, joint {joint + 1} was sent to about {middle[joint] * unit:.3g} {profile.angles}, "
                f"where {spec.name}'s cannot go. The model is for another robot or other units."
            )
