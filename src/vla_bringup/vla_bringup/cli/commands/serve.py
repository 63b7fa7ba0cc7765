"""`vla serve`: a policy server that speaks openpi's protocol."""

import ipaddress
import math
import socket
import sys
import threading
from argparse import Namespace
from contextlib import closing
from functools import partial

from vla_bringup import workspace
from vla_bringup.cli.graph_settings import robot_settings
from vla_bringup.cli.stop_signals import catch_interrupts
from vla_bringup.graphs.policy_selection import policy_request
from vla_core.status import Refused
from vla_policy_node.backends.factory import open_model
from vla_policy_node.backends.openpi import OPENPI_KEY_VARIABLE, api_key
from vla_policy_node.model_digests import served_digest
from vla_policy_node.pipeline import Pipeline
from vla_policy_node.profiles.profile_resolution import find_profile
from vla_policy_node.progress import ProgressReporter
from vla_policy_node.server import PolicyServer

BATCH_TIMEOUT_S = 600.0


def serve(arguments: Namespace) -> int:
    if not api_key() and not _is_loopback(arguments.host):
        raise Refused(f"Others can reach {arguments.host}. Set {OPENPI_KEY_VARIABLE} to a key that callers must send.")
    profile = find_profile(policy_request(robot_settings(arguments), suite=None))
    if "://" in profile.checkpoint and not profile.plugin:
        raise Refused("`vla serve` loads a checkpoint. It does not pass another server on.")
    interrupted = catch_interrupts()
    python = "" if profile.plugin else workspace.python_of(profile.backend)
    progress = ProgressReporter(partial(print, file=sys.stderr, flush=True))
    model = open_model(
        profile, python, BATCH_TIMEOUT_S, arguments.batch, first_timeout=math.inf, on_progress=progress.update
    )
    with closing(model):
        pipeline = Pipeline.load_warm(profile, model, interrupted, progress)
        with PolicyServer(pipeline, api_key(), served_digest(profile)).listen(arguments.host, arguments.port) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            port = server.socket.getsockname()[1]
            print(f"Serving {profile.checkpoint} at openpi://{arguments.host}:{port}", flush=True)
            interrupted.wait()
    return 0


def _is_loopback(host: str) -> bool:
    address = socket.gethostbyname(host or "0.0.0.0")  # an empty host binds every interface
    return ipaddress.ip_address(address).is_loopback
