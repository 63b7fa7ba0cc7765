"""The prompts in a mission folder."""

from pathlib import Path

from vla_core.files import any_case, read_text
from vla_core.status import Refused

FILES = {"planner": "mission_mcp.md", "verifier": "verify.md"}
MAX_BYTES = 64 * 1024


def read_prompt(mission: Path, role: str) -> str:
    """Empty if the folder has none."""
    if not (path := any_case(mission / FILES[role])).exists():
        return ""
    if not (prompt := read_text(path, MAX_BYTES).strip()):
        raise Refused(f"{path} is empty. Write the {role}'s prompt in it, or delete it to use the built-in one.")
    return prompt
