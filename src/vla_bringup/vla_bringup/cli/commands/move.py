"""`vla move`: moves the Piper to a named posture or a tool position, on a collision-free path."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from geometry_msgs.msg import Point
from std_srvs.srv import Trigger

from vla_bringup.cli.graph_settings import robot_settings
from vla_bringup.cli.stop_signals import catch_interrupts
from vla_bringup.graphs.hardware import HardwareSubgraph
from vla_bringup.graphs.network import network_environment
from vla_bringup.graphs.perception import PerceptionSubgraph
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.graphs.sim import arm_nodes
from vla_core.status import Code, Ended, Refused
from vla_interfaces.action import MoveTo
from vla_ros import convert
from vla_ros.clients import BlockingActionClient, BlockingServiceClient
from vla_ros.runtime.private_graph import PrivateGraph, private_graph
from vla_ros.runtime.supervisor import Graph

STOPPED_ARM_ADVICE = "With `vla move`, --resume calls `resume`, and `rest --power-off` calls `power_off`."


def move(arguments: Namespace) -> int:
    settings = robot_settings(arguments)
    goal = _parse_target(arguments.target)
    if arguments.power_off and goal != {"posture": "rest"}:
        raise Refused("--power-off goes with `rest`: anywhere else the arm would fall.")
    hardware = HardwareSubgraph.resolve(settings)
    assert hardware
    if not hardware.has_depth:
        print("No calibrated camera has depth, so the path keeps clear only of the table and the arm itself.")
    with arm_graph(settings, hardware, perceived=hardware.has_depth) as (graph, move_to):
        try:
            if arguments.resume:
                _call_trigger(graph, "resume")
            move_to(**goal)
        except Ended as ended:
            if ended.status.code is not Code.STOPPED:
                raise
            # A stopped arm may be folded already, or have sunk. The driver checks that before it powers off.
            if not (arguments.power_off and _try_power_off(graph)):
                raise Ended(f"{ended} {STOPPED_ARM_ADVICE}", Code.STOPPED) from None
            print(f"The arm's motors are off. It did not go to `rest`, because: {ended}")
            return 0
        if arguments.power_off:
            _call_trigger(graph, "power_off")
    print("The arm is at rest, with its motors off." if arguments.power_off else "The arm is there, and holds.")
    return 0


def _call_trigger(graph: PrivateGraph, service: str) -> None:
    reply = BlockingServiceClient(graph.node, Trigger, service, graph.supervisor.check)()
    if not reply.success:
        raise Ended(reply.message, Code.STOPPED)


def _try_power_off(graph: PrivateGraph) -> bool:
    try:
        _call_trigger(graph, "power_off")
    except Ended:
        return False
    return True


@contextmanager
def arm_graph(
    settings: RobotGraphSettings, hardware: HardwareSubgraph, perceived: bool
) -> Iterator[tuple[PrivateGraph, Callable[..., None]]]:
    """Starts the arm and its mover. Yields the graph, and a function that takes the fields of a `MoveTo` goal."""
    nodes = [*arm_nodes(hardware), hardware.mover(perceived)]
    if perceived:
        nodes.append(PerceptionSubgraph("vision", hardware.cell.places).node())
    interrupted = catch_interrupts()
    description = Graph(tuple(nodes), environment=network_environment(settings))
    with TemporaryDirectory() as logs, private_graph(description, Path(logs)) as graph:
        action = BlockingActionClient(graph.node, MoveTo, "move_to", graph.supervisor.check)

        def move_to(**goal: Any) -> None:
            convert.status_from(action(interrupted, **goal).status).check()

        yield graph, move_to


def _parse_target(words: list[str]) -> dict[str, object]:
    if len(words) == 1 and words[0].lower() in ("home", "rest"):
        return {"posture": words[0].lower()}
    try:
        x, y, z = map(float, " ".join(words).replace(",", " ").split())
    except ValueError:
        raise Refused(f"'{' '.join(words)}' is not home, rest, or three numbers in metres.") from None
    return {"position": Point(x=x, y=y, z=z)}
