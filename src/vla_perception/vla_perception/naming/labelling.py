"""Labelling: the phrase that each object takes, from its crops. A crop is embedded only when it can matter."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vla_core.geometry import Array
from vla_perception.naming.crops import ObjectCrop
from vla_perception.naming.namer import Namer
from vla_perception.naming.open_set import Label, ObjectEvidence, assign_phrases, score_phrases
from vla_perception.naming.phrase_embeddings import PhraseEmbeddings
from vla_perception.naming.queries import ObjectQuery
from vla_perception.naming.taught_objects import TaughtObjects
from vla_perception.naming.vocabulary import Structure, everyday_names

OTHER_CAMERA_WEIGHT = 0.5  # against the main camera's 1: to the wrist camera, many things are a disc
MIN_DOUBTFUL_MARGIN = -4.0  # an unnamed object that is this near to a phrase has all of its crops embedded
MIN_SETTLED_CONFIDENCE = 0.25  # so has a named object whose label has less
RENAMING_AREA_RATIO = 1.7  # any other object is embedded again only once this much more of it shows
MIN_NAMED_PIXELS = 80  # in its best crop. A smaller patch can look like anything


@dataclass(frozen=True, eq=False)
class NamingSubject:
    """An object that is to be named."""

    key: Hashable  # the same at each call
    crops: Mapping[int, ObjectCrop]  # by the camera's index
    extents: Array  # m, the sides of its box
    structure: Structure = ""


# A label for each subject.
Labeller = Callable[[Sequence[NamingSubject], Sequence[ObjectQuery]], list[Label]]


class OpenSetLabeller:
    """Labels the objects of one layout. One that has left still competes, so its name does not pass to a look-alike."""

    def __init__(self, namer: Namer, phrases: PhraseEmbeddings, taught: TaughtObjects) -> None:
        self._namer = namer
        self._phrases = phrases
        self._taught = taught
        self._subjects: dict[Hashable, NamingSubject] = {}
        self._embedded: dict[Hashable, dict[int, tuple[ObjectCrop, Array]]] = {}  # by the camera's index
        self._labels: dict[Hashable, Label] = {}

    def __call__(self, subjects: Sequence[NamingSubject], queries: Sequence[ObjectQuery]) -> list[Label]:
        visible = [subject for subject in subjects if _shows_enough(subject)]
        self._subjects |= {subject.key: subject for subject in visible}
        if visible and (queries or self._taught.labels):
            self._embed([(subject, min(subject.crops)) for subject in visible if self._needs_first_crop(subject)])
            doubtful = self._assign(queries)
            if self._embed([(each, camera) for each in visible if each.key in doubtful for camera in each.crops]):
                self._assign(queries)
        else:
            self._labels = {}
        return [self._labels.get(subject.key, Label()) for subject in subjects]

    def best_guesses(self, subjects: Sequence[NamingSubject]) -> list[str]:
        """The everyday name that fits each best, whatever was asked for. It is for people to read, never to act on."""
        self._embed([(subject, min(subject.crops)) for subject in subjects if subject.key not in self._embedded])
        logits = (self._phrases.everyday @ self._embedding(subject.key) for subject in subjects)
        return [everyday_names()[int(each.argmax())] for each in logits]

    def _needs_first_crop(self, subject: NamingSubject) -> bool:
        if subject.key not in self._embedded:
            return True
        named_area = max(crop.area for crop, _ in self._embedded[subject.key].values())
        return subject.crops[min(subject.crops)].area > RENAMING_AREA_RATIO * named_area

    def _embed(self, views: Sequence[tuple[NamingSubject, int]]) -> bool:
        """Of each subject's crop from that camera. Returns whether any of them was new."""
        new = [
            (subject.key, camera, subject.crops[camera])
            for subject, camera in views
            if self._embedded.get(subject.key, {}).get(camera, (None,))[0] is not subject.crops[camera]
        ]
        if new:
            embeddings = self._namer.embed_pictures([crop.picture for _, _, crop in new])
            for (key, camera, crop), embedding in zip(new, embeddings, strict=True):
                self._embedded.setdefault(key, {})[camera] = (crop, embedding)
        return bool(new)

    def _embedding(self, key: Hashable) -> Array:
        """The mean over its crops, weighted by the area that each shows."""
        views = self._embedded[key]
        weights = [crop.area * (OTHER_CAMERA_WEIGHT if camera else 1) for camera, (crop, _) in views.items()]
        return np.asarray(np.average([embedding for _, embedding in views.values()], axis=0, weights=weights))

    def _assign(self, queries: Sequence[ObjectQuery]) -> set[Hashable]:
        """Renews the labels. Returns the keys of the objects whose label another crop might change."""
        keys = list(self._embedded)
        taught = self._taught.match(np.array([self._embedding(key) for key in keys]))
        self._labels = dict(zip(keys, map(Label, taught), strict=True))
        keys = [key for key in keys if not self._labels[key].phrase]
        queries = [query for query in queries if not self._taught.teaches(query.phrase)]
        if not (keys and queries):
            return set()
        objects = ObjectEvidence(
            embeddings=np.array([self._embedding(key) for key in keys]),
            extents=np.sort([self._subjects[key].extents for key in keys]),
            structures=[self._subjects[key].structure for key in keys],
        )
        scores = score_phrases(objects, [query.phrase for query in queries], self._phrases)
        self._labels |= zip(keys, assign_phrases(objects, scores, queries), strict=True)
        is_near = scores.margins.max(axis=1) > MIN_DOUBTFUL_MARGIN
        return {key for key, near in zip(keys, is_near, strict=True) if near and not _is_settled(self._labels[key])}


def _is_settled(label: Label) -> bool:
    return bool(label.phrase) and label.confidence >= MIN_SETTLED_CONFIDENCE


def _shows_enough(subject: NamingSubject) -> bool:
    return any(np.count_nonzero(crop.mask) >= MIN_NAMED_PIXELS for crop in subject.crops.values())
