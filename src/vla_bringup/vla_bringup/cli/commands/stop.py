"""`vla stop`: latches a running graph's stop, whatever the shell's RMW and DDS settings are."""

import os
from argparse import Namespace

from std_srvs.srv import Trigger

from vla_bringup.graphs.network import network_environment
from vla_bringup.graphs.settings import GraphSettings
from vla_core.status import Failed, Fault
from vla_ros.clients import BlockingServiceClient
from vla_ros.runtime.domain import user_domain
from vla_ros.runtime.private_graph import spinning_node
from vla_ros.runtime.supervisor import Graph

DISCOVERY_TIMEOUT_S = 10.0


def stop(arguments: Namespace) -> int:
    settings = GraphSettings.parse({"namespace": arguments.namespace})
    os.environ.update(network_environment(settings))
    with spinning_node("vla_stop", user_domain(), Graph((), settings.namespace).ros_arguments()) as node:
        client = BlockingServiceClient(node, Trigger, "stop")
        try:
            client.wait(timeout_s=DISCOVERY_TIMEOUT_S)
        except Fault:
            raise Failed(
                f"NOTHING WAS STOPPED: no graph serves {node.resolve_service_name('stop')} in ROS domain "
                f"{user_domain()}. Press Ctrl-C in the terminal of the command that moves the robot."
            ) from None
        reply = client()
    print(reply.message)
    return 0 if reply.success else 1
