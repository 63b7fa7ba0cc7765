"""Private graphs: a graph that only this process sees, with a node of our own inside it."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from vla_ros.runtime.network import private_domain
from vla_ros.runtime.supervisor import Graph, Supervisor


@dataclass(frozen=True)
class PrivateGraph:
    """A running graph in a ROS domain and a namespace of its own."""

    node: Node  # already spinning
    supervisor: Supervisor


@contextmanager
def private_graph(graph: Graph, logs: Path | None = None) -> Iterator[PrivateGraph]:
    with ExitStack() as stack:
        domain = stack.enter_context(private_domain())
        # The namespace keeps topics apart even from a graph that is later started in the same domain.
        environment = {**graph.environment, "ROS_DOMAIN_ID": str(domain)}
        os.environ.update(graph.environment)
        graph = replace(graph, namespace=f"run_{uuid4().hex[:8]}", environment=environment)
        supervisor = stack.enter_context(Supervisor(graph, logs))
        yield PrivateGraph(stack.enter_context(spinning_node("client", domain, graph.ros_arguments())), supervisor)


@contextmanager
def spinning_node(name: str, domain: int, ros_arguments: list[str]) -> Iterator[Node]:
    context = Context()
    context.init([*ros_arguments, "--disable-external-lib-logs"], domain_id=domain)
    node = Node(name, context=context, enable_rosout=False, start_parameter_services=False)
    executor = SingleThreadedExecutor(context=context)
    stopping = threading.Event()
    executor.add_node(node)

    def spin() -> None:
        while not stopping.is_set():
            executor.spin_once()

    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    try:
        yield node
    finally:
        stopping.set()
        executor.create_task(lambda: None)
        thread.join()
        executor.shutdown()
        for waitable in list(node.waitables):  # action clients, which would keep the participant alive
            waitable.destroy()
        node.destroy_node()
        context.shutdown()
        context.destroy()
