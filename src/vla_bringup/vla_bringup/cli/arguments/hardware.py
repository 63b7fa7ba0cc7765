"""The arguments of the commands for the real arm: `move`, `calibrate` and `doctor`."""

from argparse import ArgumentParser
from pathlib import Path

from vla_bringup.cli.arguments.shared import Subcommands, add_cell_option, add_command

PIPER_CHOICES = ["piper", "piper_emulated"]
DEFAULT_PICTURES_FOLDER = Path("runs/doctor")


def add_move(commands: Subcommands) -> None:
    command = add_command(commands, "move", "move:move")
    command.add_argument("target", nargs="+", metavar="TARGET", help="home, rest, or the tool's x y z in metres")
    command.add_argument("--power-off", action="store_true", help="with rest: then switch the motors off")
    command.add_argument("--resume", action="store_true", help="first clear the arm's errors, such as a collision")
    command.add_argument("--robot", required=True, choices=PIPER_CHOICES)
    _add_motion_planner_option(command)
    add_cell_option(command)


def add_calibrate(commands: Subcommands) -> None:
    command = add_command(commands, "calibrate", "calibrate:calibrate")
    command.add_argument("--board", type=Path, metavar="PDF", help="only write the board to print")
    command.add_argument("--out", dest="result", type=Path, metavar="FILE", help="for the cell with its poses")
    command.add_argument("--robot", choices=PIPER_CHOICES, help="(default: piper)")
    _add_motion_planner_option(command)
    add_cell_option(command)


def add_doctor(commands: Subcommands) -> None:
    command = add_command(commands, "doctor", "doctor:doctor")
    command.add_argument("part", nargs="?", choices=["piper", "simpler"], help="only this (default: both)")
    command.add_argument("--robot", choices=PIPER_CHOICES, help="(default: piper)")
    command.add_argument(
        "--pictures",
        type=Path,
        default=DEFAULT_PICTURES_FOLDER,
        metavar="DIR",
        help=f"for each camera's picture and depth (default: {DEFAULT_PICTURES_FOLDER})",
    )
    command.add_argument("--inject", action="append", metavar="FAULT", help="give the emulator this fault")
    add_cell_option(command)


def _add_motion_planner_option(command: ArgumentParser) -> None:
    command.add_argument("--motion-planner", help="ompl or moveit (default: ompl)")
