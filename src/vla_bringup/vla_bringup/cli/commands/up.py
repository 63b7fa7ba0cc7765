"""`vla up`: starts the same graph as `ros2 launch`, without needing `ros2`."""

from argparse import Namespace

from vla_bringup.cli.stop_signals import SIGNAL_POLL_S, catch_interrupts
from vla_bringup.graphs.live import resolve_live_graph
from vla_core.status import Refused
from vla_ros.runtime.domain import user_domain
from vla_ros.runtime.supervisor import Supervisor


def up(arguments: Namespace) -> int:
    for setting in arguments.settings:
        if ":=" not in setting:
            raise Refused(f"'{setting}' is not a setting. Write name:=value, such as seed:=3.")
    live_graph = resolve_live_graph(arguments.graph, dict(setting.split(":=", 1) for setting in arguments.settings))
    if live_graph.rviz:
        raise Refused(f"RViz comes with ROS 2. Use `ros2 launch vla_bringup {arguments.graph}.launch.py rviz:=true`.")
    interrupted = catch_interrupts()
    print(f"Starting {live_graph.title} in ROS domain {user_domain()}. Ctrl-C stops it.")
    print(*live_graph.notes, sep="\n", flush=True)
    with Supervisor(live_graph.graph) as supervisor:
        while not interrupted.wait(SIGNAL_POLL_S):
            supervisor.check()
    return 0
