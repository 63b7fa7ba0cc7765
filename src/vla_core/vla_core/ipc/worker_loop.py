"""The worker's side of a `WorkerProcess`. It and all that it imports run on Python 3.9, as habitat-sim's builds do."""

import sys
import traceback
from importlib import import_module
from multiprocessing.connection import Connection

from vla_core.ipc.serialization import pack, unpack
from vla_core.status import Code, Ended, Status
from vla_core.terminal import sanitize_output

PROGRESS_ARGUMENT = "report_progress"


def serve(descriptor: int) -> None:
    """The worker's loop. The first message builds the object, and each later one calls it, until the owner ends."""
    sanitize_output()
    connection = Connection(descriptor)
    hosted = None
    try:
        while True:
            name, arguments = unpack(connection.recv_bytes(), by_reference=True)
            status = Status()
            value = None
            try:
                if hosted is None:
                    if PROGRESS_ARGUMENT in arguments:
                        arguments[PROGRESS_ARGUMENT] = lambda text: connection.send_bytes(pack(text))
                    module, _, class_name = name.partition(":")
                    hosted = getattr(import_module(module), class_name)(**arguments)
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
