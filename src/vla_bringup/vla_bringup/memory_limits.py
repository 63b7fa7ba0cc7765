"""Resource limits on memory (`ulimit`). Past one, native libraries abort or hang, and do not say why."""

import resource
import sys

from vla_core.status import BadSetup

MIB = 2**20
# Address space, most of which threads only reserve. On two cores a mission's largest process maps 1,544 MiB.
MIN_BYTES_WITH_GRAPH = 1536 * MIB
MIN_BYTES_WITHOUT_GRAPH = 512 * MIB
NO_WARNING_ABOVE_BYTES = 8192 * MIB
MEMORY_RLIMITS = {"ulimit -v": resource.RLIMIT_AS, "ulimit -d": resource.RLIMIT_DATA}


def require_memory(starts_graph: bool) -> None:
    """Refuses a limit that cannot suffice, and names one that may not, since the need grows with the cores."""
    for command, kind in MEMORY_RLIMITS.items():
        limit, _ = resource.getrlimit(kind)
        if limit == resource.RLIM_INFINITY or limit >= NO_WARNING_ABOVE_BYTES:
            continue
        needed = MIN_BYTES_WITH_GRAPH if starts_graph and kind == resource.RLIMIT_AS else MIN_BYTES_WITHOUT_GRAPH
        problem = f"`{command}` limits each process to {limit // MIB} MiB of memory"
        advice = f"Raise it, as with `{command} unlimited`."
        if limit < needed:
            raise BadSetup(f"{problem}, and this command needs at least {needed // MIB} MiB. {advice}")
        print(f"vla: {problem}. If one aborts, that is the likely cause. {advice}", file=sys.stderr)
