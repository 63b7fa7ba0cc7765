"""For a loop that must be on time."""

import gc
import os
import sys

SWITCHING = 0.0003  # s that another thread may keep the interpreter


def be_punctual(priority: int) -> bool:
    """Whether this thread, and those that it starts, got real-time scheduling: most users lack the right.

    Every Python thread of the process needs it: one that is put aside while it has the interpreter holds up the others.
    """
    gc.freeze()  # a full collection of all that is imported takes a tenth of a second
    sys.setswitchinterval(SWITCHING)
    try:
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(priority))
    except PermissionError:
        return False
    return True
