"""A user's own MCP server as the robot: it observes, runs the skills and, by default, verifies them."""

import os

COMMAND = "VLA_BACKEND_COMMAND"  # a variable with a JSON list; not a parameter, because an argument may be a key
SUITE = "mcp_backend"


def search_path() -> str:
    """The user's own PATH, from before `vla` put the workspace in front of it."""
    return os.environ.get("VLA_USER_PATH") or os.environ.get("PATH", os.defpath)
