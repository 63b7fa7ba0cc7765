"""Spelling checks for the names and keys that users type: normalisation, and suggestions for near misses."""

import re
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

# The similarity of two names, from 0 to 1, as difflib measures it.
SUGGESTION_SIMILARITY = 0.6  # enough to suggest one for a name that is known to be wrong
MISSPELLING_SIMILARITY = 0.8  # enough to take a name that might be valid for a misspelling
ON_SWITCHES = ("enabled", "enable", "active", "include")
OFF_SWITCHES = ("disabled", "disable", "skip", "ignore", "exclude")
NO_WORDS = ("false", "no", "n", "off", "0")
YES_WORDS = ("true", "yes", "y", "on", "1", "x")


def did_you_mean(name: str, known: Iterable[str], min_similarity: float = SUGGESTION_SIMILARITY) -> str:
    """A sentence to append, with the space before it. Empty if nothing is near."""
    nearest = get_close_matches(name.casefold(), list(known), n=1, cutoff=min_similarity)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""


def casefolded_dict(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A dict with the keys in lower case. Raises `ValueError` for a key that comes twice."""
    values: dict[str, Any] = {}
    for key, value in pairs:
        folded_key = key.strip().casefold()
        if folded_key in values:
            raise ValueError(f"'{key}' is given twice")
        values[folded_key] = value
    return values


def normalise_key(key: object) -> str:
    """`Max Tokens`, `max-tokens`, `maxTokens` and `MAX_TOKENS` are one key."""
    return re.sub(r"[\s_-]+", "", str(key)).casefold()


def with_known_keys(values: Mapping[str, Any], known: Collection[str], others: bool = False) -> dict[str, Any]:
    """With the keys as `known` spells them. Raises `ValueError`, so that no misspelt key leaves a default in force.

    With `others`, an unknown key is refused only if it is close to a known one that is absent.
    """
    keys = _canonical_keys(tuple(values), tuple(known), others)
    return casefolded_dict(zip(keys, values.values(), strict=True))


def check_not_switched_off(entry: Mapping[str, Any]) -> None:
    """Raises `ValueError` for `enabled: false` and its like, where other keys are allowed but have no effect."""
    for key, value in entry.items():
        word = normalise_key(value)
        is_off = (key in ON_SWITCHES and word in NO_WORDS) or (key in OFF_SWITCHES and word in YES_WORDS)
        if is_off or (key == "status" and word in (*OFF_SWITCHES, "inactive", "off")):
            raise ValueError(f"`{key}` does not switch an entry off. Take the entry out of the file.")


@lru_cache(maxsize=64)  # the rows of a file have the same keys
def _canonical_keys(given: tuple[str, ...], known: tuple[str, ...], others: bool) -> list[str]:
    spellings = {normalise_key(key): key for key in known}
    keys = [spellings.get(normalise_key(key), str(key)) for key in given]
    for key in (key for key in keys if key not in known):
        if not others:
            hint = did_you_mean(key, known) or f" The keys are: {', '.join(known)}."
        else:
            hint = did_you_mean(key, set(known) - set(keys), MISSPELLING_SIMILARITY)
        if hint:
            raise ValueError(f"'{key}' is not a key.{hint}")
    return keys
