"""What a user meant by a name or a key that is not known."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

LOOSE, CLOSE = 0.6, 0.8  # how alike two names are, from 0 to 1


def plain(key: object) -> str:
    """`Max Tokens`, `max-tokens` and `MAX_TOKENS` are one key."""
    return "_".join(str(key).casefold().replace("-", " ").split())


def did_you_mean(name: str, known: Iterable[str], likeness: float = LOOSE) -> str:
    """A sentence to append, with the space before it. Empty if nothing is near."""
    nearest = get_close_matches(name.casefold(), list(known), n=1, cutoff=likeness)
    return "".join(f" Did you mean '{near}'?" for near in nearest)


def check_keys(given: Collection[str], known: Collection[str], foreign: Collection[str] | None = None) -> None:
    """Raises `ValueError` for an unknown key, so that a misspelt one cannot leave a default in force.

    A format that others define has further keys. With `foreign`, which lists any that resemble ours, a key is refused
    only if it is close to a known one that is absent.
    """
    for key in given:
        if key in known or key in (foreign or ()):
            continue
        if foreign is None:
            hint = did_you_mean(key, known) or f" The keys are: {', '.join(known)}."
        else:
            hint = did_you_mean(key, set(known) - set(given), CLOSE)
        if hint:
            raise ValueError(f"'{key}' is not a key.{hint}")
