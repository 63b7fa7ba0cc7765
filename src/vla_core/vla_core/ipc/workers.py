"""Worker processes: an object in another Python environment, called over a pipe. Only plain data crosses."""

import os
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import Any

import msgpack

from vla_core.cancellation import Cancellation
from vla_core.ipc.serialization import pack, unpack
from vla_core.status import BadSetup, Code, Fault, Status

WORKER_POLL_S = 0.02  # between checks for cancellation and time-out
WORKER_LOAD_TIMEOUT_S = 1800.0  # to build the object, which may download a model
# Our packages go last on the path, so that the environment's own versions of everything else win.
# One that lacks msgpack borrows ours, which also runs as plain Python, and nothing else of our environment.
BOOTSTRAP_SCRIPT = """import signal, sys, importlib.util as u
signal.signal(signal.SIGINT, signal.SIG_DFL)
sys.path += sys.argv[3:]
if not u.find_spec("msgpack"):
    sys.modules["msgpack"] = u.module_from_spec(spec := u.spec_from_file_location("msgpack", sys.argv[2]))
    spec.loader.exec_module(sys.modules["msgpack"])
import vla_core.ipc.worker_loop as w
w.serve(int(sys.argv[1]))"""


class WorkerProcess:
    """The owner's handle on a worker, which starts at once, and again on the call after it has died or hung."""

    def __init__(
        self,
        python: str,
        target: str,
        arguments: Mapping[str, Any],
        environment: Mapping[str, str] | None = None,
        load_timeout: float = WORKER_LOAD_TIMEOUT_S,
        on_progress: Callable[[str], object] = bool,
        import_path: Sequence[str] = (),
    ) -> None:
        """`target` is `module:Class`, which is built with `arguments`.

        If `PROGRESS_ARGUMENT` is among them, its value becomes a function whose text goes to `on_progress`.
        """
        self._load_timeout = load_timeout
        self._on_progress = on_progress
        self._python = python
        self._target = target
        self._import_path = list(import_path)  # searched after the worker's own
        self._arguments = dict(arguments)
        self._environment = {**os.environ, **(environment or {})}
        self._lock = threading.Lock()
        self._pending_replies = 0
        self._is_built = False
        self._start()

    def call(self, method: str, arguments: Mapping[str, Any], timeout: float, canceled: Cancellation) -> Any:
        while not self._lock.acquire(timeout=WORKER_POLL_S):
            canceled.check()
        try:
            if self._process.poll() is not None:
                self._start()
            self._await_pending_replies(canceled)
            self._send([method, dict(arguments)])
            status, value = self._receive(timeout, canceled)
            status.check()
            return value
        except (EOFError, OSError):
            self.close()
            raise Fault(f"The worker for {self._target} ended with status {self._process.returncode}.") from None
        finally:
            self._lock.release()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._connection.close()

    def _start(self) -> None:
        self._connection, worker_end = Pipe()
        target_package = self._target.partition(":")[0].partition(".")[0]
        folders = _import_folders(["vla_core", target_package]) + self._import_path
        with worker_end:
            try:
                self._process = subprocess.Popen(
                    [self._python, "-I", "-c", BOOTSTRAP_SCRIPT, str(worker_end.fileno()), msgpack.__file__, *folders],
                    env=self._environment,
                    stdin=subprocess.DEVNULL,
                    stdout=2,  # to stderr, because our stdout may carry a protocol
                    pass_fds=[worker_end.fileno()],
                )
            except OSError as error:
                raise BadSetup(f"Cannot run the interpreter {self._python}: {error.strerror}.") from None
        self._pending_replies = 0
        self._is_built = False
        self._send([self._target, self._arguments])

    def _await_pending_replies(self, canceled: Cancellation) -> None:
        """The reply to building the object, and those to calls that were canceled."""
        while self._pending_replies:
            status, _ = self._receive(WORKER_LOAD_TIMEOUT_S if self._is_built else self._load_timeout, canceled)
            if not (self._is_built or status.ok):
                self.close()
                raise BadSetup(status.message)
            self._is_built = True

    def _send(self, message: list[Any]) -> None:
        self._connection.send_bytes(pack(message, by_reference=True))
        self._pending_replies += 1

    def _receive(self, timeout: float, canceled: Cancellation) -> tuple[Status, Any]:
        deadline = time.monotonic() + timeout
        while True:
            if self._connection.poll(WORKER_POLL_S):
                match unpack(self._connection.recv_bytes()):
                    case str(progress):
                        self._on_progress(progress)
                    case [code, message, value]:
                        self._pending_replies -= 1
                        return Status(Code(code), message), value
            canceled.check()
            if time.monotonic() > deadline:
                self.close()
                raise Fault(f"The worker for {self._target} did not answer within {timeout:g} s.")


def _import_folders(names: list[str]) -> list[str]:
    """The folders that must be on a path for these top-level packages or modules to be found."""
    folders = []
    for spec in map(find_spec, names):
        if spec and spec.origin:
            folder = Path(spec.origin).parent
            folders.append(str(folder.parent if spec.submodule_search_locations else folder))
    return folders
