"""The requests that the console's page may send, and their validation."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from vla_core.language.grammar import MAX_CHARACTERS

Text = Annotated[str, Field(max_length=MAX_CHARACTERS, pattern=r"^[^\x00]*$")]


class _StrictRequest(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class RunRequest(_StrictRequest):
    """Start a mission. With `ask`, its plan waits for approval."""

    type: Literal["run"]
    goal: Text
    ask: bool = False


class AnswerRequest(_StrictRequest):
    """Answer the pending prompt for approval or confirmation."""

    type: Literal["answer"]
    id: str
    yes: bool


class RelabelRequest(_StrictRequest):
    """Correct the label of a perceived object. With an empty label, the object is never moved."""

    type: Literal["relabel"]
    name: Text
    label: Text


class ControlRequest(_StrictRequest):
    """Latch or release the stop, or have a simulator lay its next scene out."""

    type: Literal["stop", "resume", "reset"]


class TrialRequest(_StrictRequest):
    """Answer a prompt of the trials."""

    type: Literal["trial"]
    id: str
    choice: str
    note: Text = ""


PageRequest = RunRequest | AnswerRequest | RelabelRequest | ControlRequest | TrialRequest
PAGE_REQUEST_PARSER = TypeAdapter[PageRequest](Annotated[PageRequest, Field(discriminator="type")])
