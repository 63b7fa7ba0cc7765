"""The registry of the built-in simulators. Importing it loads none of them."""

from sim_bridges.desk.options import DESK_SIMULATOR
from sim_bridges.libero.options import LIBERO_SIMULATOR
from sim_bridges.simpler.options import SIMPLER_SIMULATOR
from sim_bridges.simulator_info import SimulatorInfo
from sim_bridges.vsarena.options import VSARENA_SIMULATOR

SIMULATORS = {  # by package
    "sim_bridges.libero": LIBERO_SIMULATOR,
    "sim_bridges.simpler": SIMPLER_SIMULATOR,
    "sim_bridges.desk": DESK_SIMULATOR,
    "sim_bridges.vsarena": VSARENA_SIMULATOR,
}
SIMULATOR_OPTIONS = {option.name: option for simulator in SIMULATORS.values() for option in simulator.options}


def simulator_of_robot(robot: str) -> SimulatorInfo:
    """A robot from an outside package declares nothing, and its default suite has its own name."""
    for simulator in SIMULATORS.values():
        if robot in simulator.default_suites:
            return simulator
    return SimulatorInfo(default_suites={robot: robot})


def simulator_of_module(module: str) -> SimulatorInfo | None:
    package = module.rpartition(".")[0]
    return SIMULATORS.get(package)
