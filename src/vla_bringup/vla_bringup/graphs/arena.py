"""The settings of a match on a live VSArena harness."""

from urllib.parse import urlsplit

from vla_bringup.graphs.settings import RobotGraphSettings
from vla_core.redaction import public_url
from vla_core.status import Refused

ARENA_SUITE = "vsarena"
LIVE_MATCH_SUITE = "vsarena:live"


def with_live_match(settings: RobotGraphSettings) -> RobotGraphSettings:
    """Applies `--arena`. The harness is the clock, so the graph runs in lock-step and sends each action at once."""
    if not settings.arena:
        if settings.suite == LIVE_MATCH_SUITE:
            raise Refused("A live match needs the harness's address: --arena ws://HOST:PORT.")
        return settings
    from vla_arena_core import client

    if settings.suite not in ("", ARENA_SUITE, LIVE_MATCH_SUITE):
        raise Refused(
            f"--arena goes with the suite {ARENA_SUITE}, not {settings.suite}. The harness chooses the layout."
        )
    client.checked_url(settings.arena)
    client.api_key()
    return settings.model_copy(update={"suite": LIVE_MATCH_SUITE, "clock": "lockstep"})


def match_options(settings: RobotGraphSettings) -> dict[str, str]:
    """The robot's options that connect it to the harness."""
    return settings.model_dump(include={"arena", "agent"}, exclude_defaults=True)


def manifest_settings(settings: RobotGraphSettings) -> dict[str, str]:
    """`match_options`, with the URL's path redacted, because it may hold a key."""
    options = match_options(settings)
    if urlsplit(settings.arena).path.strip("/"):
        options["arena"] = public_url(settings.arena)
    return options
