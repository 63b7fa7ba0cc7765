"""The reader's model: the configured one, or else a local one in a worker. Neither is opened until it is needed."""

import os
import time
from collections.abc import Callable

from vla_core.cancellation import Cancellation
from vla_core.ipc.workers import WorkerProcess
from vla_core.language.reading.endpoint_proposer import EndpointProposer
from vla_core.language.reading.local_proposer import LocalProposer
from vla_core.language.reading.proposal import Proposer
from vla_core.models.client import ModelClient
from vla_core.models.local import start_model_worker
from vla_core.models.messages import ModelCall
from vla_core.models.settings import LOCAL_PREFIX
from vla_core.status import Refused

READER_MODEL_VARIABLE = "VLA_READER_MODEL"  # a name on the Hugging Face hub, or a folder
MODELS_PYTHON_VARIABLE = "VLA_MODELS_PYTHON"
NO_READER_MODEL = "none"
DEFAULT_READER_MODEL = "HuggingFaceTB/SmolLM3-3B"
CHOICE_TIMEOUT_S = 600.0  # the first choice reads all of a prompt's examples, perhaps on a busy CPU


class NoReaderModel(Refused):
    """No model may be used, or none can be run."""


class ReaderModel:
    """`open_client` gives the configured model, if there is one."""

    def __init__(self, open_client: Callable[[], ModelClient] | None = None) -> None:
        self.author = ""  # once it is open
        self._open_client = open_client
        self._backend: ModelClient | WorkerChooser | None = None

    def open(self, before_loading: Callable[[str], None]) -> Proposer:
        """`before_loading` gets the local model's name, and may set the `models` environment up."""
        if self._backend is None:
            self._backend = self._open_client() if self._open_client else _open_local(before_loading)
            self.author = self._backend.author
        return (
            EndpointProposer(self._backend) if isinstance(self._backend, ModelClient) else LocalProposer(self._backend)
        )

    def take_calls(self) -> list[ModelCall]:
        """The calls since this was last asked."""
        return self._backend.take_calls() if self._backend else []

    def close(self) -> None:
        if self._backend:
            self._backend.close()
        self._backend = None


class WorkerChooser:
    """A `Chooser` that calls a `TextChooser` in a worker in the `models` environment."""

    def __init__(self, name: str, python: str) -> None:
        self.author = LOCAL_PREFIX + name
        self._worker: WorkerProcess = start_model_worker(python, "vla_core.models.text_chooser:TextChooser", name)
        self._choices: list[str] = []
        self._latency = 0.0  # s

    def choose(self, preamble: str, text: str, options: list[str], canceled: Cancellation) -> list[float]:
        began = time.monotonic()
        arguments = {"preamble": preamble, "text": text, "options": options}
        probabilities: list[float] = self._worker.call("choose", arguments, CHOICE_TIMEOUT_S, canceled)
        self._latency += time.monotonic() - began
        self._choices.append(options[probabilities.index(max(probabilities))])
        return probabilities

    def take_calls(self) -> list[ModelCall]:
        """The choices since this was last asked count as one call."""
        reply = "".join(self._choices).strip()
        calls = [ModelCall(self.author, 0, 0, self._latency, False, reply, "")] if self._choices else []
        self._choices = []
        self._latency = 0.0
        return calls

    def close(self) -> None:
        self._worker.close()


def local_reader_name() -> str:
    return os.environ.get(READER_MODEL_VARIABLE, "").removeprefix(LOCAL_PREFIX) or DEFAULT_READER_MODEL


def _open_local(before_loading: Callable[[str], None]) -> WorkerChooser:
    name = local_reader_name()
    if name == NO_READER_MODEL:
        raise NoReaderModel("No model may read other wordings.")
    before_loading(name)
    python = os.environ.get(MODELS_PYTHON_VARIABLE)
    if not python:
        raise NoReaderModel("A model can read other wordings after `./vla setup models`.")
    return WorkerChooser(name, python)
