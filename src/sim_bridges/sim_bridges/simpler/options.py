"""The command-line options and default suites of SimplerEnv and ManiSkill 3."""

from sim_bridges.simulator_info import SimulatorInfo, SimulatorOption

SIMPLER_SIMULATOR = SimulatorInfo(
    default_suites={
        "widowx": "widowx_stack_cube",
        "google_robot": "google_robot_pick_coke_can",
        "maniskill": "maniskill_stack_cube",
    },
    options=(
        SimulatorOption(
            "stand_in",
            help="in SimplerEnv, a plain box for a table whose mesh is missing",
            applies_to="SimplerEnv's tables",
            departure=(
                "a plain box stood in for any table whose mesh is missing, so this is NOT COMPARABLE with papers."
            ),
        ),
    ),
)
