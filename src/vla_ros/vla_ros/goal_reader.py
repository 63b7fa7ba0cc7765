"""A node's reader of goals: the parser, and on first need the configured model or the local one."""

import json
import os
import signal
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from vla_core.cancellation import Cancellation
from vla_core.language.reading.reader import read_goal
from vla_core.language.reading.reader_model import (
    MODELS_PYTHON_VARIABLE,
    NO_READER_MODEL,
    ReaderModel,
    local_reader_name,
)
from vla_core.language.reading.reading import Reading
from vla_core.models.client import ModelClient
from vla_core.scene import Scene
from vla_core.status import BadSetup, Refused
from vla_interfaces.msg import ModelCall
from vla_ros import convert
from vla_ros.plugin_loader import graph_model

READER_ROLE = "goal_reader"
MODELS_SETUP_VARIABLE = "VLA_MODELS_SETUP"  # a command, as JSON, that sets `models` up and prints its interpreter


class GoalReader:
    """It loads nothing until a goal needs a model, and then keeps that model."""

    def __init__(self) -> None:
        configured = graph_model(READER_ROLE)
        self.has_model = bool(configured) or local_reader_name() != NO_READER_MODEL
        self._model = ReaderModel(partial(ModelClient, configured) if configured else None)

    def read(
        self,
        words: str,
        scene: Scene,
        canceled: Cancellation,
        tell: Callable[[str], None],
        vocabulary: Sequence[str] = (),
        perceived: bool = False,
    ) -> Reading:
        """`tell` gets a sentence for the user before each long wait."""

        def before_loading(name: str) -> None:
            if not os.environ.get(MODELS_PYTHON_VARIABLE) and MODELS_SETUP_VARIABLE in os.environ:
                tell("These words need a language model. Installing what runs it, once; this takes minutes.")
                os.environ[MODELS_PYTHON_VARIABLE] = _set_up_models(canceled)
            download = "" if os.path.isabs(name) else " Its first use downloads it, which can take minutes."
            tell(f"Loading {name} to read the words.{download}")

        try:
            return read_goal(words, scene, self._model, canceled, vocabulary, before_loading, perceived)
        except BadSetup as problem:
            raise BadSetup(f"No model can read these words. Give a plain command, or mend this: {problem}") from None

    def take_calls(self) -> list[ModelCall]:
        return convert.call_messages(self._model.take_calls())

    def close(self) -> None:
        self._model.close()


def _set_up_models(canceled: Cancellation) -> str:
    """Returns the interpreter of the `models` environment."""
    command = json.loads(os.environ[MODELS_SETUP_VARIABLE])
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, process_group=0)

    def end_set_up() -> None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)

    with canceled.calling(end_set_up):
        output = process.communicate()[0].strip()
    canceled.check()
    if process.returncode:
        raise BadSetup(output or "Setting `models` up failed. Run `./vla setup models`.")
    return output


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
