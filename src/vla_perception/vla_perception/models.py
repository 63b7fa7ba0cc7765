"""Perception's two models, as plug-ins: the segmenter and the namer."""

import fcntl
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vla_core import plugins
from vla_core.digests import digest
from vla_perception.naming.labelling import OpenSetLabeller
from vla_perception.naming.namer import Namer
from vla_perception.naming.phrase_embeddings import PhraseEmbeddings, cache_folder
from vla_perception.naming.taught_objects import TaughtObjects
from vla_perception.naming.vocabulary import everyday_names
from vla_perception.segmentation.instance_finder import find_instances
from vla_perception.segmentation.instances import InstanceFinder
from vla_perception.segmentation.segmenter import Segmenter

DEFAULT_PLUGINS = {"segmenter": "sam", "namer": "siglip"}


@dataclass(frozen=True)
class ModelChoice:
    """A plug-in, and the model that it is to load."""

    kind: str
    plugin: str
    model: str

    @classmethod
    def parse(cls, kind: str, choice: str) -> "ModelChoice":
        """From PLUGIN, PLUGIN:MODEL, or "" for the default."""
        plugin, _, model = choice.partition(":")
        plugin = plugin or DEFAULT_PLUGINS[kind]
        return cls(kind, plugin, model or plugins.load(kind, plugin).default_model)

    def __str__(self) -> str:
        return f"{self.plugin}:{self.model}"

    def start(self, python: str) -> Any:
        return plugins.load(self.kind, self.plugin)(python, self.model)


class PerceptionModels:
    """Loads both models side by side. `objects` is a folder of photos that teach objects."""

    def __init__(self, python: str, segmenter: str = "", namer: str = "", objects: str = "") -> None:
        with ExitStack() as started:
            self.segmenter: Segmenter = ModelChoice.parse("segmenter", segmenter).start(python)
            started.callback(self.segmenter.close)
            self._namer: Namer = ModelChoice.parse("namer", namer).start(python)
            started.callback(self._namer.close)
            self._phrases = PhraseEmbeddings(self._namer)
            self._taught = TaughtObjects(self._namer, Path(objects) if objects else None)
            self.close = started.pop_all().close
        self.find_instances: InstanceFinder = partial(find_instances, self.segmenter)

    def wait_until_loaded(self) -> None:
        """So that a model which is missing is reported at the start, and no deadline runs while they load."""
        self.segmenter.propose(np.zeros((1, 1, 3), np.uint8), np.empty((0, 2)), (1, 1))
        self._phrases.of(everyday_names()[:1])

    def new_labeller(self) -> OpenSetLabeller:
        return OpenSetLabeller(self._namer, self._phrases, self._taught)


def prepare_once(python: str, segmenter: ModelChoice, namer: ModelChoice) -> None:
    """Downloads the models and embeds the vocabulary, which at first takes longer than nodes wait for each other."""
    marker = cache_folder() / f"{digest(repr((segmenter, namer, everyday_names())).encode())}.prepared"
    with ExitStack() as stack:
        with suppress(OSError):  # a cache that cannot be written is reported when the embeddings are stored
            marker.parent.mkdir(parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context(marker.with_suffix(".lock").open("w")), fcntl.LOCK_EX)
        if not marker.exists():
            stack.enter_context(closing(PerceptionModels(python, str(segmenter), str(namer)))).wait_until_loaded()
            with suppress(OSError):
                marker.touch()
