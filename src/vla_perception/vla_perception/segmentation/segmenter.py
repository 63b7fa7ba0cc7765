"""The contract of a promptable segmenter, and the built-in one: SAM in a worker in the `models` environment."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from vla_perception.model_worker import ModelWorker

SAM_MODEL = "facebook/sam2.1-hiera-small"


@dataclass(frozen=True, eq=False)
class MaskProposal:
    """Pixels that may be one object, a part of one, or several."""

    mask: NDArray[np.bool_]
    score: float  # from 0 to 1: the segmenter's confidence that the outline is that of something


class Segmenter(Protocol):
    """It registers under `vla.segmenters`, and is built with the `models` interpreter and a model's name."""

    default_model: ClassVar[str]

    def propose(self, rgb: NDArray[np.uint8], points: np.ndarray, mask_shape: tuple[int, int]) -> list[MaskProposal]:
        """Any number of masks of that shape round each point (n, 2), whose x and y are shares of the picture's sides.

        It is called several times in a row with the same picture, and once with no points when it should load.
        """

    def close(self) -> None: ...


class SamSegmenter:
    """SAM or SAM 2, which proposes three nested masks for a point."""

    default_model: ClassVar[str] = SAM_MODEL

    def __init__(self, python: str, model: str) -> None:
        self._worker = ModelWorker(python, "vla_perception.segmentation.sam_model:SamModel", model)

    def propose(self, rgb: NDArray[np.uint8], points: np.ndarray, mask_shape: tuple[int, int]) -> list[MaskProposal]:
        packed_masks, scores = self._worker.call("propose", rgb=rgb, points=points, mask_shape=mask_shape)
        masks = np.unpackbits(packed_masks, axis=-1, count=mask_shape[1]).view(bool)
        return [MaskProposal(mask, float(score)) for mask, score in zip(masks, scores, strict=True)]

    def close(self) -> None:
        self._worker.close()
