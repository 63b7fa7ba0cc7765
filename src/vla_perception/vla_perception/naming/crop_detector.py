"""Open-vocabulary scoring of object crops, by OWL-ViT in a worker in the `models` environment."""

import math
from collections.abc import Sequence

import numpy as np

from vla_core.cancellation import Cancellation
from vla_core.geometry import Array
from vla_core.ipc.workers import WorkerProcess
from vla_perception.naming.crops import CROP_SIDE_PX, ObjectCrop

DETECTOR_MODEL = "google/owlvit-base-patch32"
DETECTION_TIMEOUT_S = 120.0
MOSAIC_SIDE_PX = 768  # the model's input
TILES_PER_SIDE = MOSAIC_SIDE_PX // CROP_SIDE_PX
TILES_PER_MOSAIC = TILES_PER_SIDE**2


def start_owl_worker(python: str) -> WorkerProcess:
    return WorkerProcess(
        python, "vla_perception.naming.owl_model:OwlModel", {"name": DETECTOR_MODEL}, {"OMP_NUM_THREADS": "1"}
    )


class CropDetector:
    """Scores crops against phrases. The crops are tiled into a mosaic, so that one call of the model serves many."""

    def __init__(self, python: str) -> None:
        self._worker = start_owl_worker(python)
        # A first call loads the model, while no skill's deadline runs.
        blank = np.zeros((CROP_SIDE_PX, CROP_SIDE_PX, 3), np.uint8)
        self([ObjectCrop(blank, np.array([0, 0, CROP_SIDE_PX, CROP_SIDE_PX]), 0.0)], ["object"])

    def __call__(self, crops: Sequence[ObjectCrop], phrases: Sequence[str]) -> Array:
        """Logits (crops, phrases)."""
        mosaics = math.ceil(len(crops) / TILES_PER_MOSAIC)
        scores = np.empty((len(crops), len(phrases)))
        for first in range(mosaics):
            scores[first::mosaics] = self._score_mosaic(crops[first::mosaics], phrases)
        return scores

    def close(self) -> None:
        self._worker.close()

    def _score_mosaic(self, crops: Sequence[ObjectCrop], phrases: Sequence[str]) -> Array:
        """The model does badly on a mosaic that is mostly blank, so spare tiles repeat the crops."""
        crop_of_tile = np.arange(TILES_PER_MOSAIC) % len(crops)
        mosaic = np.empty((MOSAIC_SIDE_PX, MOSAIC_SIDE_PX, 3), np.uint8)
        boxes = []
        for tile, index in enumerate(crop_of_tile):
            top, left = (CROP_SIDE_PX * place for place in divmod(tile, TILES_PER_SIDE))
            mosaic[top : top + CROP_SIDE_PX, left : left + CROP_SIDE_PX] = crops[index].rgb
            boxes.append((crops[index].box + np.tile((left, top), 2)) / MOSAIC_SIDE_PX)
        arguments = {"mosaic": mosaic, "boxes": np.array(boxes), "phrases": list(phrases)}
        scores = self._worker.call("score", arguments, DETECTION_TIMEOUT_S, Cancellation())
        return np.array([scores[crop_of_tile == index].mean(axis=0) for index in range(len(crops))])
