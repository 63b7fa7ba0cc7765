"""An MCP back end: an outside program that takes the place of both the robot and the policy."""

import shutil

from vla_bringup.config_file import ConfigFile
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_core.graph import NodeSpec, Policy
from vla_core.status import Refused
from vla_core.suite import Suite
from vla_planner.mcp import backend as mcp_backend

BACKEND_NODE = NodeSpec("vla_planner", "mcp_backend", "vla_planner.mcp.backend.node")
BACKEND_POLICY = Policy(BACKEND_NODE, track="vision", author="the MCP back end")
BACKEND_SUITE = Suite(mcp_backend.SUITE, robot="mcp", instructions=("",), max_steps=0, episodes=1, seed=0)


def select_backend_command(settings: RobotGraphSettings, config_file: ConfigFile) -> list[str]:
    """The config file's back end. Empty if it has none, or if the settings name a robot or a suite."""
    if settings.robot or settings.suite:
        return []
    command = config_file.backend_command
    if command and not shutil.which(command[0], path=mcp_backend.search_path()):
        raise Refused(
            f"{config_file.file} names the MCP back end '{command[0]}', and there is no such program. "
            "Install it, or add --robot desk to use the simulator."
        )
    return command
