"""Process supervision for a graph's nodes."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock

from vla_core.graph import NodeSpec
from vla_core.status import BadSetup, Fault
from vla_ros.runtime.node_process import SHUTDOWN_TIMEOUT_S, SUPERVISOR_PID_VARIABLE
from vla_ros.runtime.parameters import parameter_arguments
from vla_ros.runtime.restarts import BAD_SETUP_STATUS, RestartPolicy, exit_description
from vla_ros.runtime.shared_memory import reclaim_shared_memory

# The nodes work on small arrays, where BLAS's threads only take cores from each other.
NODE_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
# By default, each frame gets fresh pages from the kernel, which costs more than filling them.
NODE_ENVIRONMENT |= {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}


@dataclass(frozen=True)
class Graph:
    """The description of a ROS graph: its nodes, their namespace and their environment."""

    nodes: tuple[NodeSpec, ...]
    namespace: str = ""
    environment: Mapping[str, str] = field(default_factory=dict)
    restarts: bool = False  # a node that dies is replaced; otherwise the graph ends with it
    params_file: str = ""  # the user's, whose values replace those of the nodes' specs

    @property
    def remappings(self) -> list[tuple[str, str]]:
        """A namespaced graph has a clock and transforms of its own."""
        return [(f"/{name}", name) for name in ("clock", "tf", "tf_static")] if self.namespace else []

    def ros_arguments(self) -> list[str]:
        rules = [("__ns", f"/{self.namespace.strip('/')}"), *self.remappings]
        return ["--ros-args", *_remap_arguments(rules)]


def node_arguments(node: NodeSpec) -> list[str]:
    """Its own name, remappings and parameters, for after `--ros-args`."""
    renaming = [("__node", node.name)] if node.name != node.executable else []
    return [*_remap_arguments([*renaming, *node.remappings]), *parameter_arguments(node.parameters)]


def _remap_arguments(rules: list[tuple[str, str]]) -> list[str]:
    return [word for old, new in rules for word in ("-r", f"{old}:={new}")]


class Supervisor:
    """Starts a graph's nodes, notices or restarts one that dies, and leaves none behind.

    It is a context manager. With `logs`, each node's output goes to a file there.
    """

    def __init__(self, graph: Graph, logs: Path | None = None) -> None:
        self._graph = graph
        self._logs = logs
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._restart_policy = RestartPolicy() if graph.restarts else None
        self._lock = Lock()

    def __enter__(self) -> "Supervisor":
        reclaim_shared_memory()
        with ExitStack() as undo:
            undo.callback(self.stop)
            for node in self._graph.nodes:
                self._start(node, self._restart_policy.environment if self._restart_policy else {})
            undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def check(self) -> None:
        with self._lock:
            for node in self._graph.nodes:
                if (status := self.processes[node.name].poll()) is not None:
                    self._replace(node, status)

    def stop(self) -> None:
        with self._lock:
            self._restart_policy = None
        for process in self.processes.values():
            process.terminate()
            process.send_signal(signal.SIGCONT)
        deadline = time.monotonic() + SHUTDOWN_TIMEOUT_S
        for process in self.processes.values():
            try:
                process.wait(max(0.0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        reclaim_shared_memory()

    def _replace(self, node: NodeSpec, status: int) -> None:
        last_line = self._last_log_line(node.name) if status > 0 else ""
        cause = f"{exit_description(node.name, status)} {last_line}".strip()
        inherited = self._restart_policy.after(node.name, status) if self._restart_policy else None
        if inherited is None:
            raise BadSetup(last_line) if status == BAD_SETUP_STATUS and last_line else Fault(cause)
        print(f"{cause} Restarting it.", file=sys.stderr, flush=True)
        reclaim_shared_memory()
        self._start(node, inherited)

    def _start(self, node: NodeSpec, inherited: Mapping[str, str]) -> None:
        # -P: a `launch` or `config` folder in the working directory is not a module.
        command = [sys.executable, "-P", "-m", "vla_ros.runtime.start", node.module]
        command += [*self._graph.ros_arguments(), "--disable-external-lib-logs"]
        command += node_arguments(node)
        if self._graph.params_file:
            command += ["--params-file", self._graph.params_file]
        environment = {**NODE_ENVIRONMENT, **os.environ, **self._graph.environment, **node.environment, **inherited}
        environment[SUPERVISOR_PID_VARIABLE] = str(os.getpid())
        with ExitStack() as files:
            log = None
            if self._logs:
                self._logs.mkdir(parents=True, exist_ok=True)
                log = files.enter_context((self._logs / f"{node.name}.log").open("ab"))
            # In a session of its own, a node hears of Ctrl-C only once the episode has been closed.
            self.processes[node.name] = subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )

    def _last_log_line(self, name: str) -> str:
        lines = (self._logs / f"{name}.log").read_text(errors="replace").strip().splitlines() if self._logs else []
        return lines[-1] if lines else ""
