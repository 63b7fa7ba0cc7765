"""Runs the module named first on the command line as `python -m` does, with less time for its imports."""

import gc
import runpy
import sys

from vla_core.terminal import sanitize_output

USUAL, RARELY = 700, 500_000  # new objects between collections


def starting() -> None:
    """Imports make many objects and next to no garbage, so looking for it only costs time."""
    gc.set_threshold(RARELY)


def started() -> None:
    gc.freeze()
    gc.set_threshold(USUAL)


if __name__ == "__main__":
    starting()
    sanitize_output()
    runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
