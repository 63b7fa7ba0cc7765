"""What latency costs a policy on the desk, by how its chunks are joined.

Each method runs the same episodes through `vla eval`, and every figure comes from the bags. A seam's jump is the change
in the commanded joint velocity, as the length of a vector, on the step at which a new chunk takes over. Seams count
until the task is first done.
"""

import json
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from vla_runs.actions import read_actions
from vla_runs.bag_reader import open_bag

RATE, AFTER = 30, 8


def measure(run):
    times, held, jumps, worst = {}, 0, [], []
    for record in map(json.loads, (run / "episodes.jsonl").read_text().splitlines()):
        with open_bag(run / record["bag"]) as bag:
            actions, (first, *calls) = read_actions(bag), bag.messages("/policy_calls")
        change = RATE * np.linalg.norm(np.diff(actions[:, :6], 2, axis=0), axis=1)
        held += sum(call.held for call in calls)
        if done := record["first_success"]:
            times[record["id"]] = (done - first.step) / RATE
        for seam in (call.step + call.skipped + call.held for call in calls if call.skipped + call.held):
            if seam < (done or 0):
                jumps.append(change[seam - 2])
                worst.append(change[seam - 2 : seam - 2 + AFTER].max())
    return times, held, np.mean(jumps), np.mean(worst)


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("policy")
    parser.add_argument("--episodes", default="10")
    parser.add_argument("--clock", default="realtime")
    parser.add_argument("--latency", default="300")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        results = {}
        for method in ("wait", "switch", "blend"):
            command = [sys.executable, "-m", "vla_bringup.cli", "eval", "desk_skills", "--tasks", "1", "--seed", "2000"]
            command += [f"--{name}={value}" for name, value in vars(arguments).items()]
            command += ["--replan", "15", "--max-steps", "300", "--chunking", method, "--out", f"{folder}/{method}"]
            subprocess.run(command, check=True, capture_output=True)
            results[method] = measure(Path(folder, method))
    common = set.intersection(*(set(times) for times, *_ in results.values()))
    print(f"method  done  s to finish (of {len(common)} that all did)  steps held  jump, rad/s  worst of {AFTER} steps")
    for method, (times, held, jump, worst) in results.items():
        seconds = np.mean([times[name] for name in common])
        print(f"{method:7}{len(times):5}{seconds:13.2f}{held:34}{jump:13.3f}{worst:18.3f}")


if __name__ == "__main__":
    main()
