"""The open-vocabulary detector, on whole frames."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vla_core.cancellation import Cancellation
from vla_core.ipc.workers import WorkerProcess
from vla_perception.naming.crop_detector import MODEL, TIMEOUT


@dataclass(frozen=True, eq=False)
class Detection:
    label: str
    score: float
    box: np.ndarray  # left, top, right and bottom, in pixels


class FrameDetector:
    def __init__(self, python: str) -> None:
        self._worker = WorkerProcess(
            python, "vla_perception.naming.owl_model:Owl", {"name": MODEL}, {"OMP_NUM_THREADS": "1"}
        )

    def find(self, rgb: np.ndarray, phrases: Sequence[str], canceled: Cancellation) -> list[Detection]:
        """Each thing under the phrase that fits it best, the surest first."""
        found = self._worker.call("find", {"rgb": rgb, "phrases": list(phrases)}, TIMEOUT, canceled)
        return [Detection(phrases[index], score, box) for index, score, box in found]

    def close(self) -> None:
        self._worker.close()
