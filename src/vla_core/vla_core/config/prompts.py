"""Prompt files: the planner's and the verifier's, in a mission folder."""

import re
from pathlib import Path

from vla_core.config.files import find_ignoring_case, read_text
from vla_core.config.spelling import MISSPELLING_SIMILARITY, did_you_mean
from vla_core.status import Refused

PROMPT_FILES = {"planner": "mission_mcp.md", "verifier": "verify.md"}
MAX_PROMPT_BYTES = 64 * 1024
VOCABULARY_MARKER = "{tasks_yaml_injected_here}"


def read_prompt(mission: Path, role: str) -> str:
    """Empty if the folder has none."""
    path = find_ignoring_case(mission / PROMPT_FILES[role])
    if not path.exists():
        return ""
    prompt = read_text(path, MAX_PROMPT_BYTES).strip()
    if not prompt:
        raise Refused(f"{path} is empty. Write the {role}'s prompt in it, or delete it to use the built-in one.")
    for marker in re.findall(r"\{[^{}\n]*\}", prompt):
        hint = did_you_mean(marker, [VOCABULARY_MARKER], MISSPELLING_SIMILARITY)
        if hint and marker != VOCABULARY_MARKER:
            raise Refused(f"{path}: nothing takes the place of '{marker}'.{hint}")
    return prompt
