"""The model client: retries until a reply is usable, enforces size limits, caches, and records every call."""

import json
import threading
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
from vla_core.config.files import write_atomically
from vla_core.models.likelihoods import (
    MIN_OPTIONS_PROBABILITY,
    NoLikelihoods,
    NoLogprobs,
    named_option,
    option_probabilities,
)
from vla_core.models.messages import ChatBackend, ModelCall, ModelReply, ModelRequest
from vla_core.models.replies import UnusableReply, without_thinking
from vla_core.models.settings import ModelSettings
from vla_core.redaction import redact, redact_values
from vla_core.status import Fault, Refused

__all__ = ["ModelClient", "UnusableReply"]

MAX_PICTURES = 50
MAX_REQUEST_BYTES = 20_000_000  # as sent; the strictest of the common providers' caps
MAX_REPLY_CHARACTERS = 100_000
MAX_QUOTED_CHARACTERS = 4000  # of a reply that is sent back
MAX_QUOTED_TRUNCATED_CHARACTERS = 200  # of one that was cut off, which may have filled the context window
MAX_REPLY_ATTEMPTS = 3
MAX_RECORDED_CALLS = 1000
MAX_WORD_TOKENS = 128  # for a reply that names an option, and may go on to explain
TOKEN_LIMIT_ADVICE = "Raise --model-max-tokens or the server's context window, or lower --reasoning-effort."

T = TypeVar("T")


class _TruncatedReply(UnusableReply):
    """The limit on tokens is ours, so this is never scored as the model's failure."""


class ModelClient:
    """The one way in which the stack calls a language or vision-language model."""

    def __init__(self, settings: ModelSettings) -> None:
        self.author = settings.author
        self.is_local = settings.local
        self.chose_by_word = False  # whether any of its likelihoods came from a reply's word
        self._settings = settings
        self._has_no_logprobs = threading.Event()  # shared with the copies that `apart` makes
        self._calls: deque[ModelCall] = deque(maxlen=MAX_RECORDED_CALLS)
        self._backend = _open_backend(settings)

    def ask(
        self,
        request: ModelRequest,
        read: Callable[[str], T],
        canceled: Cancellation,
        attempts: int = MAX_REPLY_ATTEMPTS,
    ) -> T:
        """`read` gets the reply without its thinking, and raises `UnusableReply` to send it back.

        After the last attempt, that error is raised here. A refusal, or a last reply that was cut off, is a `Fault`.
        """
        if self._settings.local:  # an endpoint's back end chooses the limit itself
            request = replace(request, max_tokens=self._settings.max_tokens or request.max_tokens)
        while True:
            try:
                return self._exchange(request, lambda reply: read(_final_answer(reply)), canceled)
            except _RejectedReply as rejected:
                correction = (rejected.reply, str(rejected.problem))
                request = replace(request, corrections=(*request.corrections, correction))
                if len(request.corrections) >= attempts:
                    kind = Fault if isinstance(rejected.problem, _TruncatedReply) else UnusableReply
                    tries = f" in {attempts} tries. The last:" if attempts > 1 else "."
                    advice = f" {TOKEN_LIMIT_ADVICE}" if kind is Fault else ""
                    raise kind(f"{self.author} gave no usable reply{tries} {rejected.problem}{advice}") from None

    def write(self, request: ModelRequest, canceled: Cancellation) -> str:
        """Free text, without thinking. A reply that is not a whole answer is a `Fault`."""
        try:
            return self.ask(request, str, canceled, attempts=1)
        except UnusableReply as problem:
            raise Fault(str(problem)) from None

    def likelihoods(
        self,
        request: ModelRequest,
        options: Sequence[str],
        canceled: Cancellation,
        min_probability: float = MIN_OPTIONS_PROBABILITY,
    ) -> list[float]:
        """How likely the reply is to begin with each option, summing to 1. Their first tokens must differ.

        Without logprobs, or if the options together have less than `min_probability`, the model is asked for its
        whole reply. The option that it names then gets 1, and `chose_by_word` is set.
        """

        def read(reply: ModelReply) -> list[float]:
            return option_probabilities(reply, options, self.author, min_probability)

        request = replace(request, schema=None)
        has_no_logprobs = self._has_no_logprobs.is_set()
        if not has_no_logprobs:
            try:
                return self._exchange(replace(request, options=tuple(options), max_tokens=1), read, canceled)
            except NoLikelihoods as problem:
                has_no_logprobs = isinstance(problem, NoLogprobs)
        chosen = self._choose_by_word(request, options, canceled)
        if has_no_logprobs:  # known only now: a request that fails both ways says nothing about logprobs
            self._has_no_logprobs.set()
        return [float(index == chosen) for index in range(len(options))]

    def apart(self) -> "ModelClient":
        """The same model, with a record of calls of its own, for one of several tasks that run side by side."""
        other = copy(self)
        other.chose_by_word = False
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

    def _choose_by_word(self, request: ModelRequest, options: Sequence[str], canceled: Cancellation) -> int:
        request = replace(request, max_tokens=MAX_WORD_TOKENS)
        try:
            chosen = self.ask(request, lambda answer: named_option(answer, options), canceled)
        except UnusableReply as problem:
            raise Fault(str(problem)) from None
        self.chose_by_word = True
        return chosen

    def _exchange(self, request: ModelRequest, read: Callable[[ModelReply], T], canceled: Cancellation) -> T:
        canceled.check()
        key = self._checked_key(request)
        file = self._settings.cache / f"{sha256(key.encode()).hexdigest()}.json" if self._settings.cache else None
        began = time.monotonic()
        cached = _read_cached(file)
        if cached:
            with suppress(UnusableReply, Fault):  # one that cannot be used is asked for afresh
                cached = _redacted(cached)
                value = read(cached)
                self._calls.append(ModelCall(self.author, 0, 0, time.monotonic() - began, True, cached.text, ""))
                return value
        reply = ModelReply("")
        problem = ""
        try:
            reply = _redacted(self._backend.complete(request, canceled))
            if reply.refusal:
                raise Fault(f"{self.author} gave no answer: {reply.refusal}")
            value = read(reply)
        except Exception as error:
            problem = str(error)
            if isinstance(error, UnusableReply):
                quoted = MAX_QUOTED_TRUNCATED_CHARACTERS if reply.cut_short else MAX_QUOTED_CHARACTERS
                raise _RejectedReply(reply.text[:quoted], error) from None
            raise
        finally:
            tokens = (reply.prompt_tokens, reply.completion_tokens)
            latency = time.monotonic() - began
            text = reply.text[:MAX_REPLY_CHARACTERS]
            self._calls.append(ModelCall(self.author, *tokens, latency, False, text, problem))
        if file:  # only what could be used: a bad reply must not come back for ever
            write_atomically(file, json.dumps(asdict(reply)).encode())
        return value

    def _checked_key(self, request: ModelRequest) -> str:
        """All that determines the reply, as JSON. A request that is too large is refused."""
        pictures = sum(isinstance(part, bytes) for part in request.parts)
        if pictures > MAX_PICTURES:
            raise Refused(f"The request has {pictures} pictures; the limit is {MAX_PICTURES}.")
        model = [self._settings.identity, self._settings.digest]
        sampling = [request.max_tokens, request.temperature, request.seed]
        limits = [limit for limit in (self._settings.max_tokens, self._settings.reasoning_effort) if limit]
        body = json.dumps([model, request.messages(), request.schema, request.options, sampling, *limits])
        if len(body) > MAX_REQUEST_BYTES:
            raise Refused(f"The request takes {len(body) / 1e6:.0f} MB; the limit is {MAX_REQUEST_BYTES / 1e6:.0f} MB.")
        return body


