"""Starts a graph's nodes as processes, notices when one dies, and leaves none behind."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from vla_core.graph import NodeSpec
from vla_core.status import BadSetup, Fault
from vla_ros.running import BAD_SETUP_STATUS, SUPERVISOR
from vla_ros.shared_memory import reclaim

GRACE = 15.0  # s for a node to end by itself
# The nodes work on small arrays, where BLAS's threads only take cores from each other.
NODE_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
# By default, each frame gets fresh pages from the kernel, which costs more than filling them.
NODE_ENVIRONMENT |= {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}


@dataclass(frozen=True)
class Graph:
    nodes: tuple[NodeSpec, ...]
    namespace: str = ""
    environment: Mapping[str, str] = field(default_factory=dict)

    @property
    def remappings(self) -> list[tuple[str, str]]:
        """A namespaced graph has a clock and transforms of its own."""
        return [(f"/{name}", name) for name in ("clock", "tf", "tf_static")] if self.namespace else []

    def ros_arguments(self) -> list[str]:
        rules = [("__ns", f"/{self.namespace.strip('/')}"), *self.remappings]
        return ["--ros-args", *(word for old, new in rules for word in ("-r", f"{old}:={new}"))]


class Supervisor:
    """A context manager. With `logs`, each node's output goes to a file there."""

    def __init__(self, graph: Graph, logs: Path | None = None) -> None:
        self._graph, self._logs = graph, logs
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> "Supervisor":
        reclaim()
        with ExitStack() as undo:
            undo.callback(self.stop)
            for node in self._graph.nodes:
                self._start(node)
            undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def check(self) -> None:
        for name, process in self.processes.items():
            if (code := process.poll()) is not None:
                how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
                words = self._last_words(name) if code > 0 else ""
                if code == BAD_SETUP_STATUS and words:
                    raise BadSetup(words)
                raise Fault(f"The {name} node {how}. {words}".strip())

    def stop(self) -> None:
        for process in self.processes.values():
            process.terminate()
            process.send_signal(signal.SIGCONT)
        deadline = time.monotonic() + GRACE
        for process in self.processes.values():
            try:
                process.wait(max(0.0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        reclaim()

    def _start(self, node: NodeSpec) -> None:
        settings = (f"{name}:={json.dumps(value, ensure_ascii=False)}" for name, value in node.parameters.items())
        # -P: a `launch` or `config` folder in the working directory is not a module.
        command = [sys.executable, "-P", "-m", node.module, *self._graph.ros_arguments(), "--disable-external-lib-logs"]
        command += [word for setting in settings for word in ("-p", setting)]
        environment = {**NODE_ENVIRONMENT, **os.environ, **self._graph.environment, SUPERVISOR: str(os.getpid())}
        with ExitStack() as files:
            log = None
            if self._logs:
                self._logs.mkdir(parents=True, exist_ok=True)
                log = files.enter_context((self._logs / f"{node.executable}.log").open("ab"))
            # In a session of its own, a node hears of Ctrl-C only once the episode has been closed.
            self.processes[node.executable] = subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )

    def _last_words(self, name: str) -> str:
        lines = (self._logs / f"{name}.log").read_text(errors="replace").strip().splitlines() if self._logs else []
        return lines[-1] if lines else ""
