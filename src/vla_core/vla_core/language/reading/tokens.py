"""Tokenization of a goal: lower case, contractions spelt out, and slips of the keyboard corrected."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from functools import cache

from vla_core.language.reading import english

MIN_LETTERS_TO_CORRECT = 5  # a shorter word is corrected only by swapping two letters: "cane" is no slip for "can"
COMMON_WORDS = ("the", "not", "and", "never", "except", "without", "unless", "please", "away", "everything")


def tokenize(words: str, label_words: Collection[str]) -> list[str]:
    """Punctuation is one of the tokens ".", "," and "?"."""
    text = unicodedata.normalize("NFKC", words).casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    text = re.sub(r"[-=]*>|\N{RIGHTWARDS ARROW}", " to ", text).replace("&", " and ")
    text = re.sub(r"[;:()\N{EN DASH}\N{EM DASH}]| -+ ", ",", re.sub(r"[!\n]", ".", text))
    for short, full in english.CONTRACTIONS.items():
        text = re.sub(rf"\b(?:{short})\b(?!')", full, text)
    known = {*label_words, *english.VERBS.split(), *COMMON_WORDS}
    return [_corrected(token, known) for token in re.findall(r"\d+\.\d+|\d+|\w+|[.,?]", text)]


def is_a(token: str, *word_classes: str) -> bool:
    return bool(_compiled("|".join(word_classes)).fullmatch(token))


def contains(text: str, pattern: str) -> bool:
    """As whole words."""
    return bool(_compiled(rf"\b(?:{pattern})\b").search(text))


_compiled = cache(re.compile)  # these patterns are long, and would overflow the cache that `re` keeps


def _corrected(token: str, known: Collection[str]) -> str:
    """A changed letter is never corrected, since it so often makes another word: "pan" for "pen"."""
    if token in known:
        return token
    candidates = {word for word in known if token in _slips(word)}
    return candidates.pop() if len(candidates) == 1 else token


def _slips(word: str) -> Iterator[str]:
    """Two letters swapped, an inner one left out, or one doubled."""
    for index in range(1, len(word)):
        if index > 1:
            yield word[: index - 1] + word[index] + word[index - 1] + word[index + 1 :]
        if len(word) >= MIN_LETTERS_TO_CORRECT:
            yield word[:index] + word[index] + word[index:]
        if len(word) > MIN_LETTERS_TO_CORRECT and index < len(word) - 1:
            yield word[:index] + word[index + 1 :]
