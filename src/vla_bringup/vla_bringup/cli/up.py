"""`vla up`: the graph that `ros2 launch` starts, where there is no `ros2`."""

from argparse import Namespace

from vla_bringup.cli.common import catch_interrupts
from vla_bringup.graphs.live import live
from vla_core.status import Refused
from vla_ros.runtime.domain import user_domain
from vla_ros.runtime.supervisor import Supervisor


def up(arguments: Namespace) -> int:
    for setting in arguments.settings:
        if ":=" not in setting:
            raise Refused(f"'{setting}' is not a setting. Write name:=value, such as seed:=3.")
    started = live(arguments.graph, dict(setting.split(":=", 1) for setting in arguments.settings))
    if started.rviz:
        raise Refused(f"RViz comes with ROS 2. Use `ros2 launch vla_bringup {arguments.graph}.launch.py rviz:=true`.")
    graph, interrupted = started.graph, catch_interrupts()
    print(f"Starting {started.title} in ROS domain {user_domain()}. Ctrl-C stops it.")
    print(*started.notes, sep="\n", flush=True)
    with Supervisor(graph) as supervisor:
        while not interrupted.wait(0.1):
            supervisor.check()
    return 0
