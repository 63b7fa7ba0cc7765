"""DDS isolation: keeps traffic on loopback, and gives one-shot runs a domain of their own."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from vla_core.status import Fault
from vla_ros.runtime.domain import user_domain

# The domains whose ports lie outside Linux's ephemeral range, least used first.
PRIVATE_DOMAINS = (*range(231, 214, -1), *range(100, 0, -1))
MAX_PARTICIPANTS = 32  # as many as the profile looks for
RTPS_BASE_PORT = 7400
RTPS_PORTS_PER_DOMAIN = 250
PARTICIPANT_PORT_OFFSET = 10  # each participant takes two ports from here on
CLAIM_PORT_OFFSET = 5  # RTPS leaves 2 to 9 unused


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
    for domain in PRIVATE_DOMAINS:
        if domain == user_domain():
            continue
        first = RTPS_BASE_PORT + RTPS_PORTS_PER_DOMAIN * domain
        with ExitStack() as claim:
            try:
                claim.enter_context(_bound(first + CLAIM_PORT_OFFSET))
                for participant in range(MAX_PARTICIPANTS):
                    with _bound(first + PARTICIPANT_PORT_OFFSET + 2 * participant):
                        pass
            except OSError:
                continue
            yield domain
            return
    raise Fault(f"All {len(PRIVATE_DOMAINS)} private ROS domains are in use. Wait for another run to end.")


@contextmanager
def _bound(port: int) -> Iterator[None]:
    with socket.socket(type=socket.SOCK_DGRAM) as bound:
        bound.bind(("127.0.0.1", port))
        yield
