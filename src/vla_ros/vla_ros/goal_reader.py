"""A node's reader of goals: the parser, and on first need the configured model or the local one."""

from collections.abc import Callable, Sequence

from vla_core.cancellation import Cancellation
from vla_core.language.reading.reader import ReaderModel, read_goal
from vla_core.language.reading.reading import Reading
from vla_core.scene import Scene
from vla_core.status import Refused
from vla_interfaces.msg import ModelCall

READER_ROLE = "goal_reader"


class GoalReader:
    """It loads nothing until a goal needs a model."""

    def __init__(self) -> None:
        self.has_model = False
        self._model = ReaderModel()

    def read(
        self,
        words: str,
        scene: Scene,
        canceled: Cancellation,
        tell: Callable[[str], None],
        vocabulary: Sequence[str] = (),
    ) -> Reading:
        return read_goal(words, scene, self._model, canceled, vocabulary)

    def take_calls(self) -> list[ModelCall]:
        return []

    def close(self) -> None:
        self._model.close()


class NoAction(Refused):
    """The words are understood, and ask for no motion."""


def require_command(reading: Reading) -> str:
    """Raises `Refused` unless the words are surely a command."""
    if not reading.command:
        refusal = NoAction if reading.nothing_to_do else Refused
        raise refusal(f"Nothing was done. {reading.reason}")
    if not reading.sure:
        raise Refused(f"Nothing was done. {doubt_of(reading)} If so, say that.")
    return reading.command


def doubt_of(reading: Reading) -> str:
    return f"{reading.reason} {reading.question}".strip()
