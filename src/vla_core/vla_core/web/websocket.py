"""A WebSocket with time-outs, and limits on size and rate."""

import asyncio
import json
import time
from contextlib import suppress
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

Message = dict[str, Any]

MAX_MESSAGE_BYTES = 16 * 1024
MAX_MESSAGE_RATE_HZ = 100  # also the size of the largest burst
NORMAL_CLOSURE = 1000  # the close code of RFC 6455


class CloseRequest(Exception):
    """Raised in a handler to close its connection, after sending `final_message` if there is one."""

    def __init__(self, final_message: Message | None = None) -> None:
        self.final_message = final_message


class LimitedWebSocket:
    """A server's end of a connection that carries JSON objects.

    It closes with `rate_limit_message` if the peer sends too fast, and silently if the peer does not read for
    `send_timeout_s`. The rate is limited by a token bucket, whose level is `rate_tokens`.
    """

    def __init__(self, socket: WebSocket, rate_limit_message: Message, send_timeout_s: float) -> None:
        self.socket = socket
        self.rate_tokens = float(MAX_MESSAGE_RATE_HZ)
        self._refilled_at = time.monotonic()
        self._rate_limit_message = rate_limit_message
        self._send_timeout_s = send_timeout_s

    async def __aenter__(self) -> "LimitedWebSocket":
        await self.socket.accept()
        return self

    async def __aexit__(self, exception_type: object, exception: BaseException | None, traceback: object) -> bool:
        with suppress(CloseRequest):
            if isinstance(exception, CloseRequest) and exception.final_message:
                await self.send(exception.final_message)
            await self._send_event({"type": "websocket.close", "code": NORMAL_CLOSURE})
        return isinstance(exception, CloseRequest)

    async def send(self, message: Message | str) -> None:
        text = message if isinstance(message, str) else json.dumps(message)
        await self._send_event({"type": "websocket.send", "text": text})

    async def receive(self, deadline: float) -> Message | None:
        """The next JSON object, or None at the deadline on the monotonic clock. Other messages are dropped."""
        while (remaining_s := deadline - time.monotonic()) > 0:
            try:
                async with asyncio.timeout(remaining_s):
                    event = await self.socket.receive()
            except TimeoutError:
                break
            if event["type"] == "websocket.disconnect":
                raise CloseRequest
            self._spend_rate_token()
            with suppress(ValueError, RecursionError):
                message = json.loads(event.get("text") or event.get("bytes") or "")
                if isinstance(message, dict):
                    return message
        return None

    async def pause(self, seconds: float) -> None:
        """Wait, and drop the messages that arrive. A disconnection still raises `CloseRequest`."""
        deadline = time.monotonic() + seconds
        while await self.receive(deadline) is not None:
            pass

    def _spend_rate_token(self) -> None:
        now = time.monotonic()
        refill = MAX_MESSAGE_RATE_HZ * (now - self._refilled_at)
        self._refilled_at = now
        self.rate_tokens = min(MAX_MESSAGE_RATE_HZ, self.rate_tokens + refill) - 1
        if self.rate_tokens < 0:
            raise CloseRequest(self._rate_limit_message)

    async def _send_event(self, event: Message) -> None:
        try:
            async with asyncio.timeout(self._send_timeout_s):
                await self.socket.send(event)
        except (OSError, RuntimeError, WebSocketDisconnect):
            raise CloseRequest from None
