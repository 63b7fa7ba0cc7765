"""The frame index: image-text embeddings of a recording's keyframes, made once and kept on disk."""

import io
import logging
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from eqa_nodes.inquiry import Memory, Shot
from eqa_nodes.memory.keyframes import Keyframe, select_keyframes
from eqa_nodes.recognition import Recogniser
from vla_core.cancellation import Cancellation
from vla_core.config.files import write_atomically
from vla_core.digests import digest
from vla_core.geometry import Array
from vla_core.images import decode_image
from vla_perception.naming.phrase_embeddings import cache_folder

INDEX_VERSION = 1  # a change to the keyframes or the tiles needs another
MAX_EXAMINED_FRAMES = 500  # evenly spaced; keyframes are chosen among them
TILE_SHARE = 0.6  # of a frame's width and height. A tile in each corner shows small things larger
DUPLICATE_COSINE = 0.97  # of two keyframes, and of each pair of their tiles
SIMILAR_COSINE = 0.93  # a search passes over a frame that is so like one that it has taken

_indexing = threading.Lock()  # questions about one recording come side by side


@dataclass(frozen=True, eq=False)
class FrameIndex:
    """Keyframes in order of time. `embeddings` is (keyframes, 5, size): the whole frame, and then its tiles."""

    keyframes: Sequence[Keyframe]
    embeddings: Array

    @classmethod
    def build(cls, keyframes: Sequence[Keyframe], recogniser: Recogniser, canceled: Cancellation) -> "FrameIndex":
        """Of near-duplicates, as when a walk comes back to a place, the last is kept."""
        embedded: list[tuple[Keyframe, Array]] = []
        for keyframe in reversed(keyframes):
            canceled.check()
            embeddings = recogniser.embed(_with_tiles(decode_image(keyframe.jpeg)))
            if not any((embeddings * later).sum(axis=1).min() > DUPLICATE_COSINE for _, later in embedded):
                embedded.append((keyframe, embeddings))
        embedded.reverse()
        return cls([keyframe for keyframe, _ in embedded], np.array([rows for _, rows in embedded]))

    def shot(self, index: int) -> Shot:
        keyframe = self.keyframes[index]
        return Shot(keyframe.name, decode_image(keyframe.jpeg))

    def logits(self, recogniser: Recogniser, phrases: Sequence[str]) -> Array:
        """For each keyframe and phrase, that of the whole frame or of its best tile."""
        return np.asarray(recogniser.logits(self.embeddings, phrases).max(axis=1))

    def best_distinct(self, scores: Array, count: int) -> list[int]:
        """The keyframes with the highest scores, the best first. Those that look like a better one come last."""
        wholes = self.embeddings[:, 0]
        distinct: list[int] = []
        similar: list[int] = []
        for index in np.argsort(-scores).tolist():
            is_similar = (wholes[distinct] @ wholes[index] > SIMILAR_COSINE).any()
            (similar if is_similar else distinct).append(index)
        return [*distinct, *similar][:count]


def index_of(memory: Memory, recogniser: Recogniser, canceled: Cancellation) -> FrameIndex:
    """From the disk, if these frames have been indexed with this model before."""
    key = digest(repr((INDEX_VERSION, recogniser.model, memory.fingerprint())).encode())
    file = cache_folder() / "memories" / f"{key}.npz"
    with _indexing:
        with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile):
            return _load(file)
        index = FrameIndex.build(select_keyframes(memory.stream(MAX_EXAMINED_FRAMES)), recogniser, canceled)
        try:
            _save(index, file)
        except OSError as error:
            logging.getLogger(__name__).warning("The index cannot be kept in %s: %s.", file.parent, error.strerror)
        return index


def _with_tiles(rgb: np.ndarray) -> list[np.ndarray]:
    height, width = np.ceil(np.multiply(rgb.shape[:2], TILE_SHARE)).astype(int)
    rows = (slice(height), slice(-height, None))
    columns = (slice(width), slice(-width, None))
    return [rgb, *(rgb[row, column] for row in rows for column in columns)]


def _save(index: FrameIndex, file: Path) -> None:
    content = io.BytesIO()
    np.savez(
        content,
        embeddings=index.embeddings,
        names=[keyframe.name for keyframe in index.keyframes],
        ends=np.cumsum([len(keyframe.jpeg) for keyframe in index.keyframes]),
        jpegs=np.frombuffer(b"".join(keyframe.jpeg for keyframe in index.keyframes), np.uint8),
    )
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, content.getvalue())


def _load(file: Path) -> FrameIndex:
    with file.open("rb") as content, np.load(content) as arrays:
        jpegs = np.split(arrays["jpegs"], arrays["ends"][:-1])
        keyframes = [Keyframe(str(name), jpeg.tobytes()) for name, jpeg in zip(arrays["names"], jpegs, strict=True)]
        return FrameIndex(keyframes, arrays["embeddings"])
