"""A session of the official MCP client with one of our servers, for a test that blocks."""

import json
import os
import sys
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from graphs import eventually
from mcp import Client, StdioServerParameters

COMMAND = [sys.executable, "-m", "vla_bringup.cli", "mcp"]


class Session:
    def __init__(self, portal, client, prefix):
        self.portal = portal
        self.client = client
        self._prefix = prefix

    def start(self, tool, **arguments):
        """The call's future."""
        return self.portal.start_task_soon(self.client.call_tool, self._prefix + tool, arguments)

    def content(self, tool, **arguments):
        result = self.start(tool, **arguments).result()
        assert not result.is_error
        return result.content

    def __call__(self, tool, **arguments):
        (block,) = self.content(tool, **arguments)
        return json.loads(block.text)

    def until(self, condition, tool, **arguments):
        return eventually(lambda: answer if condition(answer := self(tool, **arguments)) else None)


@contextmanager
def session(server, *words, mode="auto", **environment):
    arguments = [*COMMAND[1:], server, *map(str, words)]
    parameters = StdioServerParameters(command=COMMAND[0], args=arguments, env=os.environ | environment)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(parameters, mode=mode)) as client:
        yield Session(portal, client, prefix="" if server == "agent" else "vla_")
