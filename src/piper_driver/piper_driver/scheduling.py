"""Real-time scheduling for a control loop."""

import gc
import os
import sys

GIL_SWITCH_INTERVAL_S = 0.0003  # for which another thread may keep the interpreter


def request_real_time(priority: int) -> bool:
    """Whether this thread, and those that it starts, got real-time scheduling: most users lack the right.

    Every Python thread of the process needs it: one that is preempted while it has the interpreter holds up the others.
    """
    gc.freeze()  # a full collection of all that is imported takes a tenth of a second
    sys.setswitchinterval(GIL_SWITCH_INTERVAL_S)
    try:
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(priority))
    except PermissionError:
        return False
    return True
