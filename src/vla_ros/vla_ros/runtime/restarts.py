"""Node restarts: when one is made, and how the graph learns of it. DDS goes on listing a dead node for 20 s."""

import json
import os
import signal
import time
from collections import Counter, deque
from collections.abc import Callable
from pathlib import Path
from threading import Lock

from rclpy.node import Node

from vla_core.status import Fault
from vla_interfaces.msg import Restart
from vla_ros.topics import Topic

RESTARTS = Topic("restarts", Restart, kept=True)
PREDECESSOR = "VLA_PREDECESSOR"  # in a successor's environment
STOP_FILE = "VLA_STOP_FILE"  # in each node's environment: a file that is not empty while the stop is latched
BAD_SETUP_STATUS = 2
MAX_CRASHES = 3  # of one node within the window, after which a restart will not mend it
CRASH_WINDOW_S = 20.0
_listener_lock = Lock()


def exit_description(name: str, status: int) -> str:
    how = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
    return f"The {name} node {how}."


class RestartPolicy:
    """Decides whether a node that died is restarted. The supervisor and the launch files each keep one."""

    def __init__(self) -> None:
        self._crashes: dict[str, deque[float]] = {}
        # In this process's memory, so that it outlives any node and is never left behind.
        self._stop_file = open(os.memfd_create("vla-stop"), "rb")  # noqa: SIM115
        self.environment = {STOP_FILE: f"/proc/{os.getpid()}/fd/{self._stop_file.fileno()}"}  # for every node

    def after(self, name: str, status: int) -> dict[str, str] | None:
        """The environment that its successor needs, or None if it should have none."""
        crashes = self._crashes.setdefault(name, deque(maxlen=MAX_CRASHES))
        if status != -signal.SIGKILL:
            crashes.append(time.monotonic())
        crash_loop = len(crashes) == MAX_CRASHES and time.monotonic() - crashes[0] < CRASH_WINDOW_S
        if status == BAD_SETUP_STATUS or crash_loop:
            return None
        restart = {"message": f"{exit_description(name, status)} It was restarted.", "died": time.time()}
        return self.environment | {PREDECESSOR: json.dumps(restart)}


def stop_was_latched() -> bool:
    """Whether this node's predecessor died with the stop latched."""
    return STOP_FILE in os.environ and bool(Path(os.environ[STOP_FILE]).read_text())


def remember_stop(latched: bool) -> None:
    if STOP_FILE in os.environ:
        Path(os.environ[STOP_FILE]).write_text("latched" if latched else "")


class RestartListener:
    """Hears of other nodes' restarts. Each node has one."""

    def __init__(self, node: Node) -> None:
        self.actions: list[str] = []  # that the node serves
        self._started_at = time.time()
        self._listeners: list[Callable[[Restart], None]] = []
        self._counts: Counter[str] = Counter()  # of restarts, by service or action
        self._last: dict[str, str] = {}  # the message of the latest
        RESTARTS.subscribe(node, self._on_restart, past=True)

    @staticmethod
    def of(node: Node) -> "RestartListener":
        with _listener_lock:
            if not hasattr(node, "vla_restarts"):
                node.vla_restarts = RestartListener(node)
        restarts: RestartListener = node.vla_restarts
        return restarts

    def listen(self, listener: Callable[[Restart], None]) -> None:
        self._listeners.append(listener)

    def watch(self, server: str) -> Callable[[], None]:
        """A check that raises once the service or action of that name has been replaced."""
        before = self._counts[server]

        def check() -> None:
            if self._counts[server] != before:
                raise Fault(self._last[server])

        return check

    def _on_restart(self, restart: Restart) -> None:
        if restart.died < self._started_at:
            return
        self._last |= dict.fromkeys(restart.servers, restart.message)
        self._counts.update(restart.servers)
        for listener in self._listeners:
            listener(restart)


def restart_message(node: Node) -> Restart | None:
    """None unless this process replaces one that died. Call it once the node serves all that it will."""
    if not (predecessor := os.environ.pop(PREDECESSOR, "")):
        return None
    servers = [*(service.srv_name for service in node.services), *RestartListener.of(node).actions]
    return Restart(node=node.get_name(), servers=servers, **json.loads(predecessor))
