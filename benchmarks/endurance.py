"""Memory of every process over a long sweep on one worker, and the time to score it afterwards.

With no arguments: 2,070 short episodes of libero_90's 90 scenes, with cameras and a policy server.
Arguments replace that sweep, and go to `vla eval`.
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from vla_policy_node.stand_in import serving

VLA = [sys.executable, "-m", "vla_bringup.cli"]


def watch(sweep, run):
    """Rows of episodes finished and each process's resident MB."""
    rows, lines = [], run / "episodes.jsonl"
    while sweep.poll() is None:
        time.sleep(1)
        try:
            if done := lines.read_bytes().count(b"\n"):
                processes = [sweep, *sweep.children()]
                names = ["command", *(process.cmdline()[4] for process in processes[1:])]
                rows.append((done, dict(zip(names, (p.memory_info().rss / 1e6 for p in processes), strict=True))))
        except (FileNotFoundError, psutil.Error, IndexError):  # starting, or ending
            continue
    return rows


def main():
    with TemporaryDirectory() as folder, serving() as address:
        run = Path(folder, "run")
        words = sys.argv[1:] or f"libero_90 --policy {address} --episodes 23 --max-steps 30 --replan 10".split()
        command = [*VLA, "eval", *words, "--workers", "1", "--out", run]
        rows = watch(psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), run)
        total = rows[-1][0]
        print(f"Median MB in each fifth of {total} episodes:")
        for name in rows[0][1]:
            fifths = [[mb[name] for done, mb in rows if 5 * done // total == n and name in mb] for n in range(5)]
            print(f"  {name:26}", *(f"{np.median(fifth):6.0f}" for fifth in fifths))
        shutil.rmtree(run / "videos", ignore_errors=True)
        began = time.monotonic()
        said = subprocess.run([*VLA, "score", run], capture_output=True, text=True).stdout
        print(
            *(line for line in said.splitlines() if "succeeded" in line),
            f"; scored in {time.monotonic() - began:.1f} s",
        )


if __name__ == "__main__":
    main()
