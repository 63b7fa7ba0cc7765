"""LIBERO's command-line options, suites and versioned dependencies."""

from sim_bridges.simulator_info import SimulatorInfo, SimulatorOption

BASE_SUITES = ("libero_spatial", "libero_object", "libero_goal", "libero_10")  # that LIBERO-PRO and LIBERO-Plus vary
PRO_SUITES = {f"{base}_{kind}": base for base in BASE_SUITES for kind in ("swap", "task", "lan", "object")}
PLUS_SUITE = "libero_plus"

LIBERO_SIMULATOR = SimulatorInfo(
    default_suites={"libero": "libero_object"},
    options=(
        SimulatorOption(
            "render",
            choices=("exact", "fast"),
            help="fast changes LIBERO's pixels (default: exact)",
            applies_to="LIBERO's renderer",
            departure="fast rendering, whose pixels differ from LIBERO's.",
        ),
        SimulatorOption(
            "allow_drift",
            help="run a LIBERO that differs from the reference",
            applies_to="LIBERO, which has a drift check",
            departure="the drift check was off.",
        ),
    ),
    versioned_packages=("mujoco", "numpy", "robosuite", "hf-libero"),
    workspace_part="libero",
    suite_parts={PLUS_SUITE: "libero_plus"} | dict.fromkeys(PRO_SUITES, "libero_pro"),
)
