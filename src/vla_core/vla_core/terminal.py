"""Output sanitising: nothing that a process prints holds a secret, or a character that drives the terminal."""

import io
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from vla_core.redaction import redact

RELAY_DRAIN_TIMEOUT_S = 1.0
# C0 and C1 controls other than a tab or a line's end, and the marks that reorder text.
CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")
# tqdm begins a write with a carriage return, and moves between bars with a write of "cursor up" alone.
PROGRESS_BAR_MOVE = re.compile(r"\r|(\x1b\[A)+\Z|")


def sanitized(text: str) -> str:
    """Without secrets, and with each control character spelt out, as in `\\x1b`."""
    return CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], redact(text))


def sanitize_output() -> None:
    """Wraps this process's `sys.stdout` and `sys.stderr`. A protocol bypasses that by writing to their `buffer`."""
    os.environ["PYTHON_COLORS"] = "0"  # of tracebacks, since Python 3.13
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a goal may hold characters that the terminal lacks
            setattr(sys, name, _SanitizedStream(stream))


@contextmanager
def relayed_stderr() -> Iterator[TextIO]:
    """A file for another program's output, which reaches our `sys.stderr` line by line."""
    read_end, write_end = os.pipe()

    def relay() -> None:
        with open(read_end, errors="backslashreplace") as lines:
            for line in lines:
                print(line, end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=relay, daemon=True)
    thread.start()
    try:
        with open(write_end, "w") as file:
            yield file
    finally:
        thread.join(RELAY_DRAIN_TIMEOUT_S)


class _SanitizedStream:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        move = PROGRESS_BAR_MOVE.match(text)
        assert move
        self._stream.write(move[0] + sanitized(text[move.end() :]))
        return len(text)

    def writelines(self, lines: Iterator[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)
