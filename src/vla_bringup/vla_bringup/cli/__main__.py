"""The entry point inside the workspace: runs a command's handler, and turns its errors into an exit status."""

import errno
import sys
from importlib import import_module

from vla_bringup.cli.arguments import parser
from vla_bringup.interrupts import INTERRUPTED_STATUS, exit_on_interrupt, raise_on_interrupt, was_interrupted
from vla_bringup.memory_limits import require_memory
from vla_bringup.workspace import SetupFailed
from vla_core.status import Code, Ended
from vla_core.terminal import sanitize_output
from vla_ros.runtime.start import defer_garbage_collection, resume_garbage_collection

FAILED_STATUS = 1
BAD_INPUT_STATUS = 2
MODULES_WITHOUT_GRAPH = ("score", "compare", "merge", "table", "export", "arena", "stop")
OUT_OF_MEMORY = "Out of memory. Close other programs, run fewer --workers, or raise `ulimit -v`."
ADVICE_BY_ERRNO = {
    errno.EACCES: "Change its permissions, or choose another path.",
    errno.EPERM: "Change its permissions, or choose another path.",
    errno.EROFS: "Choose a path that can be written to.",
    errno.ENOTDIR: "A part of that path is a file. Choose another path.",
    errno.EISDIR: "Give a file's path.",
    errno.EEXIST: "Move it away, or choose another path.",
    errno.ENOENT: "Check the path.",
    errno.ENAMETOOLONG: "Choose a shorter name.",
    errno.ENOSPC: "Free some space, and run the same command again.",
    errno.EDQUOT: "Free some space, and run the same command again.",
    errno.EMFILE: "Run fewer --workers, or raise `ulimit -n`.",
    errno.ENOMEM: OUT_OF_MEMORY,
}


def main() -> int:
    exit_on_interrupt()
    sanitize_output()
    try:
        return _run()
    except KeyboardInterrupt:
        return INTERRUPTED_STATUS
    except Exception as error:
        if was_interrupted():
            return INTERRUPTED_STATUS
        if not isinstance(error, Ended | SetupFailed | OSError | MemoryError):
            raise
        print(f"vla: {_error_message(error)}", file=sys.stderr)
        is_failure = isinstance(error, Ended) and error.status.code not in (Code.REFUSED, Code.BAD_SETUP)
        return FAILED_STATUS if is_failure else BAD_INPUT_STATUS
    finally:
        exit_on_interrupt()


def _run() -> int:
    arguments = parser().parse_args()
    module, function = arguments.handler.split(":")
    require_memory(starts_graph=module not in MODULES_WITHOUT_GRAPH)
    defer_garbage_collection()
    handler = getattr(import_module(f"vla_bringup.cli.commands.{module}"), function)
    resume_garbage_collection()
    raise_on_interrupt()
    return int(handler(arguments))


def _error_message(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return OUT_OF_MEMORY
    if isinstance(error, OSError) and error.errno in ADVICE_BY_ERRNO:
        subject = f"Cannot use {error.filename}: " if error.filename else ""
        return f"{subject}{error.strerror}. {ADVICE_BY_ERRNO[error.errno]}"
    return str(error)


if __name__ == "__main__":
    sys.exit(main())
