"""Serving the browser console, for `vla console` and for `--watch`."""

import errno
import os
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from socket import socket

from vla_bringup.graphs.sim import ROBOT_NODE
from vla_console.console import LOOPBACK, Console
from vla_core.status import Refused
from vla_core.web.server import listen
from vla_ros.runtime.supervisor import Graph

DEFAULT_CONSOLE_PORT = 8788
DEFAULT_RUNS_FOLDER = Path("runs")


def with_speed_limit(graph: Graph, speed: float) -> Graph:
    """Limits a lock-step robot to `speed` times real time, so that a person can follow it. 0 is no limit."""
    nodes = [node.configured(speed=speed) if node.module == ROBOT_NODE.module else node for node in graph.nodes]
    return replace(graph, nodes=tuple(nodes))


@contextmanager
def serve_console(console: Console, port: int | None) -> Iterator[None]:
    """Prints its address, and opens it in a browser if there is a display."""
    with _listen(port) as listener, console.serving(listener):
        url = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        print(f"Console: {url}", flush=True)
        # With no display, a text-mode browser would take the terminal over.
        has_display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        if sys.stdout.isatty() and has_display:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        yield


def _listen(port: int | None) -> socket:
    try:
        return listen(LOOPBACK, DEFAULT_CONSOLE_PORT if port is None else port)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return listen(LOOPBACK, 0)
        raise Refused(f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. Choose another --port.") from None
