"""Image-text matching by perception's namer: how well a picture fits a phrase, and how well against other names."""

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import cache, cached_property
from importlib.resources import files
from typing import TypeVar

import numpy as np

from vla_core.digests import digest
from vla_core.geometry import Array
from vla_perception.naming.namer import Namer
from vla_perception.naming.phrase_embeddings import cached_embeddings
from vla_perception.naming.vocabulary import is_special_case

# A recording has hundreds of pictures, and this checkpoint takes a fifth of the time of the one that names a desk's.
RECOGNISER_MODEL = "google/siglip2-base-patch16-224"
MAX_REMEMBERED_EMBEDDINGS = 8192

T = TypeVar("T")


@cache
def household_kinds() -> tuple[tuple[str, ...], ...]:
    """The general vocabulary: the names of each kind of thing, the usual one first."""
    lines = files(__package__).joinpath("household_objects.txt").read_text(encoding="utf-8").splitlines()
    return tuple(tuple(line.split(", ")) for line in lines if line and not line.startswith("#"))


class Recogniser:
    """Embeds each picture and phrase once, since many questions are asked about one place."""

    def __init__(self, namer: Namer) -> None:
        self.model = namer.model
        self.close = namer.close
        self._namer = namer
        self._remembered: dict[Hashable, Array] = {}
        self._lock = threading.Lock()

    def embed(self, pictures: Sequence[np.ndarray]) -> Array:
        """A unit vector for each."""
        keys = [(picture.shape, digest(picture.tobytes())) for picture in pictures]
        return self._embed_new(keys, pictures, self._namer.embed_pictures)

    def logits(self, embeddings: Array, phrases: Sequence[str]) -> Array:
        """For pictures' embeddings (..., size), those of the phrases (..., phrases)."""
        return np.asarray(embeddings @ self._embed_new(phrases, phrases, self._namer.embed_phrases).T)

    def margin(self, embedding: Array, phrase: str) -> float:
        """The logit by which the phrase, or a synonym, beats the best name of any other kind."""
        kinds = household_kinds()
        logits = self._kind_logits(embedding)
        is_case_of = np.array([any(is_special_case(name, phrase) for name in kind) for kind in kinds])
        is_general = np.array([any(is_special_case(phrase, name) for name in kind) for kind in kinds])
        own = max(self.logits(embedding, [phrase])[0], logits[is_case_of].max(initial=-np.inf))
        return float(own - logits[~(is_case_of | is_general)].max())

    def name(self, embedding: Array) -> str:
        """The household name that fits best."""
        return household_kinds()[int(self._kind_logits(embedding).argmax())][0]

    def _kind_logits(self, embedding: Array) -> Array:
        starts = np.cumsum([0, *map(len, household_kinds())])[:-1]
        return np.asarray(np.maximum.reduceat(self._vocabulary @ embedding, starts))

    @cached_property
    def _vocabulary(self) -> Array:
        return cached_embeddings(self._namer, [name for kind in household_kinds() for name in kind])

    def _embed_new(self, keys: Sequence[Hashable], items: Sequence[T], embed: Callable[[list[T]], Array]) -> Array:
        with self._lock:
            if len(self._remembered) > MAX_REMEMBERED_EMBEDDINGS:
                self._remembered.clear()
            new = {key: item for key, item in zip(keys, items, strict=True) if key not in self._remembered}
            if new:
                self._remembered.update(zip(new, embed(list(new.values())), strict=True))
            return np.array([self._remembered[key] for key in keys])
