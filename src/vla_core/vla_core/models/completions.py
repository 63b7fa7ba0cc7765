"""Parsing of chat completions. The SDK does not check what a server sends against its types."""

import math
from typing import Any

import numpy as np

from vla_core.models.messages import ModelReply
from vla_core.redaction import redact

MAX_SERVER_QUOTE_CHARACTERS = 300
# Values of `finish_reason`. OpenAI's come first; the others are those of servers that imitate it.
NORMAL_FINISH_REASONS = ("stop", "", "eos", "eos_token", "stop_sequence", "end_turn")
TRUNCATED_FINISH_REASONS = ("length", "max_tokens", "model_length")
REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details")


def parse_completion(completion: Any) -> ModelReply:
    error = getattr(completion, "error", None)  # a gateway may report one with HTTP 200
    if error:
        return ModelReply("", refusal=f"its server reported an error: {quoted(error)}")
    choice = completion.choices[0]
    finish_reason = (choice.finish_reason or "").casefold()
    text = _text(getattr(choice.message, "content", None))  # Gemini leaves the message out if it has no text
    has_reasoning = _has_reasoning(choice.message, completion.usage)
    prompt_tokens = _token_count(completion.usage, "prompt_tokens")
    generated_tokens = _token_count(completion.usage, "total_tokens") - prompt_tokens  # Gemini's count of reasoning
    return ModelReply(
        text or "",
        prompt_tokens,
        max(_token_count(completion.usage, "completion_tokens"), generated_tokens),
        cut_short=finish_reason in TRUNCATED_FINISH_REASONS,
        log_likelihoods=_first_token_logprobs(choice),
        refusal=_refusal(choice.message, finish_reason, is_empty=text is None and not has_reasoning),
        has_reasoning=has_reasoning,
    )


def quoted(said: object) -> str:
    """What a server said, for a message."""
    return " ".join(redact(str(said)).split())[:MAX_SERVER_QUOTE_CHARACTERS]


def _text(content: Any) -> str | None:
    """Some servers send a list of parts, with the thinking in parts of another type."""
    if content is None or isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part["type"] == "text")


def _has_reasoning(message: Any, usage: Any) -> bool:
    if _token_count(getattr(usage, "completion_tokens_details", None), "reasoning_tokens"):
        return True
    return any(str(getattr(message, name, None) or "").strip() for name in REASONING_FIELDS)


def _refusal(message: Any, finish_reason: str, is_empty: bool) -> str:
    if refusal := getattr(message, "refusal", None):
        return f"it refused: {quoted(refusal)}"
    if finish_reason.startswith("content_filter"):
        return f"a content filter stopped the reply (finish_reason {quoted(finish_reason)})."
    if finish_reason not in (*NORMAL_FINISH_REASONS, *TRUNCATED_FINISH_REASONS):
        return f"its server ended the reply with the finish_reason '{quoted(finish_reason)}'."
    if is_empty and finish_reason in NORMAL_FINISH_REASONS:
        return "its reply has no content."
    return ""


def _token_count(usage: Any, name: str) -> int:
    return max(0, int(getattr(usage, name, 0) or 0))


def _first_token_logprobs(choice: Any) -> dict[str, float]:
    if not (choice.logprobs and choice.logprobs.content):
        return {}
    logprobs: dict[str, float] = {}
    for candidate in choice.logprobs.content[0].top_logprobs or ():
        token = str(candidate.token)
        logprob = math.nan if candidate.logprob is None else float(candidate.logprob)  # JSON's null for NaN
        if token in logprobs:  # two tokens may be spelt alike
            logprob = float(np.logaddexp(logprobs[token], logprob))
        logprobs[token] = logprob
    return logprobs
