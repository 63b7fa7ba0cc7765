"""Runs set-up steps once each: under a lock, into a log, and safely across interruptions."""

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


def say(line: str) -> None:
    """Progress goes to stderr, because a shell evaluates what `vla env` prints."""
    print(f"vla: {line}", file=sys.stderr, flush=True)


def digest(*inputs: str | Path) -> str:
    """A fingerprint of strings, and of the names and contents of files."""
    contents = [(str(item), item.read_bytes()) if isinstance(item, Path) else item for item in inputs]
    return hashlib.sha256(repr(contents).encode()).hexdigest()[:16]


def holds(stamp: Path, fingerprint: str) -> bool:
    try:
        return stamp.read_text() == fingerprint
    except FileNotFoundError:
        return False


@dataclass(frozen=True)
class Attempt:
    """What a step works with."""

    log: Path
    lock: IO[str]
    resumed: bool  # the last attempt did not finish, so what it left cannot be trusted

    def run(self, command: Sequence[str | Path], environ: Mapping[str, str], advice: str) -> None:
        """Run a command into the log. If it fails, show how its output ended, then `advice`."""
        words = [str(word) for word in command]
        with self.log.open("a+", errors="replace") as log:
            print(f"$ {shlex.join(words)}", file=log, flush=True)
            start = log.tell()
            # The child shares the lock: if we are killed, the next set-up waits for it instead of racing it.
            status = subprocess.call(
                words,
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
    title: str
    stamp: Path  # holds the fingerprint once the step has finished, and is empty while it runs
    fingerprint: str
    action: Callable[[Attempt], None]

    def done(self) -> bool:
        return holds(self.stamp, self.fingerprint)


def complete(steps: Sequence[SetupStep], state: Path) -> None:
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
        say("waiting for another set-up of this workspace to finish")
        fcntl.flock(lock, fcntl.LOCK_EX)


def _perform(step: SetupStep, log: Path, lock: IO[str]) -> None:
    say(f"{step.title} ...")
    started = time.monotonic()
    resumed = holds(step.stamp, "")
    step.stamp.parent.mkdir(parents=True, exist_ok=True)
    step.stamp.write_text("")
    step.action(Attempt(log, lock, resumed))
    step.stamp.write_text(step.fingerprint)
    say(f"  done in {time.monotonic() - started:.0f} s")
