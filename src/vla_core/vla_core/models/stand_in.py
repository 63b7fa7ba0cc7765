"""A stand-in for a chat endpoint on loopback, for tests and benchmarks. It has no model: a function answers."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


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


@contextmanager
def serving(answer: Callable[[dict[str, Any]], Any]) -> Iterator[str]:
    """Yields the base URL. `answer` maps a request's body, with its `headers`, to text, JSON or a `RawResponse`."""

    class _Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = answer({**body, "headers": self.headers})
            if not isinstance(reply, RawResponse):
                reply = completion(reply if isinstance(reply, str) else json.dumps(reply))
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
