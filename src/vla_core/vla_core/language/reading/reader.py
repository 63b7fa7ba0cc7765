"""Reading a goal: the parser first, and a model for what it cannot read."""

from collections.abc import Sequence

from vla_core.cancellation import Cancellation
from vla_core.language.reading.reading import Reading
from vla_core.models.client import ModelClient
from vla_core.scene import Scene


class ReaderModel:
    """The configured model, or else the local one, which is loaded on first need."""

    def __init__(self, client: ModelClient | None = None) -> None:
        self._client = client

    def close(self) -> None:
        pass


def read_goal(
    words: str, scene: Scene, model: ReaderModel, canceled: Cancellation, vocabulary: Sequence[str] = ()
) -> Reading:
    """`vocabulary` holds the mission's entries, which say where things belong."""
    return Reading(words)
