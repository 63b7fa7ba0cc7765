"""For a loop that must be on time."""

import gc
import os
import sys

SWITCHING = 0.0003  # s that another thread may keep the interpreter


def be_punctual(priority: int) -> bool:
    """Whether this thread got real-time scheduling, which takes a right that most users lack."""
    gc.freeze()  # a full collection of all that is imported takes a tenth of a second
    sys.setswitchinterval(SWITCHING)
    try:
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(priority))
    except PermissionError:
        return False
    return True
