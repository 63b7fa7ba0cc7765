"""Runs an object in another Python environment. Only data crosses: see `vla_core.ipc.serialization`."""

import os
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

import msgpack

from vla_core.cancellation import Cancellation
from vla_core.ipc.serialization import pack, unpack
from vla_core.status import BadSetup, Code, Ended, Fault, Status
from vla_core.terminal import sanitize_output

POLL = 0.02  # s between looks at whether to give up
LOADING = 1800.0  # s to build the object, which may download a model
# Our packages go last on the path, so that the environment's own versions of everything else win.
# One that lacks msgpack borrows ours, which also runs as plain Python, and nothing else of our environment.
START = """import signal, sys, importlib.util as u
signal.signal(signal.SIGINT, signal.SIG_DFL)
sys.path += sys.argv[3:]
if not u.find_spec("msgpack"):
    sys.modules["msgpack"] = u.module_from_spec(spec := u.spec_from_file_location("msgpack", sys.argv[2]))
    spec.loader.exec_module(sys.modules["msgpack"])
import vla_core.ipc.workers as w
w.serve(int(sys.argv[1]))"""


class WorkerProcess:
    """The process starts at once, and again on the call after it has died or hung."""

    def __init__(
        self, python: str, target: str, arguments: Mapping[str, Any], environment: Mapping[str, str] | None = None
    ) -> None:
        """`target` is `module:Class`, which is built with `arguments`."""
        self._python, self._target, self._arguments = python, target, dict(arguments)
        self._environment = {**os.environ, **(environment or {})}
        self._lock, self._owed, self._built = threading.Lock(), 0, False
        self._start()

    def call(self, method: str, arguments: Mapping[str, Any], timeout: float, canceled: Cancellation) -> Any:
        while not self._lock.acquire(timeout=POLL):
            canceled.check()
        try:
            if self._process.poll() is not None:
                self._start()
            while self._owed:  # for building it, or for a call that was canceled
                status, _ = self._receive(LOADING, canceled)
                if not (self._built or status.ok):
                    self.close()
                    raise BadSetup(status.message)
                self._built = True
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
        self._connection, theirs = Pipe()
        specs = (find_spec(name) for name in ("vla_core", self._target.partition(".")[0].partition(":")[0]))
        folders = [
            str(Path(spec.origin).parents[bool(spec.submodule_search_locations)])
            for spec in specs
            if spec and spec.origin
        ]
        with theirs:
            try:
                self._process = subprocess.Popen(
                    [self._python, "-I", "-c", START, str(theirs.fileno()), msgpack.__file__, *folders],
                    env=self._environment,
                    stdin=subprocess.DEVNULL,
                    stdout=2,  # our own may carry a protocol
                    pass_fds=[theirs.fileno()],
                )
            except OSError as error:
                raise BadSetup(f"Cannot run the interpreter {self._python}: {error.strerror}.") from None
        self._owed, self._built = 0, False
        self._send([self._target, self._arguments])

    def _send(self, message: list[Any]) -> None:
        self._connection.send_bytes(pack(message, by_reference=True))
        self._owed += 1

    def _receive(self, timeout: float, canceled: Cancellation) -> tuple[Status, Any]:
        deadline = time.monotonic() + timeout
        while not self._connection.poll(POLL):
            canceled.check()
            if time.monotonic() > deadline:
                self.close()
                raise Fault(f"The worker for {self._target} did not answer within {timeout:g} s.")
        code, message, value = unpack(self._connection.recv_bytes())
        self._owed -= 1
        return Status(Code(code), message), value


def serve(descriptor: int) -> None:
    """The worker's side. It ends when its owner does."""
    sanitize_output()
    connection, hosted = Connection(descriptor), None
    try:
        while True:
            name, arguments = unpack(connection.recv_bytes(), by_reference=True)
            status, value = Status(), None
            try:
                if hosted is None:
                    module, _, kind = name.partition(":")
                    hosted = getattr(import_module(module), kind)(**arguments)
                else:
                    value = getattr(hosted, name)(**arguments)
            except Ended as ended:
                status = ended.status
            except Exception as error:
                traceback.print_exc()
                status = Status(Code.ERROR, f"{type(error).__name__}: {error}")
            connection.send_bytes(pack([int(status.code), status.message, value]))
    except (EOFError, OSError):
        sys.exit()
