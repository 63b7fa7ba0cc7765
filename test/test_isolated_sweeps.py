"""Sweeps in namespaces of their own: on a small disk, and on a Ray cluster that can reach nothing but itself."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest
from conftest import Vla
from graphs import records, summary

# Everything started inside ends with the shell, which is the first process of its own PID namespace.
UNSHARE = ("unshare", "--map-root-user", "--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child")
PRELUDE = """
set -e
mount -t tmpfs tmpfs /dev/shm
python -c 'import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 0x41))'
sweep="python -m vla_bringup.cli eval desk_cleanup --policy voxposer --episodes 3"
"""


def can_unshare():
    try:
        return subprocess.run([*UNSHARE, "true"], capture_output=True).returncode == 0
    except FileNotFoundError:
        return False


pytestmark = pytest.mark.skipif(not can_unshare(), reason="this machine does not allow new namespaces")


def isolated(vla, script, **environment):
    path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    return vla(PRELUDE + script, command=(*UNSHARE, "sh", "-c"), PATH=path, **environment)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    vla = Vla(tmp_path_factory.mktemp("plain"))
    vla("eval", "desk_cleanup", "--policy", "voxposer", "--episodes", 3, "--workers", 1, "--out", "run")
    return vla.folder / "run"


@pytest.mark.slow
def test_a_sweep_that_fills_the_disk_stops_and_resumes(vla, tmp_path, plain):
    said = isolated(
        vla,
        """
        mkdir disk; mount -t tmpfs -o size=220m tmpfs disk
        $sweep --workers 1 --out disk/run &
        until [ -d disk/run/bags/desk_cleanup-t00-e001 ]; do sleep 0.05; done
        cat /dev/zero >disk/filler || true
        wait $! || echo "stopped with status $?"
        rm disk/filler
        $sweep --workers 1 --out disk/run
        cp -r disk/run run
        """,
    )
    assert "stopped with status 2" in said and "Traceback" not in said and "1 done before" in said
    assert records(tmp_path / "run") == records(plain)


@pytest.mark.skipif(not find_spec("ray"), reason="Ray is not set up: `vla setup test`")
@pytest.mark.slow
def test_two_ray_nodes_share_a_sweep_and_give_the_same_results(vla, tmp_path, plain):
    # Even with statistics off, a head without this file asks cloud metadata addresses where it runs.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
    isolated(
        vla,
        """
        mkdir ray; mount -t tmpfs tmpfs ray; mount --bind ray /mnt
        # Ray would swap 127.0.0.1 for an outside address.
        node="--num-cpus 1 --object-store-memory 100000000 --node-ip-address 127.0.0.2"
        ray get-auth-token --generate >/dev/null
        ray start --head --port 6379 --temp-dir /mnt --include-dashboard false --disable-usage-stats $node >/dev/null
        ray start --address 127.0.0.2:6379 $node >/dev/null
        $sweep --ray 127.0.0.2:6379 --out run
        """,
        HOME=str(tmp_path),
        RAY_USAGE_STATS_REPORT_URL="http://127.0.0.1:9",
    )
    run = tmp_path / "run"
    assert (records(run), summary(run)) == (records(plain), summary(plain))
    assert len({log.read_text() for log in run.glob("logs/*/ray.log")}) == 2
