"""WebSocket connections with the contest's limits and error codes."""

from starlette.websockets import WebSocket

from vla_arena_core.messages import error
from vla_core.web.websocket import MAX_MESSAGE_RATE_HZ, LimitedWebSocket

SEND_TIMEOUT_S = 5.0
RATE_LIMITED_ERROR = error(
    "protocol.rate_limited", f"more than {MAX_MESSAGE_RATE_HZ} messages a second", recoverable=True
)


def arena_websocket(socket: WebSocket) -> LimitedWebSocket:
    return LimitedWebSocket(socket, RATE_LIMITED_ERROR, SEND_TIMEOUT_S)
