"""Shared-memory clean-up: Fast DDS leaves a 32 MiB segment behind for each process that is killed."""

import fcntl
import time
from contextlib import suppress
from pathlib import Path

SHARED_MEMORY = Path("/dev/shm")
LOCK_DELAY_S = 0.5  # in which an owner may have made its lock file and not yet locked it


def reclaim_shared_memory() -> None:
    """Remove the segments and ports whose owners are dead: a live one holds a lock on the file beside each."""
    for lock in SHARED_MEMORY.glob("fastrtps_*_[es]l"):
        with suppress(OSError), lock.open("rb") as file:
            if time.time() - lock.stat().st_mtime < LOCK_DELAY_S:
                continue
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            name = lock.name[:-3]
            for leftover in (name, f"sem.{name}_mutex", lock.name):
                (SHARED_MEMORY / leftover).unlink(missing_ok=True)
    # A port that a killed process was writing to has no lock file. It is safe to remove once no participant lives.
    ports = list(SHARED_MEMORY.glob("*fastrtps_port*"))
    if not any(SHARED_MEMORY.glob("fastrtps_*_[es]l")):
        for port in ports:
            with suppress(OSError):
                port.unlink()
