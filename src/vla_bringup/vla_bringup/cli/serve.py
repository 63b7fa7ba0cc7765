"""`vla serve`."""

import ipaddress
import socket
import threading
from argparse import Namespace
from contextlib import closing

from vla_bringup import workspace
from vla_bringup.cli.common import catch_interrupts, settings_of
from vla_bringup.graphs import skills
from vla_core.status import Refused
from vla_policy_node.backends.factory import open_model
from vla_policy_node.backends.openpi import KEY_VARIABLE, api_key
from vla_policy_node.model_digests import served_digest
from vla_policy_node.pipeline import Pipeline
from vla_policy_node.profiles.profile_resolution import find_profile
from vla_policy_node.server import PolicyServer

PATIENCE = 600.0  # s for one batch


def serve(arguments: Namespace) -> int:
    if not api_key() and not ipaddress.ip_address(socket.gethostbyname(arguments.host or "0.0.0.0")).is_loopback:
        raise Refused(f"Others can reach {arguments.host}. Set {KEY_VARIABLE} to a key that callers must send.")
    profile = find_profile(skills.request(settings_of(arguments), None))
    if "://" in profile.checkpoint and not profile.plugin:
        raise Refused("`vla serve` loads a checkpoint. It does not pass another server on.")
    interrupted = catch_interrupts()
    python = "" if profile.plugin else workspace.python_of(profile.backend)
    with closing(open_model(profile, python, PATIENCE, arguments.batch)) as model:
        pipeline = Pipeline.load(profile, model, interrupted)
        pipeline.warm_up(interrupted)
        with PolicyServer(pipeline, api_key(), served_digest(profile)).listen(arguments.host, arguments.port) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            print(
                f"Serving {profile.checkpoint} at openpi://{arguments.host}:{server.socket.getsockname()[1]}",
                flush=True,
            )
            interrupted.wait()
    return 0
