"""The environment variables that keep a graph's DDS traffic on loopback."""

from vla_bringup.graphs.settings import Settings
from vla_bringup.share import config
from vla_ros.runtime.network import loopback_environment


def network_environment(settings: Settings) -> dict[str, str]:
    if settings.network != "loopback":
        return {}
    return dict(loopback_environment(config("dds", "loopback.xml")))
