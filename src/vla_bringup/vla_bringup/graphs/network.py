"""The environment variables that keep a graph's DDS traffic on loopback."""

import os

from vla_bringup.graphs.settings import GraphSettings
from vla_bringup.share import config_path
from vla_bringup.workspace.environment import USER_RMW_VARIABLE
from vla_ros.runtime.network import loopback_environment


def network_environment(settings: GraphSettings) -> dict[str, str]:
    if settings.network != "loopback":
        user_rmw = os.environ.get(USER_RMW_VARIABLE)
        return {"RMW_IMPLEMENTATION": user_rmw} if user_rmw else {}
    return dict(loopback_environment(config_path("dds", "loopback.xml")))
