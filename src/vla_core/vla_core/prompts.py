"""The prompts in a mission folder."""

from pathlib import Path

from vla_core.files import read_text
from vla_core.status import Refused

FILES = {"planner": "mission_mcp.md", "verifier": "verify.md"}
MAX_BYTES = 64 * 1024


def read_prompt(mission: Path, role: str) -> str:
    """Empty if the folder has none. A name in other letter case is the same name, as it is where many were made."""
    path = next((file for file in sorted(mission.iterdir(), reverse=True) if file.name.lower() == FILES[role]), None)
    if path is None:
        return ""
    if not (prompt := read_text(path, MAX_BYTES).strip()):
        raise Refused(f"{path} is empty. Write the {role}'s prompt in it, or delete it to use the built-in one.")
    return prompt
