"""What the servers share: a result is JSON text, and a failure is an ordinary result with an `error`."""

import json
import threading
from collections.abc import Callable, Mapping
from functools import partial, wraps
from typing import Any, Literal

import anyio
import numpy as np
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent

from vla_core.status import Ended

Camera = Literal["main", "wrist"]


class ToolServer(MCPServer):
    """An MCP server whose tools are blocking functions."""

    def offer(
        self,
        name: str,
        work: Callable[..., Any],
        description: str | None = None,
        on_cancel: Callable[[], object] | None = None,
    ) -> None:
        """`work` blocks, on a thread of its own, so that a stop is heard while another call waits.

        The description is its docstring by default. `on_cancel` runs if the client gives the call up.
        """

        @wraps(work)
        async def tool(**arguments: Any) -> Any:
            own_thread = anyio.CapacityLimiter(1)  # waiting calls could use the shared pool up
            try:
                result = await anyio.to_thread.run_sync(
                    partial(work, **arguments), abandon_on_cancel=True, limiter=own_thread
                )
            except anyio.get_cancelled_exc_class():
                if on_cancel:
                    threading.Thread(target=on_cancel, daemon=True).start()
                raise
            except Ended as ended:
                result = {"error": str(ended)}
            return json.dumps(result, ensure_ascii=False) if isinstance(result, dict) else result

        self.add_tool(tool, name=name, description=description, structured_output=False)

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        try:
            return await super().call_tool(name, arguments, context)
        except ToolError as error:
            return CallToolResult(content=[TextContent(type="text", text=json.dumps({"error": str(error)}))])


def status_block(status: Mapping[str, Any], frames: Mapping[str, np.ndarray]) -> str:
    shown = {**status, "frames": {camera: list(frame.shape) for camera, frame in frames.items()}}
    return "\n".join(["[VLA Status]", *(f"{key}: {value}" for key, value in shown.items())])
