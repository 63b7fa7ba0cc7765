"""Open-vocabulary detection in whole frames, by OWL-ViT in a worker in the `models` environment."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vla_core.cancellation import Cancellation
from vla_core.ipc.workers import WorkerProcess

DETECTOR_MODEL = "google/owlvit-base-patch32"
DETECTION_TIMEOUT_S = 120.0


@dataclass(frozen=True, eq=False)
class Detection:
    """A labelled bounding box in a frame."""

    label: str
    score: float  # from 0 to 1
    box: np.ndarray  # left, top, right and bottom, in pixels


class FrameDetector:
    """Finds the objects that phrases name in an RGB frame."""

    def __init__(self, python: str) -> None:
        self._worker = WorkerProcess(
            python, "vla_perception.naming.owl_model:OwlModel", {"name": DETECTOR_MODEL}, {"OMP_NUM_THREADS": "1"}
        )

    def find(self, rgb: np.ndarray, phrases: Sequence[str], canceled: Cancellation) -> list[Detection]:
        """Each object under the phrase that fits it best, the highest score first."""
        found = self._worker.call("find", {"rgb": rgb, "phrases": list(phrases)}, DETECTION_TIMEOUT_S, canceled)
        return [Detection(phrases[index], score, box) for index, score, box in found]

    def close(self) -> None:
        self._worker.close()
