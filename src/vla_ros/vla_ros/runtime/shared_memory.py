"""Fast DDS leaves a 32 MiB segment behind for each process that is killed, and never reclaims it."""

import fcntl
import time
from contextlib import suppress
from pathlib import Path

FOLDER = Path("/dev/shm")
NEWBORN = 0.5  # s in which an owner may have made its lock file and not yet locked it


def reclaim() -> None:
    """Remove the segments and ports whose owners are dead: a live one holds a lock on the file beside each."""
    for lock in FOLDER.glob("fastrtps_*_[es]l"):
        with suppress(OSError), lock.open("rb") as file:
            if time.time() - lock.stat().st_mtime < NEWBORN:
                continue
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            name = lock.name[:-3]
            for leftover in (name, f"sem.{name}_mutex", lock.name):
                (FOLDER / leftover).unlink(missing_ok=True)
    # A port that a killed process was writing to has no lock file. It is safe to remove once no participant lives.
    ports = list(FOLDER.glob("*fastrtps_port*"))
    if not any(FOLDER.glob("fastrtps_*_[es]l")):
        for port in ports:
            with suppress(OSError):
                port.unlink()
