"""`vla doctor`: preflight checks of SimplerEnv, and of the Piper and its cameras. Nothing moves."""

import os
from argparse import Namespace
from collections.abc import Iterator
from itertools import chain

from piper_driver.cell import CellConfig
from sim_bridges.simpler import installation_check
from sim_bridges.simpler.tasks import ENGINE_PYTHON_VARIABLES, SIMPLER_INSTALL_ADVICE
from vla_bringup import workspace
from vla_bringup.graphs.network import network_environment
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.options import OptionCondition, given_options, refuse_unused
from vla_ros.runtime.domain import user_domain


def doctor(arguments: Namespace) -> int:
    refuse_unused(given_options(arguments), "SimplerEnv", {OptionCondition.PIPER: arguments.part != "simpler"})
    cell = CellConfig.read(arguments.cell or "")
    checks = []
    if arguments.part == "simpler" or (not arguments.part and os.environ.get(ENGINE_PYTHON_VARIABLES["simpler"])):
        checks.append(installation_check.check_installation())
    elif not arguments.part:  # not counted as a problem, since the user may need only the arm
        print("absent  ", SIMPLER_INSTALL_ADVICE)
    if arguments.part != "simpler":
        checks.append(_check_piper(cell))
    all_passed = True
    for passed, message in chain(*checks):
        print("ok      " if passed else "PROBLEM ", message, flush=True)
        all_passed = all_passed and passed
    return 0 if all_passed else 2


def _check_piper(cell: CellConfig) -> Iterator[tuple[bool, str]]:
    domain = user_domain()
    workspace.require("piper")
    os.environ.update(network_environment(RobotGraphSettings.parse({})))
    from piper_driver.preflight import run_preflight  # imports packages of that part

    yield from run_preflight(cell, domain)
