"""Reads a tasks.yaml: the instructions that a plan may use, and whether it may use others too."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from vla_core.config.files import find_ignoring_case, read_yaml
from vla_core.config.spelling import check_not_switched_off, with_known_keys
from vla_core.language.grammar import MAX_CHARACTERS
from vla_core.status import Refused

MAX_BYTES = 256 * 1024
MAX_TEXT = 60_000  # they go into a prompt, and onto a command line
ANY_INSTRUCTION = "any"
OPEN_KEY = "allow_other_instructions"
EXPECTED_FORM = "It should read:\n  tasks:\n    - instruction: Put the can in the bin."


def as_yaml(vocabulary: Sequence[str]) -> str:
    tasks = [{"instruction": instruction} for instruction in vocabulary]
    return yaml.safe_dump({"tasks": tasks or ANY_INSTRUCTION}, allow_unicode=True, width=2 * MAX_CHARACTERS)


def read_vocabulary(path: Path) -> list[str]:
    """Unknown keys, such as `id`, are allowed and unused. Empty for `tasks: any`."""
    document = _read_document(path)
    tasks = _value(document, "tasks", str(path)) if isinstance(document, dict) else None
    if isinstance(tasks, str) and tasks.strip().casefold() == ANY_INSTRUCTION:
        return []
    if not isinstance(tasks, list) or all(task is None for task in tasks):
        raise Refused(f"{path} has no list of `tasks`. {EXPECTED_FORM}")
    if "instruction" in document:
        raise Refused(
            f"{path} has an `instruction` outside its list of `tasks`: a dash or an indent is lost. {EXPECTED_FORM}"
        )
    instructions = []
    for number, task in enumerate(tasks, start=1):
        if task is None:  # a dash on its own
            continue
        if isinstance(task, str) and re.match(r"\s*\w+:", task):
            raise Refused(f"{path}: task {number} needs an ordinary space after its colon. {EXPECTED_FORM}")
        instruction = _value(task, "instruction", f"{path}, task {number}") if isinstance(task, dict) else task
        if not isinstance(instruction, str) or not instruction.strip():
            raise Refused(f"{path}: task {number} has no `instruction` text. {EXPECTED_FORM}")
        if isinstance(task, dict) and any(map(_holds_a_task, task.values())):
            raise Refused(f"{path}: another task is indented under task {number}. {EXPECTED_FORM}")
        if len(instruction) > MAX_CHARACTERS:
            raise Refused(f"{path}: the instruction of task {number} is longer than {MAX_CHARACTERS} characters.")
        instructions.append(" ".join(instruction.split()))
    vocabulary = list(dict.fromkeys(instructions))
    if len(json.dumps(vocabulary)) > MAX_TEXT:
        raise Refused(f"The instructions in {path} are longer than the limit of {MAX_TEXT} characters in all.")
    return vocabulary


def is_open(path: Path) -> bool:
    """Whether a skill that takes objects may put any of them anywhere. The list then says where things belong."""
    if not read_vocabulary(path):
        return True
    allowed = _value(_read_document(path), OPEN_KEY, str(path))
    if not isinstance(allowed, bool | None):
        raise Refused(f"{path}: `{OPEN_KEY}` must be true or false.")
    return bool(allowed)


def _read_document(path: Path) -> Any:
    return read_yaml(find_ignoring_case(path), MAX_BYTES, unused_except=("tasks", "instruction", OPEN_KEY))


def _holds_a_task(value: Any) -> bool:
    entries = value if isinstance(value, list) else [value]
    return any(isinstance(entry, dict) and "instruction" in entry for entry in entries)


def _value(values: dict[str, Any], key: str, where: str) -> Any:
    try:
        check_not_switched_off(values)
        return with_known_keys(values, [key], others=True).get(key)
    except ValueError as problem:
        raise Refused(f"{where}: {problem}") from None
