"""How a command that serves a client gets its graph: it starts one of its own, or joins one that is running."""

import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from rclpy.node import Node

from vla_bringup.cli.common import settings_of
from vla_bringup.graphs.sim import Sim
from vla_bringup.options import OptionCondition, given_options, refuse_unused
from vla_bringup.share import config
from vla_ros.runtime.domain import user_domain
from vla_ros.runtime.network import loopback_environment
from vla_ros.runtime.private_graph import spinning_node
from vla_ros.runtime.supervisor import Graph


def robot_of(sim: Sim) -> str:
    if sim.backend:
        return f"the MCP back end {sim.backend[0]}"
    if sim.hardware:
        return "the real Piper" if sim.real else "an emulated Piper"
    return f"a simulated {sim.settings.robot or sim.suite.robot}"


@contextmanager
def attached(arguments: Namespace, name: str) -> Iterator[Node]:
    """A spinning node in the user's domain, and in the namespace that `--attach` names."""
    settings = settings_of(arguments, namespace=arguments.attach)
    refuse_unused(
        given_options(arguments), "a running graph, which has its own settings", {OptionCondition.OWN_GRAPH: False}
    )
    os.environ.update(loopback_environment(config("dds", "loopback.xml")))
    with spinning_node(name, user_domain(), Graph((), settings.namespace).ros_arguments()) as node:
        yield node
