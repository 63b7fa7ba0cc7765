"""A stand-in for a chat endpoint on loopback, for tests and benchmarks. It has no model: a function answers."""

import json
import math
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True)
class RawResponse:
    """An HTTP response that the stand-in sends unchanged."""

    status: int
    body: str = "{}"
    headers: Mapping[str, str] = field(default_factory=dict)


def completion(text: str, **choice: Any) -> RawResponse:
    message = {"role": "assistant", "content": text}
    choices = [{"index": 0, "message": message, "finish_reason": "stop", **choice}]
    return RawResponse(200, json.dumps({"choices": choices, "usage": {"prompt_tokens": 100, "completion_tokens": 10}}))


def error_response(status: int, message: str, **fields: Any) -> RawResponse:
    return RawResponse(status, json.dumps({"error": {"message": message, **fields}}))


def after_reasoning(answer: Callable[[dict[str, Any]], Any], tokens: int) -> Callable[[dict[str, Any]], RawResponse]:
    """`answer`, behind the rules of OpenAI's reasoning models. It first spends `tokens` of each request's limit."""

    def reply(body: dict[str, Any]) -> RawResponse:
        if "max_tokens" in body:
            return error_response(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        if body.get("temperature", 1) != 1:
            return error_response(400, "Unsupported value: 'temperature' can only be 1 with this model.")
        if body.get("logprobs"):
            return error_response(403, "You are not allowed to request logprobs from this model")
        limit = body.get("max_completion_tokens", math.inf)
        text = _as_text(answer(body)) if limit > tokens else ""
        needed = tokens + 1 + len(text) // CHARACTERS_PER_TOKEN
        is_whole = needed <= limit
        message = {"role": "assistant", "content": text if is_whole else ""}
        choice = {"index": 0, "message": message, "finish_reason": "stop" if is_whole else "length"}
        usage = {
            "prompt_tokens": 100,
            "completion_tokens": min(needed, limit),
            "completion_tokens_details": {"reasoning_tokens": min(tokens, limit)},
        }
        return RawResponse(200, json.dumps({"choices": [choice], "usage": usage}))

    return reply


def _as_text(reply: Any) -> str:
    return reply if isinstance(reply, str) else json.dumps(reply)


@contextmanager
def serving(answer: Callable[[dict[str, Any]], Any]) -> Iterator[str]:
    """Yields the base URL. `answer` maps a request's body, with its `headers`, to text, JSON or a `RawResponse`."""

    class _Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = answer({**body, "headers": self.headers})
            if not isinstance(reply, RawResponse):
                reply = completion(_as_text(reply))
            with suppress(OSError):  # the client has given up
                self.send_response(reply.status)
                for name, value in {"Content-Type": "application/json", **reply.headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.body.encode())

        def log_message(self, *_: Any) -> None:
            pass

    class _Server(ThreadingHTTPServer):
        request_queue_size = 256

    with _Server(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
