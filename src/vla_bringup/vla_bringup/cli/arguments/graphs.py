"""The arguments of the commands that keep a graph running: `mcp`, `console` and `up`."""

from argparse import ArgumentParser
from pathlib import Path

from vla_bringup.cli.arguments import shared
from vla_bringup.cli.arguments.shared import Subcommands, add_command


def add_mcp(commands: Subcommands) -> None:
    command = add_command(commands, "mcp", "mcp:mcp")
    command.add_argument("server", choices=["planner", "arm", "agent"])
    _add_attach_option(command)
    command.add_argument(
        "--ask",
        dest="approval",
        action="store_const",
        const="ask",
        help="for agent: run no program until a person approves it in the console (default on hardware)",
    )
    shared.add_console_port_option(command)
    command.add_argument(
        "--debug", action="store_true", help="accepted for VLAPilot's clients; replies are always logged"
    )
    shared.add_scene_options(command, default_clock="realtime")
    shared.add_graph_options(command)
    shared.add_cell_option(command)


def add_console(commands: Subcommands) -> None:
    command = add_command(commands, "console", "console:console")
    command.add_argument("--runs", type=Path, metavar="DIR", help="the folder of runs to browse (default: runs)")
    _add_attach_option(command)
    shared.add_scene_options(command, default_clock="realtime")
    shared.add_graph_options(command)
    shared.add_console_port_option(command)
    shared.add_cell_option(command)


def add_up(commands: Subcommands) -> None:
    command = add_command(commands, "up", "up:up")
    command.add_argument("graph", choices=["sim", "hardware", "eqa"])
    command.add_argument("settings", nargs="*", metavar="name:=value", help="see docs/graph.md")


def _add_attach_option(command: ArgumentParser) -> None:
    command.add_argument(
        "--attach",
        nargs="?",
        const="",
        metavar="NAMESPACE",
        help="use the graph running in ROS_DOMAIN_ID, not a new one",
    )


def add_stop(commands: Subcommands) -> None:
    command = add_command(commands, "stop", "stop:stop")
    command.add_argument("--namespace", help="of the graph, if it has one")
