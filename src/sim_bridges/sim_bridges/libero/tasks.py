"""LIBERO's task lists and stored start states, read without importing its torch-based loader."""

import pickle
import re
import runpy
import zipfile
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from sim_bridges.libero.task_file import checked_instruction
from vla_core.config.files import read_text
from vla_core.geometry import Array
from vla_core.status import Refused

MAX_BDDL_BYTES = 256 * 1024


@dataclass(frozen=True)
class LiberoTask:
    """One task: its BDDL file, its instruction and its stored start states."""

    bddl: Path
    instruction: str
    states: Path | None  # a file of start states

    def start_states(self) -> Array | None:
        """The file is a torch archive round a pickled NumPy array."""
        if self.states is None:
            return None
        try:
            with zipfile.ZipFile(self.states) as archive:
                (member,) = (name for name in archive.namelist() if name.endswith("data.pkl"))
                return np.array(_ArrayUnpickler(archive.open(member)).load(), float, ndmin=2)
        except (zipfile.BadZipFile, pickle.UnpicklingError, ValueError, TypeError, EOFError) as error:
            raise Refused(f"{self.states} is not a NumPy array of start states saved by torch: {error}") from None


class _ArrayUnpickler(pickle.Unpickler):
    """Reads NumPy arrays only, so that an untrusted start-state file cannot run code."""

    def find_class(self, module: str, name: str) -> Any:
        if (module.split(".")[0], name) not in {
            ("numpy", "_reconstruct"),
            ("numpy", "ndarray"),
            ("numpy", "dtype"),
            ("_codecs", "encode"),
        }:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}")
        return super().find_class(module, name)


def package_folder() -> Path:
    spec = find_spec("libero")
    if spec is None or spec.origin is None:
        raise Refused("LIBERO is not installed. Run `vla setup libero`.")
    return Path(spec.origin).parent / "libero"


@cache
def suite_tasks(suite: str) -> tuple[LiberoTask, ...]:
    """`suite` is the name of one of LIBERO's, or the path of a task file."""
    if suite.lower().endswith(".bddl"):
        return (_user_task(Path(suite)),)
    folder = package_folder()
    names = runpy.run_path(str(folder / "benchmark" / "libero_suite_task_map.py"))["libero_task_map"]
    return tuple(
        LiberoTask(
            folder / "bddl_files" / suite / f"{name}.bddl",
            # From the file's name, as in the reference evaluations; the text inside the file sometimes differs.
            re.sub(r"^[A-Z_]+SCENE\d+_", "", name).replace("_", " "),
            folder / "init_files" / suite / f"{name}.pruned_init",
        )
        for name in names[suite]
    )


def read_bddl(path: Path) -> str:
    return read_text(path, MAX_BDDL_BYTES)


def _user_task(path: Path) -> LiberoTask:
    try:
        instruction = checked_instruction(read_bddl(path))
    except ValueError as problem:
        raise Refused(f"{path}, {problem}") from None
    # Start states lie beside the task file, or where LIBERO's own layout has them.
    folders = path.parent, path.parent.parent.parent / "init_files" / path.parent.name
    states = (folder / f"{path.stem}{suffix}" for folder in folders for suffix in (".pruned_init", ".init"))
    return LiberoTask(path, instruction, next(filter(Path.is_file, states), None))
