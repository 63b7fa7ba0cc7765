"""Value types for argparse. It quotes a function's name in its error messages, so each is named after its value."""

import re
from argparse import ArgumentTypeError

MAX_INT32 = 2**31 - 1
MAX_INDEX = 99_999
MAX_SEEDS = 1000
MAX_LABEL_CHARACTERS = 100
MAX_PORT = 65535
MIN_SPEED = 0.1
MAX_SPEED = 100


def positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= MAX_INT32:
        raise ArgumentTypeError(f"'{text}' is not a whole number from 1 to {MAX_INT32}")
    return int(text)


def seed(text: str) -> int:
    return 0 if text == "0" else positive(text)


def seeds(text: str) -> list[int]:
    parts = [part.strip() for part in text.split(",")]
    if not all(part.removeprefix("-").isdecimal() for part in parts) or len(parts) > MAX_SEEDS:
        raise ArgumentTypeError(f"'{text}' is not a seed, or a list of at most {MAX_SEEDS}, such as 1,2,3")
    chosen = sorted(map(int, parts))
    if len(set(chosen)) < len(chosen):
        raise ArgumentTypeError(f"'{text}' gives a seed twice")
    return chosen


def shard(text: str) -> tuple[int, int]:
    """An index and a count."""
    numbers = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
    if not numbers or int(numbers[1]) >= int(numbers[2]):
        raise ArgumentTypeError(f"'{text}' is not I/N with I from 0 to N-1, such as 0/4")
    return int(numbers[1]), int(numbers[2])


def label(text: str) -> str:
    if not (text.isprintable() and 0 < len(text.strip()) <= MAX_LABEL_CHARACTERS):
        raise ArgumentTypeError(f"a label is one line of 1 to {MAX_LABEL_CHARACTERS} characters")
    return text.strip()


def risk(text: str) -> float:
    if not 0 < float(text) < 1:
        raise ArgumentTypeError(f"'{text}' is not between 0 and 1")
    return float(text)


def speed(text: str) -> float:
    """A real-time factor."""
    if not MIN_SPEED <= float(text) <= MAX_SPEED:
        raise ArgumentTypeError(f"'{text}' is not from {MIN_SPEED} to {MAX_SPEED}")
    return float(text)


def port(text: str) -> int:
    if not text.isdecimal() or int(text) > MAX_PORT:
        raise ArgumentTypeError(f"'{text}' is not a port, from 0 to {MAX_PORT}")
    return int(text)


def indices(text: str) -> list[int]:
    problem = ArgumentTypeError(f"'{text}' is not a list of indices, such as 0,3,5-7")
    chosen: set[int] = set()
    for part in text.replace(" ", "").strip(",").split(","):
        span = re.fullmatch(r"(\d+)(?:-(\d+))?", part)
        if not span:
            raise problem
        first = int(span[1])
        last = int(span[2] or span[1])
        if not first <= last <= MAX_INDEX:
            raise problem
        chosen.update(range(first, last + 1))
    return sorted(chosen)


def size(text: str) -> tuple[int, int]:
    """An image's width and height. Video encoders need both to be even."""
    sides = re.fullmatch(r"(\d{1,4})[xX](\d{1,4})", text)
    if not sides or any(int(side) % 2 for side in sides.groups()):
        raise ArgumentTypeError(f"'{text}' is not an even width and height, such as 128x96")
    return int(sides[1]), int(sides[2])
