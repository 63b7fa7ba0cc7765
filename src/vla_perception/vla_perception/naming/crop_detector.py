"""The open-vocabulary detector, in a worker in the `models` environment."""

from collections.abc import Sequence

import numpy as np

from vla_core.cancellation import Cancellation
from vla_core.geometry import Array
from vla_core.ipc.workers import WorkerProcess
from vla_perception.naming.crops import SIZE, ObjectCrop

MODEL = "google/owlvit-base-patch32"
ACROSS = 768 // SIZE  # portraits along a side of the model's input: one call serves them all
TIMEOUT = 120.0  # s


class OwlDetector:
    def __init__(self, python: str) -> None:
        self._worker = WorkerProcess(
            python, "vla_perception.naming.owl_model:Owl", {"name": MODEL}, {"OMP_NUM_THREADS": "1"}
        )
        # Now, so that no skill's deadline runs while the model loads.
        self([ObjectCrop(np.zeros((SIZE, SIZE, 3), np.uint8), np.array([0, 0, SIZE, SIZE]), 0.0)], ["object"])

    def __call__(self, portraits: Sequence[ObjectCrop], phrases: Sequence[str]) -> Array:
        sheets = -(-len(portraits) // ACROSS**2)
        scores = np.empty((len(portraits), len(phrases)))
        for first in range(sheets):
            scores[first::sheets] = self._sheet(portraits[first::sheets], phrases)
        return scores

    def close(self) -> None:
        self._worker.close()

    def _sheet(self, portraits: Sequence[ObjectCrop], phrases: Sequence[str]) -> Array:
        """The model does badly on a sheet that is mostly blank, so spare places hold the portraits again."""
        shown, boxes = np.arange(ACROSS**2) % len(portraits), []
        sheet = np.empty((ACROSS * SIZE, ACROSS * SIZE, 3), np.uint8)
        for index, which in enumerate(shown):
            top, left = (SIZE * place for place in divmod(index, ACROSS))
            sheet[top : top + SIZE, left : left + SIZE] = portraits[which].rgb
            boxes.append((portraits[which].box + np.tile((left, top), 2)) / len(sheet))
        arguments = {"sheet": sheet, "boxes": np.array(boxes), "phrases": list(phrases)}
        scores = self._worker.call("score", arguments, TIMEOUT, Cancellation())
        return np.array([scores[shown == which].mean(axis=0) for which in range(len(portraits))])
