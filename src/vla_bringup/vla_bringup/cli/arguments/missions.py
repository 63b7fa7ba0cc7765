"""The arguments of the commands that run one mission: `demo` and `mission`, and of `scene`."""

from pathlib import Path

from vla_bringup.cli.arguments import shared
from vla_bringup.cli.arguments.shared import Subcommands, add_command


def add_demo(commands: Subcommands) -> None:
    command = add_command(commands, "demo", "mission:demo")
    shared.add_seed_option(command)
    shared.add_run_folder_option(command)
    shared.add_watch_options(command, default_speed="1")


def add_mission(commands: Subcommands) -> None:
    command = add_command(commands, "mission", "mission:mission")
    command.add_argument("goal", metavar="GOAL", help='such as "put the pens away"')
    approval = command.add_mutually_exclusive_group()
    approval.add_argument(
        "--ask", dest="approval", action="store_const", const="ask", help="run no plan unapproved (default on hardware)"
    )
    approval.add_argument(
        "--yes",
        dest="approval",
        action="store_const",
        const="skip",
        help="run plans without asking (default in simulation)",
    )
    shared.add_scene_options(command, default_clock="lockstep")
    shared.add_graph_options(command)
    shared.add_watch_options(command, default_speed="1")
    shared.add_cell_option(command)


def add_scene(commands: Subcommands) -> None:
    command = add_command(commands, "scene", "scene:write_scene")
    command.add_argument("suite", metavar="SUITE", help="desk_generated or desk_generated_held_out")
    command.add_argument("--episode", type=int, default=0, help="index of the desk (default: 0)")
    shared.add_seed_option(command)
    command.add_argument("--out", required=True, metavar="FILE", type=Path, help="a new .yaml file")
