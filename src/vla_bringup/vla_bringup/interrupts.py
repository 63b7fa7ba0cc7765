"""Ctrl-C while `vla` starts. Standard library only: this runs before anything is installed.

Python prints a traceback for a Ctrl-C during its own start. So SIGINT is blocked across each exec, and a pending one
arrives when the new program unblocks it.
"""

import os
import signal
import sys
from contextlib import suppress

INTERRUPTED_STATUS = 128 + signal.SIGINT


def block_interrupts() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def exit_on_interrupt() -> None:
    """For imports, which have nothing to undo, and may swallow a KeyboardInterrupt or convert it to another error."""
    signal.signal(signal.SIGINT, lambda *_: _exit_interrupted())
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])


def raise_on_interrupt() -> None:
    signal.signal(signal.SIGINT, _raise_interrupt)
    sys.unraisablehook = _on_unraisable


def was_interrupted() -> bool:
    """Whether `raise_on_interrupt` has raised, even if a library has converted the exception since."""
    return signal.getsignal(signal.SIGINT) is signal.SIG_DFL


def _raise_interrupt(*_: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second one ends the process at once
    raise KeyboardInterrupt


def _on_unraisable(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that is raised in a finaliser, and goes on."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt):
        _exit_interrupted()
    sys.__unraisablehook__(unraisable)


def _exit_interrupted() -> None:
    with suppress(OSError, RuntimeError):  # the pipe has closed, or the signal came in the middle of a write
        sys.stdout.flush()
    os._exit(INTERRUPTED_STATUS)
