"""A connection, on the contest's terms."""

from starlette.websockets import WebSocket

from vla_arena_core.messages import error
from vla_core.web.websocket import RATE, LimitedWebSocket

DEAF_AFTER = 5.0  # s
TOO_FAST = error("protocol.rate_limited", f"more than {RATE} messages a second", recoverable=True)


def line_on(socket: WebSocket) -> LimitedWebSocket:
    return LimitedWebSocket(socket, TOO_FAST, DEAF_AFTER)
