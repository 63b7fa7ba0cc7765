"""Taught objects: those that a user has shown in photos. They are recognised by appearance, not by their words."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from vla_core.geometry import Array
from vla_core.lexicon import canonical_words
from vla_perception.image_files import read_colour_image
from vla_perception.naming.crops import CROP_SIDE_PX
from vla_perception.naming.namer import Namer
from vla_perception.object_photos import list_object_photos

MIN_PHOTO_COSINE = 0.78  # between a crop's embedding and the nearest photo's
MAX_COSINE_BEHIND_BEST = 0.03  # for a second object to take the same label


class TaughtObjects:
    """The embeddings of a folder of photos. With no folder, it matches nothing."""

    def __init__(self, namer: Namer, folder: Path | None = None) -> None:
        photos = list_object_photos(folder) if folder else {}
        self.labels = tuple(photos)
        self._embeddings = [namer.embed_pictures([_square_photo(path) for path in paths]) for paths in photos.values()]

    def teaches(self, phrase: str) -> bool:
        return any(canonical_words(phrase) == canonical_words(label) for label in self.labels)

    def match(self, objects: Array) -> list[str]:
        """A label, or "", for each row of embeddings."""
        if not self.labels:
            return [""] * len(objects)
        directions = objects / np.linalg.norm(objects, axis=1, keepdims=True)
        cosines = np.column_stack([(directions @ photos.T).max(axis=1) for photos in self._embeddings])
        least = np.maximum(MIN_PHOTO_COSINE, cosines.max(axis=0) - MAX_COSINE_BEHIND_BEST)
        nearest = cosines.argmax(axis=1)
        return [
            self.labels[index] if row[index] > least[index] else "" for row, index in zip(cosines, nearest, strict=True)
        ]


def _square_photo(path: Path) -> np.ndarray:
    rgb = read_colour_image(path)
    border = tuple(np.median(np.vstack([rgb[0], rgb[-1], rgb[:, 0], rgb[:, -1]]), axis=0).astype(int).tolist())
    return np.asarray(ImageOps.pad(Image.fromarray(rgb), (CROP_SIDE_PX, CROP_SIDE_PX), color=border))
