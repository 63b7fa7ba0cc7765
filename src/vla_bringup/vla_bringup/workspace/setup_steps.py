"""Set-up steps: each runs once for its fingerprint, under a lock and into a log, and survives interruption."""

import fcntl
import hashlib
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

LOG_TAIL_LINES = 25


class SetupFailed(Exception):
    """The workspace cannot be set up. The message names the cause and the next step."""


def log_progress(line: str) -> None:
    """Progress goes to stderr, because a shell evaluates what `vla env` prints."""
    print(f"vla: {line}", file=sys.stderr, flush=True)


def fingerprint_of(*inputs: str | Path) -> str:
    """A fingerprint of strings, and of the names and contents of files."""
    contents = [(str(item), item.read_bytes()) if isinstance(item, Path) else item for item in inputs]
    return hashlib.sha256(repr(contents).encode()).hexdigest()[:16]


def stamp_matches(stamp: Path, fingerprint: str) -> bool:
    try:
        return stamp.read_text() == fingerprint
    except FileNotFoundError:
        return False


@dataclass(frozen=True)
class StepContext:
    """The log and the lock that a running set-up step uses for its commands."""

    log: Path
    lock: IO[str]
    resumed: bool  # the last attempt did not finish, so what it left cannot be trusted

    def run(self, command: Sequence[str | Path], environ: Mapping[str, str], advice: str) -> None:
        """Run a command into the log. If it fails, show how its output ended, then `advice`."""
        argv = [str(word) for word in command]
        with self.log.open("a+", errors="replace") as log:
            print(f"$ {shlex.join(argv)}", file=log, flush=True)
            start = log.tell()
            # The child shares the lock: if we are killed, the next set-up waits for it instead of racing it.
            status = subprocess.call(
                argv,
                env=environ,
                cwd=self.log.parent,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[self.lock.fileno()],
            )
            if status:
                log.seek(start)
                tail = "".join(f"  {line}" for line in log.readlines()[-LOG_TAIL_LINES:])
                raise SetupFailed(f"{advice}\n{tail}The whole log is {self.log}")


@dataclass(frozen=True)
class SetupStep:
    """An action that runs again whenever the fingerprint of its inputs changes."""

    title: str
    stamp: Path  # holds the fingerprint once the step has finished, and is empty while it runs
    fingerprint: str
    action: Callable[[StepContext], None]

    def done(self) -> bool:
        return stamp_matches(self.stamp, self.fingerprint)


def run_steps(steps: Sequence[SetupStep], state: Path) -> None:
    """Run, in order, the steps that are not done."""
    if all(step.done() for step in steps):
        return
    try:
        state.mkdir(parents=True, exist_ok=True)
        with (state / "lock").open("w") as lock:
            _acquire(lock)
            for step in steps:
                if not step.done():
                    _perform(step, state / "setup.log", lock)
    except OSError as error:
        raise SetupFailed(f"Setting up in {state} failed: {error}. Mend that and run the command again.") from error


def _acquire(lock: IO[str]) -> None:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        log_progress("waiting for another set-up of this workspace to finish")
        fcntl.flock(lock, fcntl.LOCK_EX)


def _perform(step: SetupStep, log: Path, lock: IO[str]) -> None:
    log_progress(f"{step.title} ...")
    started = time.monotonic()
    resumed = stamp_matches(step.stamp, "")
    step.stamp.parent.mkdir(parents=True, exist_ok=True)
    step.stamp.write_text("")
    step.action(StepContext(log, lock, resumed))
    step.stamp.write_text(step.fingerprint)
    log_progress(f"  done in {time.monotonic() - started:.0f} s")
