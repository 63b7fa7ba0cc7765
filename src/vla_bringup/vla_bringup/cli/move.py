"""`vla move`."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from geometry_msgs.msg import Point
from std_srvs.srv import Trigger

from vla_bringup.cli.common import catch_interrupts, settings_of
from vla_bringup.graphs.hardware import Hardware
from vla_bringup.graphs.perception import Perception
from vla_bringup.graphs.settings import SimSettings
from vla_bringup.graphs.sim import arm_nodes, network_environment
from vla_core.status import Code, Ended, Refused
from vla_interfaces.action import MoveTo
from vla_ros import convert
from vla_ros.clients import BlockingActionClient, BlockingServiceClient
from vla_ros.runtime.private_graph import PrivateGraph, private_graph
from vla_ros.runtime.supervisor import Graph

SERVICES_AS_OPTIONS = "With `vla move`, --resume calls `resume`, and `rest --power-off` calls `power_off`."


def move(arguments: Namespace) -> int:
    settings, goal = settings_of(arguments), _goal(arguments.target)
    if arguments.power_off and goal != {"posture": "rest"}:
        raise Refused("--power-off goes with `rest`: anywhere else the arm would fall.")
    hardware = Hardware.resolve(settings)
    assert hardware
    if not hardware.sees_depth:
        print("No calibrated camera has depth, so the path keeps clear only of the table and the arm itself.")
    with moving(settings, hardware, hardware.sees_depth) as (graph, move_to):
        try:
            if arguments.resume:
                _call(graph, "resume")
            move_to(**goal)
        except Ended as ended:
            if ended.status.code is not Code.STOPPED:
                raise
            if not arguments.power_off:
                raise Ended(f"{ended} {SERVICES_AS_OPTIONS}", Code.STOPPED) from None
            try:  # an arm that cannot move may be folded already, or have sunk, which the driver checks
                _call(graph, "power_off")
            except Ended:
                raise Ended(f"{ended} {SERVICES_AS_OPTIONS}", Code.STOPPED) from None
            print(f"The arm's motors are off. It did not go to `rest`, because: {ended}")
            return 0
        if arguments.power_off:
            _call(graph, "power_off")
    print("The arm is at rest, with its motors off." if arguments.power_off else "The arm is there, and holds.")
    return 0


def _call(graph: PrivateGraph, service: str) -> None:
    reply = BlockingServiceClient(graph.node, Trigger, service, graph.supervisor.check)()
    if not reply.success:
        raise Ended(reply.message, Code.STOPPED)


@contextmanager
def moving(
    settings: SimSettings, hardware: Hardware, looks: bool
) -> Iterator[tuple[PrivateGraph, Callable[..., None]]]:
    """A graph of the arm and its mover, and a function that takes the fields of a `MoveTo` goal."""
    nodes = (*arm_nodes(hardware), hardware.mover(looks), *([Perception("vision").node()] if looks else []))
    interrupted, description = catch_interrupts(), Graph(nodes, environment=network_environment(settings))
    with TemporaryDirectory() as logs, private_graph(description, Path(logs)) as graph:
        action = BlockingActionClient(graph.node, MoveTo, "move_to", graph.supervisor.check)
        yield graph, lambda **goal: convert.status_from(action(interrupted, **goal).status).check()


def _goal(words: list[str]) -> dict[str, object]:
    if len(words) == 1 and words[0].lower() in ("home", "rest"):
        return {"posture": words[0].lower()}
    try:
        x, y, z = map(float, " ".join(words).replace(",", " ").split())
    except ValueError:
        raise Refused(f"'{' '.join(words)}' is not home, rest, or three numbers in metres.") from None
    return {"position": Point(x=x, y=y, z=z)}
