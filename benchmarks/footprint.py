"""A LIBERO worker's peak memory over all of libero_90, with cameras, and the time until its first episode starts.

The command and every process below it count. PSS divides a shared page among the processes on the machine that map
it, and so adds up; RSS counts it again in each. An episode has started once its bag is there.
"""

import subprocess
import sys
import time
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from vla_policy_node.stand_in import serving

START_POLL_S = 0.02
MEMORY_POLL_S = 0.1


def memory_mb(command):
    sizes = [process.memory_full_info() for process in (command, *command.children(recursive=True))]
    return np.array([sum(size.pss for size in sizes), sum(size.rss for size in sizes)]) / 1e6


def measure(out, settings):
    """Seconds until the first episode, and the peaks of PSS and RSS."""
    began = time.perf_counter()
    words = [sys.executable, "-m", "vla_bringup.cli", "eval", "libero_90", "--out", out, *settings]
    command = psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while command.poll() is None and not any(out.glob("bags/*")):
        time.sleep(START_POLL_S)
    start_s = time.perf_counter() - began
    peaks = np.zeros(2)
    while command.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peaks = np.maximum(peaks, memory_mb(command))
        time.sleep(MEMORY_POLL_S)
    assert command.returncode == 0, "vla eval failed"
    return start_s, *peaks


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", default="0-89")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with TemporaryDirectory() as folder, serving() as address:
        settings = ["--policy", address, "--tasks", options.tasks, "--episodes=1", "--max-steps=10", "--workers=1"]
        runs = [measure(Path(folder, str(repeat)), settings) for repeat in range(options.repeats)]
    start_s, pss, rss = map(median, zip(*runs, strict=True))
    print(f"first episode after {start_s:.1f} s; at most {pss:.0f} MB of PSS, and {rss:.0f} MB of RSS")


if __name__ == "__main__":
    main()
