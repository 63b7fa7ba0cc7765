"""Asks a model until its reply can be used, within limits, and keeps a record of every call."""

import json
import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import asdict, replace
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

from vla_core.cancellation import Cancellation
from vla_core.files import write_whole
from vla_core.models.exchange import Backend, ModelCall, Reply, Request
from vla_core.models.settings import ModelSettings
from vla_core.redaction import redact
from vla_core.status import BadSetup, Fault, Refused

MAX_PICTURES = 50
MAX_REQUEST_BYTES = 20_000_000  # as sent; the strictest of the common providers' caps
MAX_REPLY_CHARACTERS = 100_000
ATTEMPTS = 3

T = TypeVar("T")


class Unusable(ValueError):
    """What is wrong with a reply, in words that the model can act on."""


class ModelClient:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings, self.author = settings, settings.author
        self._calls: deque[ModelCall] = deque(maxlen=1000)
        self._backend = _backend(settings)

    def ask(self, request: Request, read: Callable[[str], T], canceled: Cancellation, attempts: int = ATTEMPTS) -> T:
        """`read` raises `Unusable` to send a reply back. After the last attempt, so does this."""

        def read_whole(reply: Reply) -> T:
            if reply.cut_short:
                raise Unusable("It was cut off by the limit on tokens, so it must be shorter.")
            if len(reply.text) > MAX_REPLY_CHARACTERS:
                raise Unusable(f"It is longer than {MAX_REPLY_CHARACTERS} characters.")
            return read(reply.text)

        request = replace(request, max_tokens=self._settings.max_tokens or request.max_tokens)
        while True:
            try:
                return self._exchange(request, read_whole, canceled)
            except _SentBack as sent_back:
                request = replace(request, corrections=(*request.corrections, sent_back.correction))
                if len(request.corrections) >= attempts:
                    raise Unusable(
                        f"{self.author} gave no usable reply in {attempts} tries. The last: {sent_back.correction[1]}"
                    ) from None

    def write(self, request: Request, canceled: Cancellation) -> str:
        """Free text, even if the limit on tokens cut it short."""

        def read(reply: Reply) -> str:
            if reply.cut_short and not reply.text.strip():
                raise Fault(f"{self.author} used all {request.max_tokens} tokens before it began to answer.")
            return reply.text[:MAX_REPLY_CHARACTERS]

        return self._exchange(request, read, canceled)

    def likelihoods(self, request: Request, options: Sequence[str], canceled: Cancellation) -> list[float]:
        """How likely the reply is to begin with each option, summing to 1. Their first tokens must differ."""
        words = [option.strip().casefold() for option in options]

        def read(reply: Reply) -> list[float]:
            if not reply.log_likelihoods:
                raise BadSetup(f"{self.author} gives no token likelihoods (logprobs). Choose a model that does.")
            weights = [0.0] * len(words)
            for token, value in reply.log_likelihoods.items():
                start = token.strip().casefold()
                begun = [index for index, word in enumerate(words) if start and word.startswith(start)]
                if len(begun) == 1:
                    weights[begun[0]] += math.exp(value)
            if not sum(weights):
                raise Fault(f"No likely first token of {self.author} tells {', '.join(options)} apart.")
            return [weight / sum(weights) for weight in weights]

        return self._exchange(replace(request, options=tuple(options), max_tokens=1, schema=None), read, canceled)

    def apart(self) -> "ModelClient":
        """The same model, with a record of calls of its own, for one of several tasks that run side by side."""
        other = copy(self)
        other._calls = deque(maxlen=self._calls.maxlen)
        return other

    def take_calls(self) -> list[ModelCall]:
        """The calls since this was last asked."""
        calls = []
        with suppress(IndexError):
            while True:
                calls.append(self._calls.popleft())
        return calls

    def close(self) -> None:
        self._backend.close()

    def _exchange(self, request: Request, read: Callable[[Reply], T], canceled: Cancellation) -> T:
        canceled.check()
        file, began = self._cache_file(request), time.monotonic()
        reply, problem = Reply(""), ""
        cached = _recall(file)
        try:
            reply = cached or self._backend.complete(request, canceled)
            reply = replace(reply, text=redact(reply.text).encode(errors="replace").decode())
            value = read(reply)
        except Exception as error:
            problem = str(error)
            if isinstance(error, Unusable):
                raise _SentBack((reply.text[:4000], problem)) from None
            raise
        finally:
            tokens = (0, 0) if cached else (reply.prompt_tokens, reply.completion_tokens)
            latency, text = time.monotonic() - began, reply.text[:MAX_REPLY_CHARACTERS]
            self._calls.append(ModelCall(self.author, *tokens, latency, bool(cached), text, problem))
        if file and not cached:  # only what could be used: a bad reply must not come back for ever
            write_whole(file, json.dumps(asdict(reply)).encode())
        return value

    def _cache_file(self, request: Request) -> Path | None:
        if (pictures := sum(isinstance(part, bytes) for part in request.parts)) > MAX_PICTURES:
            raise Refused(f"The request has {pictures} pictures; the limit is {MAX_PICTURES}.")
        body = json.dumps([self.author, request.messages(), request.schema, request.max_tokens, request.options])
        if len(body) > MAX_REQUEST_BYTES:
            raise Refused(f"The request takes {len(body) / 1e6:.0f} MB; the limit is {MAX_REQUEST_BYTES / 1e6:.0f} MB.")
        return self._settings.cache / f"{sha256(body.encode()).hexdigest()}.json" if self._settings.cache else None


class _SentBack(Exception):
    def __init__(self, correction: tuple[str, str]) -> None:
        self.correction = correction


def _recall(file: Path | None) -> Reply | None:
    with suppress(OSError, ValueError, TypeError):
        return Reply(**json.loads(file.read_bytes())) if file else None
    return None


def _backend(settings: ModelSettings) -> Backend:
    """Imported here: the SDK takes most of a second to load, which a graph without models is spared."""
    if settings.local:
        from vla_core.models.local import LocalModel

        return LocalModel(settings)
    from vla_core.models.endpoint import Endpoint

    return Endpoint(settings)
