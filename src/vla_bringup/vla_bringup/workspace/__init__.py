"""Sets the workspace up. Standard library only: this runs before anything is installed."""

from vla_bringup.workspace.parts import python_of, require
from vla_bringup.workspace.steps import SetupFailed

__all__ = ["SetupFailed", "python_of", "require"]
