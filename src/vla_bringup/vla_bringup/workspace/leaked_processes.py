"""Finds the processes that a test run has left behind, by a variable that they all inherit."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

TEST_RUN = "VLA_TEST_RUN"
EXIT_TIMEOUT_S = 20.0  # longer than a node may take to end by itself
POLL_S = 0.1


def end_survivors(run: str, timeout_s: float = EXIT_TIMEOUT_S) -> list[str]:
    """Kills each process whose `TEST_RUN` is `run` and that does not end in time. Returns their command lines."""
    deadline = time.monotonic() + timeout_s
    while (survivors := _marked(run)) and time.monotonic() < deadline:
        time.sleep(POLL_S)
    for pid in survivors:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    return list(survivors.values())


def _marked(run: str) -> dict[int, str]:
    mark = os.fsencode(f"{TEST_RUN}={run}")
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has ended, or is another user's
            if mark in (process / "environ").read_bytes().split(b"\0"):
                found[int(process.name)] = os.fsdecode((process / "cmdline").read_bytes()).replace("\0", " ").strip()
    return found