class _RejectedReply(Exception):
    def __init__(self, reply: str, problem: UnusableReply) -> None:
        self.reply = reply
        self.problem = problem


def _final_answer(reply: ModelReply) -> str:
    if reply.cut_short:  # even without a tag it may be thinking, which some templates open in the prompt
        raise _TruncatedReply(f"It was cut off by {_limit_reached(reply)}, so it must be shorter.")
    if len(reply.text) > MAX_REPLY_CHARACTERS:
        raise UnusableReply(f"It is longer than {MAX_REPLY_CHARACTERS} characters.")
    answer = without_thinking(reply.text)
    has_thinking = reply.has_reasoning or answer != reply.text
    if has_thinking and not answer.strip():
        raise UnusableReply("It holds thinking, and no answer after that.")
    return answer


def _limit_reached(reply: ModelReply) -> str:
    """A server whose context window is full reports that just as it does a limit."""
    if reply.token_limit is None:
        return "the limit on tokens"
    limit = f"the limit of {reply.token_limit} tokens"
    return limit if reply.completion_tokens >= reply.token_limit else f"the context window, or {limit}"


def _redacted(reply: ModelReply) -> ModelReply:
    text = redact(reply.text).encode(errors="replace").decode()  # half of a surrogate pair is no text
    return replace(reply, text=text, log_likelihoods=redact_values(reply.log_likelihoods))


def _read_cached(file: Path | None) -> ModelReply | None:
    with suppress(OSError, ValueError, TypeError):
        return ModelReply(**json.loads(file.read_bytes())) if file else None
    return None


def _open_backend(settings: ModelSettings) -> ChatBackend:
    """Imported here: the SDK takes most of a second to load, which a graph without models is spared."""
    if settings.local:
        from vla_core.models.local import LocalModel

        return LocalModel(settings)
    from vla_core.models.endpoint import ChatEndpoint

    return ChatEndpoint(settings)
