"""Phrase embeddings. Those of the general vocabulary take a minute to compute, so they are cached on disk."""

import io
import logging
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from vla_core.config.files import write_atomically
from vla_core.digests import digest
from vla_core.geometry import Array
from vla_perception.naming.namer import Namer
from vla_perception.naming.vocabulary import everyday_names

MAX_REMEMBERED_PHRASES = 4096
# The first name is embedded again, which shows whether the model has changed under its name.
MIN_CACHED_COSINE = 0.995


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vla-perception"


def cached_embeddings(namer: Namer, names: Sequence[str]) -> Array:
    """A row for each name of a vocabulary, from the disk if they have been embedded before."""
    folder = cache_folder()
    file = folder / f"{digest(repr((namer.model, tuple(names))).encode())}.npy"
    (first,) = namer.embed_phrases(names[:1])
    try:
        cached = np.load(file)
        if cached[0] @ first > MIN_CACHED_COSINE * np.linalg.norm(cached[0]) * np.linalg.norm(first):
            return np.asarray(cached)
    except (OSError, ValueError, EOFError):
        pass
    logging.getLogger(__name__).warning("Embedding the general vocabulary for %s, once.", namer.model)
    embeddings = namer.embed_phrases(names)
    content = io.BytesIO()
    np.save(content, embeddings)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(file, content.getvalue())
    except OSError as error:
        logging.getLogger(__name__).warning("It cannot be cached in %s: %s.", folder, error.strerror)
    return embeddings


class PhraseEmbeddings:
    """Embeds each phrase once."""

    def __init__(self, namer: Namer) -> None:
        self._namer = namer
        self._others: dict[str, Array] = {}

    @cached_property
    def everyday(self) -> Array:
        """A row for each of `everyday_names`."""
        return cached_embeddings(self._namer, everyday_names())

    def of(self, phrases: Sequence[str]) -> Array:
        if len(self._others) > MAX_REMEMBERED_PHRASES:
            self._others.clear()
        known = self._everyday_rows | self._others
        if new := [phrase for phrase in dict.fromkeys(phrases) if phrase not in known]:
            self._others |= zip(new, self._namer.embed_phrases(new), strict=True)
            known |= self._others
        return np.array([known[phrase] for phrase in phrases])

    @cached_property
    def _everyday_rows(self) -> dict[str, Array]:
        return dict(zip(everyday_names(), self.everyday, strict=True))
