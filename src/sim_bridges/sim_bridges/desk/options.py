"""The desk simulator's command-line options, default suite and versioned dependencies."""

from sim_bridges.simulator_info import SimulatorInfo, SimulatorOption

DESK_SIMULATOR = SimulatorInfo(
    default_suites={"desk": "desk_cleanup"},
    options=(
        SimulatorOption(
            "faults",
            help="one slip, stall, moved or put-back object in each desk episode",
            applies_to="a suite that can set faults off, such as desk_cleanup",
            departure="one fault was set off in each episode.",
        ),
    ),
    versioned_packages=("mujoco", "numpy"),
)
