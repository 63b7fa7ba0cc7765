"""The back end for endpoints of OpenAI's chat completions. The SDK backs off, and honours Retry-After."""

import asyncio
import threading
from concurrent.futures import CancelledError
from typing import Any
from urllib.parse import parse_qsl

import openai

from vla_core.cancellation import Cancellation
from vla_core.models.completions import parse_completion, quoted
from vla_core.models.messages import ModelReply, ModelRequest
from vla_core.models.settings import ModelSettings
from vla_core.status import BadSetup, Code, Ended, Fault

MAX_HTTP_RETRIES = 4
TIMEOUTS_PER_ENDPOINT_CALL = 3  # the limit on a whole call; the SDK's own time-out starts again with every byte
# The fields that not every endpoint takes, with the words by which a refusal names it.
OPTIONAL_FIELDS = {
    "max_tokens": ("max_completion_tokens",),
    "temperature": ("temperature",),
    "seed": ("seed",),
    "response_format": ("response_format", "json_schema", "structured output"),
}
TOP_LOGPROBS = 20


class ChatEndpoint:
    """A `Backend` over HTTP. An optional field that the endpoint refuses is left out from then on."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._unsupported_fields: set[str] = set()
        address, _, query = settings.base_url.partition("?")  # the SDK would add its path after the query
        self._client = openai.AsyncOpenAI(
            base_url=address or "https://api.openai.com/v1",
            default_query=dict(parse_qsl(query, keep_blank_values=True)),
            api_key=settings.api_key or "none",  # or the SDK would send OPENAI_API_KEY to someone else's endpoint
            timeout=settings.timeout,
            max_retries=MAX_HTTP_RETRIES,
            http_client=openai.DefaultAsyncHttpxClient(proxy=settings.proxy or None, trust_env=settings.trust_env),
        )
        # On a loop, a call can be dropped at any moment, and its connection with it.
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def complete(self, request: ModelRequest, canceled: Cancellation) -> ModelReply:
        settings = self._settings
        limit_s = TIMEOUTS_PER_ENDPOINT_CALL * self._settings.timeout
        call = asyncio.run_coroutine_threadsafe(asyncio.wait_for(self._create(request), limit_s), self._loop)
        try:
            with canceled.calling(call.cancel):
                return parse_completion(call.result())
        except CancelledError:
            raise Ended("Canceled.", Code.CANCELED) from None
        except (TimeoutError, openai.APITimeoutError):
            raise Fault(f"{settings.author} did not answer within {limit_s:g} s.") from None
        except openai.APIStatusError as error:
            said = quoted(error.message)
            if error.status_code in (401, 403, 404):
                raise BadSetup(f"{settings.author} refuses us; check the key, name and address. {said}") from None
            raise Fault(f"{settings.author} answered with HTTP {error.status_code}. {said}") from None
        except openai.APIConnectionError as error:
            raise Fault(f"Cannot reach {settings.author}: {error.__cause__ or error}") from None
        except (openai.OpenAIError, ValueError, TypeError, AttributeError, LookupError, OverflowError):
            raise Fault(f"{settings.author} answered with something that is not a chat completion.") from None

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._client.close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _create(self, request: ModelRequest) -> Any:
        while True:
            body = self._body(request)
            try:
                return await self._client.chat.completions.create(**body)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                named = _optional_fields_named_in(error.message) & body.keys()
                if not named:
                    raise
                self._unsupported_fields |= named

    def _body(self, request: ModelRequest) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self._settings.name, "messages": request.messages()}
        body["temperature"] = request.temperature
        if request.seed is not None:
            body["seed"] = request.seed
        token_limit_field = "max_completion_tokens" if "max_tokens" in self._unsupported_fields else "max_tokens"
        body[token_limit_field] = request.max_tokens
        if request.schema:
            schema = {"name": "reply", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.options:
            body |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
        return {name: value for name, value in body.items() if name not in self._unsupported_fields}


def _optional_fields_named_in(refusal: str) -> set[str]:
    return {field for field, words in OPTIONAL_FIELDS.items() if any(word in refusal for word in words)}
