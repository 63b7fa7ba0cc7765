"""The back end for endpoints of OpenAI's chat completions. The SDK backs off, and honours Retry-After."""

import asyncio
import threading
from concurrent.futures import CancelledError
from dataclasses import replace
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl

import openai

from vla_core.cancellation import Cancellation
from vla_core.models.completions import parse_completion, quoted
from vla_core.models.endpoint_errors import RETRY_DELAY, Cause, cause_of, optional_fields_named_in
from vla_core.models.messages import ModelReply, ModelRequest
from vla_core.models.settings import ModelSettings
from vla_core.status import BadSetup, Code, Ended, Fault

MAX_HTTP_RETRIES = 4
TIMEOUTS_PER_ENDPOINT_CALL = 3  # the limit on a whole call; the SDK's own time-out starts again with every byte
LOADING_POLL_S = 0.5
TOP_LOGPROBS = 20
# An endpoint's token limit includes reasoning, so one of these is added to what the answer may take.
REASONING_TOKENS = 8192
RAISED_REASONING_TOKENS = 32_768  # once a reply has been cut off
REDUCED_REASONING_TOKENS = 2048  # where the endpoint takes no more


class ChatEndpoint:
    """A `ChatBackend` over HTTP. What it learns of the endpoint, such as a field that it refuses, lasts."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._unsupported_fields: set[str] = set()
        self._reasoning_tokens = REASONING_TOKENS
        self._omits_token_limit = False  # the context window is too small for ours, and is the limit itself
        address, _, query = settings.base_url.partition("?")  # the SDK would add its path after the query
        self._client = openai.AsyncOpenAI(
            base_url=address or "https://api.openai.com/v1",
            default_query=dict(parse_qsl(query, keep_blank_values=True)),
            api_key=settings.api_key or "none",  # or the SDK would send OPENAI_API_KEY to someone else's endpoint
            timeout=settings.timeout,
            max_retries=MAX_HTTP_RETRIES,
            http_client=openai.DefaultAsyncHttpxClient(
                proxy=settings.proxy or None,
                trust_env=settings.trust_env,
                event_hooks={"response": [_set_retry_headers]},
            ),
        )
        # On a loop, a call can be dropped at any moment, and its connection with it.
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def complete(self, request: ModelRequest, canceled: Cancellation) -> ModelReply:
        author = self._settings.author
        limit_s = TIMEOUTS_PER_ENDPOINT_CALL * self._settings.timeout
        deadline = self._loop.time() + limit_s
        call = asyncio.run_coroutine_threadsafe(
            asyncio.wait_for(self._complete(request, deadline), limit_s), self._loop
        )
        try:
            with canceled.calling(call.cancel):
                return call.result()
        except CancelledError:
            raise Ended("Canceled.", Code.CANCELED) from None
        except (TimeoutError, openai.APITimeoutError):
            raise Fault(f"{author} did not answer within {limit_s:g} s. --model-timeout allows more.") from None
        except openai.APIStatusError as error:
            raise _explained(error, author) from None
        except openai.APIConnectionError as error:
            raise Fault(f"Cannot reach {author}: {error.__cause__ or error}") from None
        except (openai.OpenAIError, ValueError, TypeError, AttributeError, LookupError, OverflowError):
            raise Fault(f"{author} answered with something that is not a chat completion.") from None

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._client.close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _complete(self, request: ModelRequest, deadline: float) -> ModelReply:
        """Waits while the server loads its model."""
        while True:
            try:
                return await (self._first_token(request) if request.options else self._whole_reply(request))
            except openai.APIStatusError as error:
                if _cause(error) is not Cause.LOADING or self._loop.time() + 2 * LOADING_POLL_S > deadline:
                    raise
            await asyncio.sleep(LOADING_POLL_S)

    async def _first_token(self, request: ModelRequest) -> ModelReply:
        """It has no logprobs if the endpoint refuses them, or a reply this short."""
        try:
            return await self._send(request, request.max_tokens)
        except openai.APIStatusError as error:
            if _cause(error) is not Cause.INVALID_REQUEST:
                raise
        return ModelReply("")

    async def _whole_reply(self, request: ModelRequest) -> ModelReply:
        """One that our own limit cut off is asked for again with a larger one. The tokens of both are counted."""
        limit = self._settings.max_tokens or request.max_tokens + self._reasoning_tokens
        first = await self._send_within_context(request, limit)
        raised_limit = self._settings.max_tokens or request.max_tokens + RAISED_REASONING_TOKENS
        if not (first.cut_short and first.token_limit == limit < raised_limit):
            return first
        self._reasoning_tokens = RAISED_REASONING_TOKENS
        second = await self._send_within_context(request, raised_limit)
        return replace(
            second,
            prompt_tokens=first.prompt_tokens + second.prompt_tokens,
            completion_tokens=first.completion_tokens + second.completion_tokens,
        )

    async def _send_within_context(self, request: ModelRequest, limit: int) -> ModelReply:
        """If `limit` is refused as too large, tries none, which leaves it to the server, and then smaller ones."""
        smaller = (request.max_tokens + REDUCED_REASONING_TOKENS, request.max_tokens)
        limits = [None] if self._omits_token_limit else [limit, None]
        limits += [each for each in smaller if each < limit]
        while True:
            tried = limits.pop(0)
            try:
                reply = await self._send(request, tried)
            except openai.APIStatusError as error:
                if _cause(error) is not Cause.TOO_MANY_TOKENS or not limits:
                    raise
            else:
                self._omits_token_limit = tried is None and not self._settings.max_tokens
                return reply

    async def _send(self, request: ModelRequest, token_limit: int | None) -> ModelReply:
        """Goes again without each optional field that is refused."""
        while True:
            body = self._body(request, token_limit)
            try:
                reply = parse_completion(await self._client.chat.completions.create(**body))
                return replace(reply, token_limit=token_limit)
            except openai.APIStatusError as error:
                cause = _cause(error)
                if cause is Cause.CUT_OFF:
                    return ModelReply("", cut_short=True, token_limit=token_limit)
                named = optional_fields_named_in(error.message) & body.keys()
                if cause is not Cause.INVALID_REQUEST or not named:
                    raise
                if "reasoning_effort" in named and "value" in error.message.casefold():
                    author = self._settings.author
                    raise BadSetup(f"{author} does not take this reasoning effort. {quoted(error.message)}") from None
                self._unsupported_fields |= named

    def _body(self, request: ModelRequest, token_limit: int | None) -> dict[str, Any]:
        token_limit_field = "max_completion_tokens" if "max_tokens" in self._unsupported_fields else "max_tokens"
        body: dict[str, Any] = {
            "model": self._settings.name,
            "messages": request.messages(),
            "temperature": request.temperature,
            "seed": request.seed,
            "reasoning_effort": self._settings.reasoning_effort or None,
            token_limit_field: token_limit,
        }
        if request.schema:
            schema = {"name": "reply", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.options:
            body |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
        return {
            name: value for name, value in body.items() if value is not None and name not in self._unsupported_fields
        }


async def _set_retry_headers(response: Any) -> None:
    """The SDK decides on a retry by status and headers alone, so it is told here what an error's text means."""
    if not response.is_error:
        return
    await response.aread()
    if cause_of(response.status_code, response.text) is not Cause.TRANSIENT:
        response.headers["x-should-retry"] = "false"
    elif delay := RETRY_DELAY.search(response.text):
        response.headers.setdefault("retry-after", delay[1])


def _cause(error: openai.APIStatusError) -> Cause:
    return cause_of(error.status_code, error.response.text)


def _explained(error: openai.APIStatusError, author: str) -> Ended:
    """What no later call can mend is a `BadSetup`, which ends the run."""
    said = quoted(error.message)
    cause = _cause(error)
    if cause is Cause.NO_QUOTA or error.status_code == HTTPStatus.PAYMENT_REQUIRED:
        return BadSetup(f"{author} has no quota or credit left for this key; check the account's billing. {said}")
    match cause:
        case Cause.NO_ACCESS:
            return BadSetup(f"{author} refuses us; check the key, name and address. {said}")
        case Cause.NO_VISION:
            return BadSetup(f"{author} takes no pictures. Choose a vision-language model. {said}")
        case Cause.TOO_MANY_TOKENS:
            return Fault(f"The prompt does not fit the context window of {author}. {said}")
        case Cause.FILTERED:
            return Fault(f"{author} gave no answer: a content filter refused the prompt. {said}")
        case Cause.LOADING:
            return Fault(f"{author} is still loading its model. {said}")
    return Fault(f"{author} answered with HTTP {error.status_code}. {said}")
