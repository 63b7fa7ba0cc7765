"""Runs the module named first on the command line as `python -m` does, with less time for its imports."""

import gc
import runpy
import sys

from vla_core.terminal import sanitize_output

# New objects between garbage collections.
GC_THRESHOLD = 700
GC_THRESHOLD_DURING_IMPORTS = 500_000


def defer_garbage_collection() -> None:
    """Imports make many objects and next to no garbage, so looking for it only costs time."""
    gc.set_threshold(GC_THRESHOLD_DURING_IMPORTS)


def resume_garbage_collection() -> None:
    gc.freeze()
    gc.set_threshold(GC_THRESHOLD)


if __name__ == "__main__":
    defer_garbage_collection()
    sanitize_output()
    runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
