"""Leaked processes: those that outlive a test run, found by an environment variable that they all inherit."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

TEST_RUN_VARIABLE = "VLA_TEST_RUN"
EXIT_TIMEOUT_S = 20.0  # longer than a node may take to end by itself
EXIT_POLL_S = 0.1


def kill_leaked_processes(run: str, timeout_s: float = EXIT_TIMEOUT_S) -> list[str]:
    """Kills each process of the test run `run` that does not end in time. Returns their command lines."""
    deadline = time.monotonic() + timeout_s
    leaked = _processes_of(run)
    while leaked and time.monotonic() < deadline:
        time.sleep(EXIT_POLL_S)
        leaked = _processes_of(run)
    for pid in leaked:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    return list(leaked.values())


def _processes_of(run: str) -> dict[int, str]:
    mark = os.fsencode(f"{TEST_RUN_VARIABLE}={run}")
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has ended, or is another user's
            if mark in (process / "environ").read_bytes().split(b"\0"):
                found[int(process.name)] = os.fsdecode((process / "cmdline").read_bytes()).replace("\0", " ").strip()
    return found
