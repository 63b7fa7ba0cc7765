"""Keeps DDS on this machine, and gives one-shot runs a domain of their own."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from vla_core.status import Fault
from vla_ros.runtime.domain import user_domain

# The domains whose ports lie outside Linux's ephemeral range, least used first.
DOMAINS = (*range(231, 214, -1), *range(100, 0, -1))
PARTICIPANTS = 32  # as many as the profile looks for


def loopback_environment(profile: Path) -> dict[str, str]:
    """The variables that apply the profile, and blank those that would override it."""
    return {
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(profile),
        # LOCALHOST would replace the profile's transports with one that binds every interface.
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        **dict.fromkeys({"ROS_LOCALHOST_ONLY", "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"} & set(os.environ), ""),
    }


@contextmanager
def private_domain() -> Iterator[int]:
    """A domain that nothing on this machine is in. The claim is a bound port, so it ends with the process."""
    for domain in DOMAINS:
        if domain == user_domain():
            continue
        first = 7400 + 250 * domain  # RTPS leaves 2 to 9 unused, and puts participants at 10, 12, ...
        with ExitStack() as claim:
            try:
                claim.enter_context(_bound(first + 5))
                for participant in range(PARTICIPANTS):
                    with _bound(first + 10 + 2 * participant):
                        pass
            except OSError:
                continue
            yield domain
            return
    raise Fault(f"All {len(DOMAINS)} private ROS domains are in use. Wait for another run to end.")


@contextmanager
def _bound(port: int) -> Iterator[None]:
    with socket.socket(type=socket.SOCK_DGRAM) as bound:
        bound.bind(("127.0.0.1", port))
        yield
