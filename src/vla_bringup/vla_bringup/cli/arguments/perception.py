"""The arguments of `perceive`."""

from pathlib import Path

from vla_bringup.cli.arguments import shared
from vla_bringup.cli.arguments.shared import Subcommands, add_command

DEFAULT_FOLDER = Path("runs/perceived")


def add_perceive(commands: Subcommands) -> None:
    command = add_command(commands, "perceive", "perceive:perceive")
    command.add_argument("colour", nargs="?", type=Path, metavar="COLOR", help="a PNG or JPEG; leave it out for live")
    command.add_argument("depth", nargs="?", type=Path, metavar="DEPTH", help="a 16-bit PNG in mm, aligned to COLOR")
    command.add_argument("--intrinsics", metavar="FX,FY,CX,CY", help="of COLOR, in pixels")
    command.add_argument(
        "--find", action="append", metavar="PHRASES", help='what to look for, such as "mug,red bowl" (default: nothing)'
    )
    command.add_argument(
        "--out",
        dest="results",
        type=Path,
        default=DEFAULT_FOLDER,
        metavar="DIR",
        help=f"for objects.json and objects.png (default: {DEFAULT_FOLDER})",
    )
    shared.add_perception_options(command)
    shared.add_robot_option(command)
    shared.add_cell_option(command)
    shared.add_layout_options(command)
    shared.add_seed_option(command)
    command.add_argument("--track", choices=["masks", "vision"], help="masks: with a simulator's own, and no model")
