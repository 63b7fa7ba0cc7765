"""`--attach`: joining a graph that is already running, in place of starting one."""

import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from rclpy.node import Node

from vla_bringup.cli.graph_settings import robot_settings
from vla_bringup.options import OptionCondition, given_options, refuse_unused
from vla_bringup.share import config_path
from vla_ros.runtime.domain import user_domain
from vla_ros.runtime.network import loopback_environment
from vla_ros.runtime.private_graph import spinning_node
from vla_ros.runtime.supervisor import Graph


@contextmanager
def attached_node(arguments: Namespace, name: str) -> Iterator[Node]:
    """A spinning node in the user's domain, and in the namespace that `--attach` names."""
    settings = robot_settings(arguments, namespace=arguments.attach)
    refuse_unused(
        given_options(arguments), "a running graph, which has its own settings", {OptionCondition.OWN_GRAPH: False}
    )
    os.environ.update(loopback_environment(config_path("dds", "loopback.xml")))
    with spinning_node(name, user_domain(), Graph((), settings.namespace).ros_arguments()) as node:
        yield node
