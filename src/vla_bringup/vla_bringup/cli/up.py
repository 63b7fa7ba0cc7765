"""`vla up`: the graph that `ros2 launch` starts, where there is no `ros2`."""

import os
from argparse import Namespace

from vla_bringup.cli.common import catch_interrupts, resolve
from vla_bringup.hardware import REAL
from vla_bringup.settings import SimSettings
from vla_core.status import Refused
from vla_ros.supervisor import Supervisor


def up(arguments: Namespace) -> int:
    for setting in arguments.settings:
        if ":=" not in setting:
            raise Refused(f"'{setting}' is not a setting. Write name:=value, such as seed:=3.")
    defaults = {"robot": REAL} if arguments.graph == "hardware" else {}
    sim = resolve(SimSettings.parse(defaults | dict(setting.split(":=", 1) for setting in arguments.settings)))
    sim.require_kind(arguments.graph)
    if sim.settings.rviz:
        raise Refused(f"RViz comes with ROS 2. Use `ros2 launch vla_bringup {arguments.graph}.launch.py rviz:=true`.")
    robot = sim.settings.robot or sim.suite.robot
    graph, interrupted = sim.live_graph(), catch_interrupts()
    print(f"Starting {robot} in ROS domain {os.environ.get('ROS_DOMAIN_ID') or 0}. Ctrl-C stops it.")
    if sim.settings.record:
        print(f"Missions are recorded in {sim.run.path}; `vla score` on it writes the report.", flush=True)
    with Supervisor(graph) as supervisor:
        while not interrupted.wait(0.1):
            supervisor.check()
    return 0
