"""A websocket whose other end may be silent, deaf, too fast or wrong."""

import asyncio
import json
import time
from contextlib import suppress
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

Message = dict[str, Any]

MAX_MESSAGE_BYTES = 16 * 1024
RATE = 100  # messages a second, and in a burst


class CloseRequest(Exception):
    """The conversation ends, with these last words if there are any."""

    def __init__(self, words: Message | None = None) -> None:
        self.words = words


class LimitedWebSocket:
    def __init__(self, socket: WebSocket, too_fast: Message, deaf_after: float) -> None:
        """It ends with the words `too_fast` beyond the rate, and with none after `deaf_after` s without reading."""
        self._too_fast, self._deaf_after = too_fast, deaf_after
        self.socket, self.allowance, self._counted_at = socket, float(RATE), time.monotonic()

    async def __aenter__(self) -> "LimitedWebSocket":
        await self.socket.accept()
        return self

    async def __aexit__(self, kind: object, ending: BaseException | None, trace: object) -> bool:
        with suppress(CloseRequest):
            if isinstance(ending, CloseRequest) and ending.words:
                await self.send(ending.words)
            await self._put({"type": "websocket.close", "code": 1000})
        return isinstance(ending, CloseRequest)

    async def send(self, message: Message | str) -> None:
        text = message if isinstance(message, str) else json.dumps(message)
        await self._put({"type": "websocket.send", "text": text})

    async def receive(self, deadline: float) -> Message | None:
        """The next JSON object, or None at the deadline. Anything else is dropped."""
        while (left := deadline - time.monotonic()) > 0:
            try:
                async with asyncio.timeout(left):
                    event = await self.socket.receive()
            except TimeoutError:
                break
            if event["type"] == "websocket.disconnect":
                raise CloseRequest
            self._count()
            with suppress(ValueError, RecursionError):
                if isinstance(message := json.loads(event.get("text") or event.get("bytes") or ""), dict):
                    return message
        return None

    async def pause(self, seconds: float) -> None:
        """Hearing nothing but the end of the connection."""
        deadline = time.monotonic() + seconds
        while await self.receive(deadline) is not None:
            pass

    def _count(self) -> None:
        elapsed, self._counted_at = (now := time.monotonic()) - self._counted_at, now
        self.allowance = min(RATE, self.allowance + RATE * elapsed) - 1
        if self.allowance < 0:
            raise CloseRequest(self._too_fast)

    async def _put(self, event: Message) -> None:
        try:
            async with asyncio.timeout(self._deaf_after):
                await self.socket.send(event)
        except (OSError, RuntimeError, WebSocketDisconnect):
            raise CloseRequest from None
