"""Result codes: why a request ended, as a value and as exceptions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

from vla_core.terminal import sanitized


class Code(IntEnum):
    """A result code, as in Status.msg."""

    OK = 0
    FAILED = 1
    REFUSED = 2
    BUSY = 3
    CANCELED = 4
    STOPPED = 5
    TIMEOUT = 6
    EPISODE_OVER = 7
    ERROR = 8
    BAD_SETUP = 9
    RESTARTED = 10


@dataclass(frozen=True)
class Status:
    """A result code with a sentence for the user."""

    code: Code = Code.OK
    message: str = ""

    def __post_init__(self) -> None:
        """A message goes on to bags, logs and clients, and may quote a server or a file."""
        object.__setattr__(self, "message", sanitized(self.message))

    @property
    def ok(self) -> bool:
        return self.code is Code.OK

    def check(self) -> None:
        if not self.ok:
            raise EXCEPTION_BY_CODE.get(self.code, Ended)(self.message, self.code)


StatusCallback = Callable[[Status], None]  # told once how a command ended

LATCHED_STOP = Status(Code.STOPPED, "The stop is latched. Call `resume` to release it.")


class Ended(Exception):
    """Work ended early, for a reason that a user can read."""

    code = Code.ERROR

    def __init__(self, message: str, code: Code | None = None) -> None:
        self.status = Status(self.code if code is None else code, message)
        super().__init__(self.status.message)


class Refused(Ended):
    """Bad or unsafe input."""

    code = Code.REFUSED


class Failed(Ended):
    """A fair try that did not work."""

    code = Code.FAILED


class Fault(Ended):
    """Something broke. It is never scored as a failure."""

    code = Code.ERROR


class BadSetup(Fault):
    """A fault that trying again cannot mend."""

    code = Code.BAD_SETUP


EXCEPTION_BY_CODE = {kind.code: kind for kind in (Refused, Failed, Fault, BadSetup)}
