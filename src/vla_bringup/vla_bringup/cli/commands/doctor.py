"""`vla doctor`: preflight checks of SimplerEnv, and of the Piper and its cameras. Nothing moves."""

import os
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from piper_driver.cell import CanBusConfig
from sim_bridges.simpler import installation_check
from sim_bridges.simpler.tasks import ENGINE_PYTHON_VARIABLES, SIMPLER_INSTALL_ADVICE
from vla_bringup.cli.graph_settings import robot_settings
from vla_bringup.graphs.hardware import EMULATED_PIPER, REAL_PIPER, HardwareSubgraph
from vla_bringup.graphs.network import network_environment
from vla_bringup.options import OptionCondition, given_options, refuse_unused
from vla_ros.runtime.private_graph import private_graph
from vla_ros.runtime.supervisor import Graph

Findings = Iterator[tuple[bool | None, str]]
VERDICTS = {True: "ok      ", False: "PROBLEM ", None: "unsure  "}


def doctor(arguments: Namespace) -> int:
    given = given_options(arguments)
    checks_piper = arguments.part != "simpler"
    refuse_unused(given, "SimplerEnv", {OptionCondition.PIPER: checks_piper, OptionCondition.PREFLIGHT: checks_piper})
    refuse_unused(given, "the real arm", {OptionCondition.EMULATOR: arguments.robot == EMULATED_PIPER})
    checks: list[Findings] = []
    if arguments.part == "simpler" or (not arguments.part and os.environ.get(ENGINE_PYTHON_VARIABLES["simpler"])):
        checks.append(installation_check.check_installation())
    elif not arguments.part:  # not counted as a problem, since the user may need only the arm
        print("absent  ", SIMPLER_INSTALL_ADVICE)
    if checks_piper:
        checks.append(_check_piper(arguments))
    has_problem = False
    for passed, message in chain(*checks):
        print(VERDICTS[passed], message, flush=True)
        has_problem = has_problem or passed is False
    return 2 if has_problem else 0


def _check_piper(arguments: Namespace) -> Findings:
    settings = robot_settings(arguments, robot=REAL_PIPER, clock="realtime")
    hardware = HardwareSubgraph.resolve(settings)
    assert hardware
    environment = network_environment(settings)
    if not hardware.is_real:
        yield from _check_emulator(
            replace(hardware, faults=tuple(arguments.inject or ())), environment, arguments.pictures
        )
        return
    from piper_driver.cameras.rig import CellRig  # these import packages of the Piper's part
    from piper_driver.preflight import run_preflight

    os.environ.update(environment)
    yield from run_preflight(hardware.cell, partial(CellRig, domain=hardware.domain), arguments.pictures)


def _check_emulator(hardware: HardwareSubgraph, environment: dict[str, str], pictures: Path) -> Findings:
    """The same checks, of an emulated arm that holds at home."""
    from piper_driver.emulator.cameras import EmulatedRig, desk_cameras
    from piper_driver.emulator.conditions import require_known
    from piper_driver.emulator.motors import BUILT_IN_SUITE
    from piper_driver.preflight import run_preflight

    for fault in hardware.faults:
        require_known(fault)
    (emulator, *_), options = hardware.nodes()
    bus = CanBusConfig(**options["cell"]["can"])
    cell = hardware.cell.model_copy(update={"can": bus, "cameras": hardware.cell.cameras or desk_cameras()})
    graph = Graph((emulator.configured(at_home=True),), environment=environment)
    with TemporaryDirectory() as logs, private_graph(graph, Path(logs)):
        yield from run_preflight(cell, partial(EmulatedRig, bus.channel, BUILT_IN_SUITE), pictures)
