"""The settings of a match on a live VSArena harness."""

from urllib.parse import urlsplit

from vla_bringup.graphs.settings import SimSettings
from vla_core.redaction import public_url
from vla_core.status import Refused

SUITE, LIVE = "vsarena", "vsarena:live"


def resolved(settings: SimSettings) -> SimSettings:
    """The harness is the clock, so the graph adds none: each action goes out as soon as it is there."""
    if not settings.arena:
        if settings.suite == LIVE:
            raise Refused("A live match needs the harness's address: --arena ws://HOST:PORT.")
        return settings
    from vla_arena_core import client

    if settings.suite not in ("", SUITE, LIVE):
        raise Refused(f"--arena goes with the suite {SUITE}, not {settings.suite}. The harness chooses the layout.")
    client.checked_url(settings.arena)
    client.api_key()
    return settings.model_copy(update={"suite": LIVE, "clock": "lockstep"})


def live(settings: SimSettings) -> dict[str, str]:
    return settings.model_dump(include={"arena", "agent"}, exclude_defaults=True)


def facts(settings: SimSettings) -> dict[str, str]:
    """As a run stores them. A key may lie in an address's path."""
    has_path = urlsplit(settings.arena).path.strip("/")
    return live(settings) | ({"arena": public_url(settings.arena)} if has_path else {})
