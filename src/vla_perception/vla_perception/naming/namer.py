"""The contract of an image-text model that names objects, and the built-in one: SigLIP in a worker."""

from collections.abc import Sequence
from typing import ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from vla_core.geometry import Array
from vla_perception.model_worker import ModelWorker

SIGLIP_MODEL = "google/siglip2-large-patch16-256"


class Namer(Protocol):
    """It registers under `vla.namers`, and is built with the `models` interpreter and a model's name.

    Embeddings are rows. A picture's is a unit vector, and its dot product with a phrase's is their logit.
    """

    default_model: ClassVar[str]
    model: str  # the key under which phrases' embeddings are cached

    def embed_pictures(self, pictures: Sequence[NDArray[np.uint8]]) -> Array: ...

    def embed_phrases(self, phrases: Sequence[str]) -> Array: ...

    def close(self) -> None: ...


class SiglipNamer:
    """SigLIP or SigLIP 2, at a fixed resolution."""

    default_model: ClassVar[str] = SIGLIP_MODEL

    def __init__(self, python: str, model: str) -> None:
        self.model = model
        self._worker = ModelWorker(python, "vla_perception.naming.siglip_model:SiglipModel", self.model)

    def embed_pictures(self, pictures: Sequence[NDArray[np.uint8]]) -> Array:
        return np.asarray(self._worker.call("embed_pictures", pictures=list(pictures)))

    def embed_phrases(self, phrases: Sequence[str]) -> Array:
        return np.asarray(self._worker.call("embed_phrases", phrases=list(phrases)))

    def close(self) -> None:
        self._worker.close()
