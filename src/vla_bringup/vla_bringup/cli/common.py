"""What the commands that start a graph share."""

import signal
import sys
from argparse import Namespace
from typing import Any, TypeVar

from vla_bringup.graphs.hardware import EMULATED, REAL
from vla_bringup.graphs.settings import Settings, SimSettings
from vla_bringup.graphs.sim import Sim
from vla_core.cancellation import Cancellation

Kind = TypeVar("Kind", bound=Settings)


def given_settings(kind: type[Kind], arguments: Namespace, **defaults: Any) -> Kind:
    given = {name: value for name, value in vars(arguments).items() if name in kind.model_fields and value is not None}
    return kind.parse(given, **defaults)


def settings_of(arguments: Namespace, **defaults: Any) -> SimSettings:
    if getattr(arguments, "robot", None) in (REAL, EMULATED):
        defaults["clock"] = "realtime"
    return given_settings(SimSettings, arguments, **defaults)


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
