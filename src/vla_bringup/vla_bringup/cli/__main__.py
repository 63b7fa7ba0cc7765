import sys
from importlib import import_module

from vla_bringup.cli.arguments import parser
from vla_bringup.workspace import SetupFailed
from vla_core.status import Code, Ended
from vla_core.terminal import sanitize_output
from vla_ros.start import started, starting

BAD_INPUT, INTERRUPTED = 2, 130


def main() -> int:
    sanitize_output()
    arguments = parser().parse_args()
    module, function = arguments.handler.split(":")
    try:
        starting()
        handler = getattr(import_module(f"vla_bringup.cli.{module}"), function)
        started()
        return int(handler(arguments))
    except KeyboardInterrupt:
        return INTERRUPTED
    except (Ended, SetupFailed, OSError) as error:
        print(f"vla: {error}", file=sys.stderr)
        return 1 if isinstance(error, Ended) and error.status.code not in (Code.REFUSED, Code.BAD_SETUP) else BAD_INPUT


if __name__ == "__main__":
    sys.exit(main())
