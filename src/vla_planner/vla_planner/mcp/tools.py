"""What both servers share: results are one JSON text block, and a failure is an ordinary result with an `error`."""

import json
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

    def offer(self, name: str, work: Callable[..., Any]) -> None:
        """`work` blocks, on a thread of its own, so that a stop is heard while another call waits."""

        @wraps(work)
        async def tool(**arguments: Any) -> Any:
            try:
                result = await anyio.to_thread.run_sync(partial(work, **arguments), abandon_on_cancel=True)
            except Ended as ended:
                result = {"error": str(ended)}
            return json.dumps(result, ensure_ascii=False) if isinstance(result, dict) else result

        self.add_tool(tool, name=name, structured_output=False)

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        try:
            return await super().call_tool(name, arguments, context)
        except ToolError as error:
            return CallToolResult(content=[TextContent(type="text", text=json.dumps({"error": str(error)}))])


def status_block(status: Mapping[str, Any], frames: Mapping[str, np.ndarray]) -> str:
    shown = {**status, "frames": {camera: list(frame.shape) for camera, frame in frames.items()}}
    return "\n".join(["[VLA Status]", *(f"{key}: {value}" for key, value in shown.items())])
