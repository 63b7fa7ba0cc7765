"""LIBERO's task lists and stored start states, read without importing its torch-based loader."""

import pickle
import re
import runpy
import zipfile
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from vla_core.geometry import Array
from vla_core.status import Refused


@dataclass(frozen=True)
class Task:
    suite: str
    name: str

    @property
    def instruction(self) -> str:
        """From the file's name, as in the reference evaluations; the text inside the file sometimes differs."""
        return re.sub(r"^[A-Z_]+SCENE\d+_", "", self.name).replace("_", " ")

    @property
    def bddl(self) -> Path:
        return package_folder() / "bddl_files" / self.suite / f"{self.name}.bddl"

    def start_states(self) -> Array:
        """Each file is a torch archive round a plain NumPy pickle, from the pinned LIBERO package."""
        with zipfile.ZipFile(package_folder() / "init_files" / self.suite / f"{self.name}.pruned_init") as archive:
            (member,) = (name for name in archive.namelist() if name.endswith("data.pkl"))
            states: Array = pickle.loads(archive.read(member))
        return states


def package_folder() -> Path:
    spec = find_spec("libero")
    if spec is None or spec.origin is None:
        raise Refused("LIBERO is not installed. Run `vla setup libero`.")
    return Path(spec.origin).parent / "libero"


@cache
def suite_tasks(suite: str) -> tuple[Task, ...]:
    names = runpy.run_path(str(package_folder() / "benchmark" / "libero_suite_task_map.py"))["libero_task_map"]
    return tuple(Task(suite, name) for name in names[suite])
