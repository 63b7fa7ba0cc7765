"""VSArena's default suite and versioned dependencies."""

from sim_bridges.simulator_info import SimulatorInfo

VSARENA_SIMULATOR = SimulatorInfo(default_suites={"vsarena": "vsarena"}, versioned_packages=("mujoco",))
