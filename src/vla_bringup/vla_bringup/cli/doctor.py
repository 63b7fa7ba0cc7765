"""`vla doctor`."""

import os
from argparse import Namespace
from collections.abc import Iterator
from itertools import chain

from piper_driver.cell import Cell
from sim_bridges.simpler import installation_check
from sim_bridges.simpler.tasks import POINTING, PYTHONS
from vla_bringup import workspace
from vla_bringup.graphs.settings import SimSettings
from vla_bringup.graphs.sim import network_environment
from vla_bringup.options import OptionCondition, given_options, refuse_unused
from vla_ros.runtime.domain import user_domain


def doctor(arguments: Namespace) -> int:
    refuse_unused(given_options(arguments), "SimplerEnv", {OptionCondition.PIPER: arguments.part != "simpler"})
    cell, checks = Cell.read(arguments.cell or ""), []
    if arguments.part == "simpler" or (not arguments.part and os.environ.get(PYTHONS["simpler"])):
        checks.append(installation_check.findings())
    elif not arguments.part:  # it is no problem for one who has come for the arm
        print("absent  ", POINTING)
    if arguments.part != "simpler":
        checks.append(_piper(cell))
    problems = 0
    for fine, sentence in chain(*checks):
        print("ok      " if fine else "PROBLEM ", sentence, flush=True)
        problems += not fine
    return 2 if problems else 0


def _piper(cell: Cell) -> Iterator[tuple[bool, str]]:
    domain = user_domain()
    workspace.require("piper")
    os.environ.update(network_environment(SimSettings.parse({})))
    from piper_driver.preflight import findings  # it needs that part

    yield from findings(cell, domain)
