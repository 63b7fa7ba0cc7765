"""Reads a tasks.yaml: the instructions that a plan may use."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from vla_core.language import MAX_CHARACTERS
from vla_core.status import Refused

MAX_BYTES = 256 * 1024
MAX_TEXT = 60_000  # they go into a prompt, and onto a command line
ANY = "any"
SHAPE = "It should read:\n  tasks:\n    - instruction: Put the can in the bin."


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, where YAML loaders keep the last: a forgotten dash would drop a task."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            name = str(key.value).strip().casefold()
            if name in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(name)
        return {str(key).strip().casefold(): value for key, value in super().construct_mapping(node, deep).items()}


def as_yaml(vocabulary: Sequence[str]) -> str:
    tasks = [{"instruction": instruction} for instruction in vocabulary]
    return yaml.safe_dump({"tasks": tasks or ANY}, allow_unicode=True, width=2 * MAX_CHARACTERS)


def read_vocabulary(path: Path) -> list[str]:
    """Keys other than `tasks` and `instruction`, such as `id`, are allowed and unused. Empty for `tasks: any`."""
    document = _load(path)
    tasks = document.get("tasks") if isinstance(document, dict) else None
    if isinstance(tasks, str) and tasks.strip().casefold() == ANY:
        return []
    if not isinstance(tasks, list) or not tasks:
        raise Refused(f"{path} has no list of `tasks`. {SHAPE}")
    instructions = []
    for number, task in enumerate(tasks, start=1):
        if isinstance(task, str) and re.match(r"\s*\w+:", task):
            raise Refused(f"{path}: task {number} needs an ordinary space after its colon. {SHAPE}")
        instruction = task.get("instruction") if isinstance(task, dict) else task
        if not isinstance(instruction, str) or not instruction.strip():
            raise Refused(f"{path}: task {number} has no `instruction` text. {SHAPE}")
        if len(instruction) > MAX_CHARACTERS:
            raise Refused(f"{path}: the instruction of task {number} is longer than {MAX_CHARACTERS} characters.")
        instructions.append(" ".join(instruction.split()))
    vocabulary = list(dict.fromkeys(instructions))
    if len(json.dumps(vocabulary)) > MAX_TEXT:
        raise Refused(f"The instructions in {path} are longer than the limit of {MAX_TEXT} characters in all.")
    return vocabulary


def _load(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Refused(f"{path} is larger than the limit of {MAX_BYTES // 1024} KiB.")
        return yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        where = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise Refused(f"{path}{where} is not valid YAML: {error.problem}.") from None
    except yaml.reader.ReaderError as error:
        raise Refused(f"{path} is not text at byte {error.position}: {error.reason}. Save it as UTF-8.") from None
    except ValueError as error:
        raise Refused(f"{path} holds a value that YAML cannot read: {error}. Put it in quotes.") from None
    except RecursionError:
        raise Refused(f"{path} is nested too deeply. {SHAPE}") from None
