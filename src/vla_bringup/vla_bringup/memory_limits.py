"""Limits on a process's memory. Past one, native libraries abort or hang, and do not say why."""

import resource
import sys

from vla_core.status import BadSetup

MIB = 2**20
# Address space, most of which threads only reserve. On two cores a mission's largest process maps 1,544 MiB.
GRAPH_BYTES = 1536 * MIB
NO_GRAPH_BYTES = 512 * MIB
AMPLE_BYTES = 8192 * MIB
LIMITS = {"ulimit -v": resource.RLIMIT_AS, "ulimit -d": resource.RLIMIT_DATA}


def require_memory(starts_graph: bool) -> None:
    """Refuses a limit that cannot suffice, and names one that may not, since the need grows with the cores."""
    for command, kind in LIMITS.items():
        limit, _ = resource.getrlimit(kind)
        if limit == resource.RLIM_INFINITY or limit >= AMPLE_BYTES:
            continue
        needed = GRAPH_BYTES if starts_graph and kind == resource.RLIMIT_AS else NO_GRAPH_BYTES
        limited = f"`{command}` limits each process to {limit // MIB} MiB of memory"
        advice = f"Raise it, as with `{command} unlimited`."
        if limit < needed:
            raise BadSetup(f"{limited}, and this command needs at least {needed // MIB} MiB. {advice}")
        print(f"vla: {limited}. If one aborts, that is the likely cause. {advice}", file=sys.stderr)
