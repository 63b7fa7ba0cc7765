"""`vla doctor`."""

import os
from argparse import Namespace

from piper_driver.cell import Cell
from vla_bringup import workspace
from vla_bringup.settings import SimSettings
from vla_bringup.sim import network_environment


def doctor(arguments: Namespace) -> int:
    cell = Cell.read(arguments.cell or "")
    workspace.require("piper")
    os.environ.update(network_environment(SimSettings.parse({})))
    from piper_driver.preflight import findings  # it needs that part

    problems = 0
    for fine, sentence in findings(cell, int(os.environ.get("ROS_DOMAIN_ID") or 0)):
        print("ok      " if fine else "PROBLEM ", sentence, flush=True)
        problems += not fine
    return 2 if problems else 0
