"""What a model needs of the benchmark beyond its usual set-up: absolute actions, settling steps or a seed."""

from dataclasses import dataclass, field
from inspect import signature

from vla_core import plugins
from vla_core.graph import Parameter, PolicyRequest
from vla_core.status import Refused
from vla_core.suite import MAX_SEED
from vla_policy_node.profiles.profile import Profile

MAX_SETTLING_STEPS = 1000


@dataclass
class BenchmarkDemands:
    """The demands that can be met, and a departure for each that changes the protocol or is not met."""

    robot_options: dict[str, Parameter] = field(default_factory=dict)
    seed: int | None = None
    departures: tuple[str, ...] = ()


def benchmark_demands(profile: Profile, request: PolicyRequest) -> BenchmarkDemands:
    demands = BenchmarkDemands()
    if profile.actions.mode == "tool_pose" and _robot_default(request.robot, "absolute_actions") is not None:
        demands.robot_options["absolute_actions"] = True
    for name, value in profile.requests.items():
        if name == "env_seed" and (not request.seed_given or request.seed == value):
            demands.seed = _whole_number(name, value, MAX_SEED)  # a sweep lists a seed that is not the standard one
        elif name == "num_steps_wait" and (usual := _robot_default(request.robot, "settling_steps")) is not None:
            if value != usual:
                demands.robot_options["settling_steps"] = _whole_number(name, value, MAX_SETTLING_STEPS)
                demands.departures += (f"settling steps: {value} instead of {usual}, as the model asks.",)
        else:
            demands.departures += (f"the model asks for {name}={value}, which is not applied.",)
    return demands


def _robot_default(robot: str, option: str) -> object:
    """Of a keyword argument of the robot's class. None if it takes no such argument."""
    parameter = signature(plugins.load("robot", robot)).parameters.get(option)
    return parameter.default if parameter else None


def _whole_number(name: str, value: object, most: int) -> int:
    if type(value) is not int or not 0 <= value <= most:
        raise Refused(f"The model asks for {name}={value}, which must be a whole number from 0 to {most}.")
    return value
