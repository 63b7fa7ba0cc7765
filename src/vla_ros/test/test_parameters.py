"""Nested values as typed parameters, through rcl's own parser of command lines and params files."""

import random
from contextlib import contextmanager

import pytest
from rclpy.context import Context
from rclpy.node import Node

from vla_core.status import BadSetup
from vla_ros.runtime.network import private_domain
from vla_ros.runtime.node_process import parameter
from vla_ros.runtime.parameters import parameter_arguments, parameter_group

KEYS = ["rate", "joint_speed", "observation.images.main", "0", "a__b", "item_0", "hex_", "größe", "my mug", "_x", "x_"]
LEAVES = [True, 0, -7, 2.0, 1e-9, "", "1", "1e5", "yes", 'say "a: b", #c', "ü\n", None, [], {}, [1, 2], ["1", "on"]]


@pytest.fixture(scope="module")
def node_with():
    with private_domain() as domain:
        context = Context()
        context.init(domain_id=domain)

        @contextmanager
        def make(*arguments):
            node = Node("piper", context=context, cli_args=["--ros-args", *arguments], start_parameter_services=False)
            yield node
            node.destroy_node()

        yield make
        context.shutdown()


def nested(draw, depth=0):
    kind = draw.randrange(3) if depth < 3 else 0
    if kind == 0:
        return draw.choice(LEAVES)
    items = [nested(draw, depth + 1) for _ in range(draw.choice([1, 2, 3, 11] if depth == 2 else [1, 2, 3]))]
    return items if kind == 1 else dict(zip(draw.sample(KEYS, len(items)), items, strict=True))


def test_any_nested_value_arrives_as_it_was_sent(node_with):
    draw = random.Random(0)
    values = {f"value{number}": nested(draw) for number in range(40)}
    with node_with(*parameter_arguments(values)) as node:
        for name, value in values.items():
            assert repr(parameter_group(node, name, {}, "Some value.")) == repr(value)


@pytest.mark.parametrize("section", ["/**", "piper", "/piper"])
def test_a_params_file_replaces_only_what_it_names(node_with, tmp_path, section):
    (tmp_path / "lab.yaml").write_text(f"{section}:\n  ros__parameters:\n    timeout: 3\n    limits: {{table: -0.01}}")
    ours = parameter_arguments({"timeout": 60.0, "limits": {"table": 0.0, "speed": 0.5}})
    with node_with(*ours, "--params-file", str(tmp_path / "lab.yaml")) as node:
        limits = parameter_group(node, "limits", {"table": 0.0, "speed": 1.2, "jerk": 80.0}, "The limits.")
        assert limits == {"table": -0.01, "speed": 0.5, "jerk": 80.0}
        assert repr(parameter(node, "timeout", 90.0, "Seconds.")) == "3.0"
        assert node.get_parameter("limits.jerk").value == 80.0 and node.describe_parameter("limits.jerk").read_only


def test_a_value_of_the_wrong_type_is_refused_by_name(node_with):
    with node_with("-p", "approval:=ask", "-p", "cell:=a.yaml", "-p", "cell.table:=0.0") as node:
        with pytest.raises(BadSetup, match=r"approval of piper takes .* bool, not 'ask'"):
            parameter(node, "approval", True, "Whether to ask.")
        with pytest.raises(BadSetup, match="both as a whole and in parts"):
            parameter_group(node, "cell", {}, "The cell.")
