"""One LIBERO task, and its stored start states, read without torch."""

import pickle
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sim_bridges.libero.viewpoint import Viewpoint
from vla_core.geometry import Array
from vla_core.status import Refused

STATE_FILE_SUFFIXES = (".pruned_init", ".init", ".pruned_init.npz")


@dataclass(frozen=True)
class LiberoTask:
    """A scene with its goal, an instruction, start states, and what LIBERO-Plus varies besides."""

    bddl: Path  # it alone determines the scene's model
    instruction: str
    states: Path | None  # a file of start states
    base: str  # the suite of LIBERO's that it is from, or whose task it varies; empty for a new task
    category: str = ""
    not_run: str = ""  # why it cannot run
    viewpoint: Viewpoint | None = None  # of the main camera
    arm_start: tuple[float, ...] | None = None  # rad; the joint angles at which the controller is reset
    noise: int = 0  # the number of the main camera's corruption; 0 for none

    def start_states(self) -> Array | None:
        """One row for each. The file is a torch archive round a pickled NumPy array, or NumPy's own archive."""
        if self.states is None:
            return None
        try:
            with zipfile.ZipFile(self.states) as archive:
                (member,) = (name for name in archive.namelist() if name.endswith(("data.pkl", ".npy")))
                content = archive.open(member)
                states = np.load(content) if member.endswith(".npy") else _ArrayUnpickler(content).load()
                return np.array(states, float, ndmin=2)
        except (zipfile.BadZipFile, pickle.UnpicklingError, ValueError, TypeError, EOFError) as error:
            raise Refused(f"{self.states} is not a NumPy array of start states saved by torch: {error}") from None


def find_states(folder: Path, name: str) -> Path | None:
    files = (folder / f"{name}{suffix}" for suffix in STATE_FILE_SUFFIXES)
    return next(filter(Path.is_file, files), None)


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
