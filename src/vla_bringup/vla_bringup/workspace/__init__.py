"""Workspace set-up. Standard library only: this runs before anything is installed."""

from vla_bringup.workspace.setup_plan import python_of, require
from vla_bringup.workspace.setup_steps import SetupFailed

__all__ = ["SetupFailed", "python_of", "require"]
