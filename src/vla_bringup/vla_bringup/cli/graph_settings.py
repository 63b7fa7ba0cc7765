"""Graph settings from a parsed command line, for the commands that start a graph."""

import sys
from argparse import Namespace
from typing import Any, TypeVar

from vla_bringup.graphs.hardware import PIPER_ROBOTS
from vla_bringup.graphs.settings import GraphSettings, RobotGraphSettings
from vla_bringup.graphs.sim import RobotGraphBuilder

SettingsT = TypeVar("SettingsT", bound=GraphSettings)


def parse_settings(settings_class: type[SettingsT], arguments: Namespace, **defaults: Any) -> SettingsT:
    """`defaults` are the command's own, for the settings that were not given."""
    fields = settings_class.model_fields
    given = {name: value for name, value in vars(arguments).items() if name in fields and value is not None}
    return settings_class.parse(given, **defaults)


def robot_settings(arguments: Namespace, **defaults: Any) -> RobotGraphSettings:
    if getattr(arguments, "robot", None) in PIPER_ROBOTS:
        defaults["clock"] = "realtime"
    return parse_settings(RobotGraphSettings, arguments, **defaults)


def resolve_and_warn(settings: RobotGraphSettings, missions: bool | None = True) -> RobotGraphBuilder:
    """`RobotGraphBuilder.resolve`, with its notes printed."""
    builder = RobotGraphBuilder.resolve(settings, missions)
    for note in builder.notes:
        print(note, file=sys.stderr)
    return builder


def describe_robot(builder: RobotGraphBuilder) -> str:
    if builder.backend_command:
        return f"the MCP back end {builder.backend_command[0]}"
    if builder.hardware:
        return "the real Piper" if builder.hardware.is_real else "an emulated Piper"
    return f"a simulated {builder.robot_name}"
