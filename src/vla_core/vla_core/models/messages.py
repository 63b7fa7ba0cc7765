"""The messages of a model call: its request, its reply and its record."""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from vla_core.cancellation import Cancellation


@dataclass(frozen=True)
class ModelRequest:
    """A prompt, with the form that the reply must have and the settings for sampling it."""

    system: str
    parts: tuple[str | bytes, ...]  # text and JPEG files, in order
    schema: Mapping[str, Any] | None = None  # of the JSON reply, within what OpenAI's strict mode takes
    max_tokens: int = 512  # for the answer; an endpoint is given room for reasoning on top
    options: tuple[str, ...] = ()  # asks for the likelihoods of their first tokens
    corrections: tuple[tuple[str, str], ...] = ()  # earlier replies, each with what was wrong with it
    temperature: float = 0  # at an endpoint; a local model always takes the likeliest token
    seed: int | None = None

    def messages(self) -> list[dict[str, Any]]:
        """In the form of OpenAI's chat completions."""
        messages: list[dict[str, Any]] = [{"role": "system", "content": self.system}] if self.system else []
        messages.append({"role": "user", "content": [_content(part) for part in self.parts]})
        for reply, problem in self.corrections:
            messages.append({"role": "assistant", "content": reply or "(nothing)"})
            messages.append({"role": "user", "content": f"That reply cannot be used. {problem} Reply again, in full."})
        return messages


def _content(part: str | bytes) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{b64encode(part).decode()}"}}


@dataclass(frozen=True)
class ModelReply:
    """A model's reply, as any back end gives it. The cache stores these fields."""

    text: str
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cut_short: bool = False  # by the limit on tokens
    log_likelihoods: Mapping[str, float] = field(default_factory=dict)  # of candidates for the first token
    refusal: str = ""  # why the model or its server withheld the answer, or broke it off
    has_reasoning: bool = False  # the server sent the model's thinking apart from the text, or counted it
    token_limit: int | None = None  # that it was asked for with; None if that was left to the server


@dataclass(frozen=True)
class ModelCall:
    """The record of one call, which goes into the bag."""

    model: str
    prompt_tokens: int
    completion_tokens: int
    latency: float  # s, with the waits between tries
    cached: bool
    reply: str
    problem: str  # why the reply was not used, or why there was none


class ChatBackend(Protocol):
    """What completes a request: an endpoint, or a model on this machine."""

    def complete(self, request: ModelRequest, canceled: Cancellation) -> ModelReply:
        """Raises `Fault` when there is no reply."""

    def close(self) -> None: ...
