"""Seconds of match time for each second on the wall, with the stacker on random layouts, through each interface."""

import json
import subprocess
import sys
import time
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from vla_arena import Stacker, run_match

VLA = [sys.executable, "-m", "vla_bringup.cli"]


def dry(matches, _):
    return sum(run_match(Stacker(), layout="random", seed=n)["provenance"]["end_tick"] for n in range(matches)) / 60


def socket(matches, folder):
    command = [*VLA, "arena", "serve", "--port=0", "--clock=lockstep", "--layouts=random"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as harness:
        try:
            live = {"dry_run": False, "ws_url": harness.stdout.readline().split()[1], "api_key": "any"}
            return sum(run_match(Stacker(), **live)["provenance"]["end_tick"] for _ in range(matches)) / 60
        finally:
            harness.terminate()


def graph(matches, folder):
    command = [*VLA, "eval", "vsarena", "--policy=stacker", f"--episodes={matches}", "--workers=1", "--out=run"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return matches * json.loads(Path(folder, "run", "summary.json").read_text())["mean_scores"]["match_seconds"]


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--matches", type=int, default=200)
    matches = parser.parse_args().matches
    for name, play in {"dry run": dry, "WebSocket, rated": socket, "vla eval, one worker": graph}.items():
        with TemporaryDirectory() as folder:
            began = time.perf_counter()
            print(f"{name}: {play(matches, folder) / (time.perf_counter() - began):.0f} times real time", flush=True)


if __name__ == "__main__":
    main()
