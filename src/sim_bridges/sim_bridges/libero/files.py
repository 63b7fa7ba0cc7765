"""Where the files of LIBERO, LIBERO-PRO and LIBERO-Plus are, and reading them without running them."""

import ast
import os
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from vla_core.config.files import read_text
from vla_core.status import BadSetup, Refused

MAX_BDDL_BYTES = 256 * 1024
MAX_SOURCE_BYTES = 16 * 1024 * 1024


def package_folder() -> Path:
    spec = find_spec("libero")
    if spec is None or spec.origin is None:
        raise Refused("LIBERO is not installed. Run `vla setup libero`.")
    return Path(spec.origin).parent / "libero"


def configured_folder(name: str) -> Path | None:
    """The folder in the variable VLA_<NAME>, which activating the workspace sets."""
    folder = os.environ.get(f"VLA_{name.upper()}")
    return Path(folder).absolute() if folder else None


def benchmark_folder(part: str) -> Path:
    folder = configured_folder(part)
    if folder is None or not (folder / "bddl_files").is_dir():
        raise BadSetup(f"There is no bddl_files/ in VLA_{part.upper()}='{folder or ''}'. Run `vla setup {part}`.")
    return folder


def read_bddl(path: Path) -> str:
    return read_text(path, MAX_BDDL_BYTES)


def read_source(path: Path) -> str:
    """A benchmark's Python file, without the lines that are commented out."""
    return re.sub(r"\n *#.*", "", read_text(path, MAX_SOURCE_BYTES))


def read_constant(path: Path, name: str) -> Any:
    """The literal that a Python file assigns to a name."""
    try:
        for statement in ast.parse(read_source(path)).body:
            match statement:
                case ast.Assign(targets=[ast.Name(id=target)]) if target == name:
                    return ast.literal_eval(statement.value)
    except (SyntaxError, ValueError) as error:
        raise BadSetup(f"{path} is damaged: {error}") from None
    raise BadSetup(f"{path} does not define {name}.")


@cache
def read_task_map(folder: Path) -> dict[str, list[str]]:
    """The names of each suite's tasks."""
    return dict(read_constant(folder / "benchmark" / "libero_suite_task_map.py", "libero_task_map"))
