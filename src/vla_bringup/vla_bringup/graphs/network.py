"""The environment variables that keep a graph's DDS traffic on loopback."""

from vla_bringup.graphs.settings import GraphSettings
from vla_bringup.share import config_path
from vla_ros.runtime.network import loopback_environment


def network_environment(settings: GraphSettings) -> dict[str, str]:
    if settings.network != "loopback":
        return {}
    return dict(loopback_environment(config_path("dds", "loopback.xml")))
