"""Endpoint errors: the cause of an HTTP error. Providers agree on neither statuses nor codes, so its text decides."""

import re
from enum import Enum, auto
from http import HTTPStatus


class Cause(Enum):
    """Why an endpoint did not complete a request."""

    TOO_MANY_TOKENS = auto()  # the prompt and the token limit exceed the context window, the credit or a rate limit
    CUT_OFF = auto()  # the token limit ran out during reasoning, and the endpoint calls that an error
    NO_QUOTA = auto()
    NO_ACCESS = auto()  # a wrong key, model name or address
    NO_VISION = auto()
    FILTERED = auto()
    LOADING = auto()
    INVALID_REQUEST = auto()
    TRANSIENT = auto()  # a rate limit, or a fault of the server


# The first that matches counts.
CAUSE_PATTERNS = {
    Cause.CUT_OFF: r"output limit was reached",
    Cause.TOO_MANY_TOKENS: (
        r"context[ _](length|size|window|limit)|max(imum)?[ _]model[ _]len|prompt is too long|fewer max_tokens"
        r"|max_\w*tokens\W*( is too large|must be (<=|less than|at most)|\d+ > \d+)"
        r"|range of max_tokens|request too large"
    ),
    # Gemini says "exceeded your current quota" of a limit for each minute too, which passes.
    Cause.NO_QUOTA: r"insufficient[ _](quota|balance|credits)|credit balance|billing_(hard_limit|not_active)|per-?day",
    Cause.NO_ACCESS: r"valid api key|incorrect api key",
    Cause.NO_VISION: r"image input|not a multimodal model|image_url is only supported",
    Cause.FILTERED: r"content_filter|content_policy|flagged",
    Cause.LOADING: r"loading model|currently loading",
}
CAUSES_BY_STATUS: dict[int, Cause] = {
    HTTPStatus.BAD_REQUEST: Cause.INVALID_REQUEST,
    HTTPStatus.UNAUTHORIZED: Cause.NO_ACCESS,
    HTTPStatus.PAYMENT_REQUIRED: Cause.NO_QUOTA,
    HTTPStatus.FORBIDDEN: Cause.NO_ACCESS,
    HTTPStatus.NOT_FOUND: Cause.NO_ACCESS,
    HTTPStatus.UNPROCESSABLE_ENTITY: Cause.INVALID_REQUEST,
}
# The fields that not every endpoint takes, with the words by which a refusal names each.
OPTIONAL_FIELDS = {
    "max_tokens": r"max_completion_tokens",
    "temperature": r"temperature",
    "seed": r"seed",
    "response_format": r"response_format|(json|response)[_ ]schema|structured output|grammar",
    "reasoning_effort": r"reasoning[_. ]?effort|not support thinking|thinking.{0,10} is not supported",
}
RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')  # Gemini's, which sends no Retry-After


def cause_of(status: int, text: str) -> Cause:
    for cause, pattern in CAUSE_PATTERNS.items():
        if re.search(pattern, text, re.IGNORECASE):
            return cause
    if status == HTTPStatus.FORBIDDEN and "logprobs" in text:  # from OpenAI's reasoning models, with a good key
        return Cause.INVALID_REQUEST
    return CAUSES_BY_STATUS.get(status, Cause.TRANSIENT)


def optional_fields_named_in(text: str) -> set[str]:
    return {field for field, pattern in OPTIONAL_FIELDS.items() if re.search(pattern, text, re.IGNORECASE)}
