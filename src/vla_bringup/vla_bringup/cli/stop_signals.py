"""Orderly shutdown of a running command on SIGINT, SIGTERM and SIGHUP."""

import signal
import sys

from vla_core.cancellation import Cancellation

# A signal that lands on another thread is handled only when the main one wakes, so waits are cut into these.
SIGNAL_POLL_S = 0.1


def catch_interrupts() -> Cancellation:
    """The first signal sets the event, so that work can end in order. A second ends this process, and so its nodes."""
    interrupted = Cancellation()

    def handle(number: int, _: object) -> None:
        interrupted.set()
        signal.signal(number, signal.SIG_DFL)
        if number == signal.SIGINT:
            print("\nStopping...", file=sys.stderr)

    signal.signal(signal.SIGINT, handle)
    signal.signal(signal.SIGTERM, handle)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as `nohup` sets it
        signal.signal(signal.SIGHUP, handle)
    return interrupted
