"""The tools of an MCP robot back end, as blocking calls."""

import json
from base64 import b64decode
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from vla_core.images import decode_image
from vla_core.redaction import redact
from vla_core.status import BadSetup, Fault
from vla_core.terminal import relayed_stderr
from vla_planner.mcp.backend import search_path

REQUIRED_TOOLS = ("vla_observe", "vla_start", "vla_status", "vla_verify_once", "vla_stop")
TOOL_TIMEOUT_S = 110.0  # just under what our own clients wait


class BackendSession:
    """An MCP session with a back end, which runs as a child process."""

    def __init__(self, command: Sequence[str]) -> None:
        """The server gets PATH and the few other variables that MCP passes on, and so none of our keys."""
        server = StdioServerParameters(command=command[0], args=list(command[1:]), env={"PATH": search_path()})
        self._stack = ExitStack()
        transport = stdio_client(server, self._stack.enter_context(relayed_stderr()))
        client = Client(transport, read_timeout_seconds=TOOL_TIMEOUT_S, mode="legacy", validate_tool_results=False)
        self._portal = self._stack.enter_context(start_blocking_portal())
        try:
            self._client = self._stack.enter_context(self._portal.wrap_async_context_manager(client))
            offered = {tool.name for tool in self._portal.call(self._client.list_tools).tools}
        except Exception as error:
            self.close()
            raise BadSetup(f"The MCP back end {command[0]} did not start: {_innermost(error)}") from None
        if missing := [tool for tool in REQUIRED_TOOLS if tool not in offered]:
            self.close()
            raise BadSetup(f"The MCP back end {command[0]} lacks the tools {', '.join(missing)}.")

    def ask(self, tool: str, **arguments: Any) -> dict[str, Any]:
        answer, _ = self._call(tool, arguments)
        if not answer and tool != "vla_stop":
            raise Fault(f"The back end's {tool} gave no JSON object.")
        return answer

    def frames(self, cameras: Sequence[str]) -> dict[str, np.ndarray]:
        """Images come in the order asked for, without labels. A back end may have only the first camera."""
        _, content = self._call("vla_observe", {"cameras": list(cameras)})
        try:
            images = [decode_image(b64decode(block.data)) for block in content if block.type == "image"]
        except (OSError, ValueError) as error:
            raise Fault(f"The back end's vla_observe gave an image that cannot be read: {error}") from None
        if not images:
            raise Fault("The back end's vla_observe gave no image.")
        return dict(zip(cameras, images, strict=False))

    def close(self) -> None:
        self._stack.close()

    def _call(self, tool: str, arguments: dict[str, Any]) -> tuple[dict[str, Any], list[Any]]:
        try:
            result = self._portal.call(self._client.call_tool, tool, arguments)
        except Exception as error:
            raise Fault(f"The back end did not answer {tool}: {_innermost(error)}") from None
        text = next((block.text for block in result.content if block.type == "text"), "")
        try:
            answer = json.loads(text)
        except ValueError:
            answer = {}
        answer = answer if isinstance(answer, dict) else {}
        # In a status, `error` describes the task; anywhere else it means that the call failed.
        if result.is_error or (answer.get("error") and "state" not in answer):
            raise Fault(f"The back end refused {tool}: {redact(str(answer.get('error') or text))[:300]}")
        return answer, result.content


def _innermost(error: BaseException) -> str:
    return _innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else str(error) or repr(error)
