"""What the commands that start a graph share."""

import signal
import sys
from argparse import Namespace
from typing import Any

from vla_bringup.hardware import EMULATED, REAL
from vla_bringup.settings import SimSettings
from vla_bringup.sim import Sim
from vla_core.cancellation import Cancellation


def settings_of(arguments: Namespace, **defaults: Any) -> SimSettings:
    given = {name: value for name, value in vars(arguments).items() if name in SimSettings.model_fields}
    if given.get("robot") in (REAL, EMULATED):
        defaults["clock"] = "realtime"
    return SimSettings.parse(defaults | {name: value for name, value in given.items() if value is not None})


def resolve(settings: SimSettings, missions: bool | None = True) -> Sim:
    sim = Sim.resolve(settings, missions)
    for note in sim.notes:
        print(note, file=sys.stderr)
    return sim


def catch_interrupts() -> Cancellation:
    """The first signal sets the event, so that work can end in order. A second ends this process, and so its nodes."""
    interrupted = Cancellation()

    def handle(number: int, _: object) -> None:
        interrupted.set()
        signal.signal(number, signal.SIG_DFL)
        if number == signal.SIGINT:
            print("\nStopping...", file=sys.stderr)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, handle)
    return interrupted


def printable(text: str) -> str:
    """For what a model or a file wrote, which must not drive the terminal."""
    return "".join(each if each.isprintable() or each == "\n" else " " for each in text)
