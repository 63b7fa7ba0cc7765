"""CPU time for a SimplerEnv episode: `vla eval --replan 4` with all its processes, against SimplerEnv's own loop.

Both run the same full episodes of the same actions, from the start of their processes. Ours also serves the policy, and
writes bags with frames and the report. It needs VLA_SIMPLER_PYTHON.
"""

import os
import resource
import subprocess
import sys
import time
from argparse import ArgumentParser
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from sim_bridges.simpler.arms import ARMS
from sim_bridges.simpler.tasks import suite_tasks
from vla_core.cancellation import Cancellation
from vla_core.ipc.workers import WorkerProcess
from vla_policy_node.stand_in import serving

CHUNK = np.outer([1, 1, -1, -1], [0.01, 0.01, -0.01, 0, 0, 0.05, 1])
PROFILE = """
robots: {task.robot}
cameras: {{main: {{key: image}}}}
actions:
  mode: robot
  rate: {space.rate_hz}
  gripper: {{open: {space.gripper_open}, closed: {space.gripper_closed}, relative: {relative}}}
"""


def cpu():
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def ours(task, episodes):
    space, began = ARMS[task.robot].action_space, cpu()
    with TemporaryDirectory() as folder, serving(lambda _: {"actions": CHUNK}) as address:
        Path(folder, "p.yaml").write_text(PROFILE.format(task=task, space=space, relative=bool(space.sticky_steps)))
        command = [sys.executable, "-m", "vla_bringup.cli", "eval", task.name, "--policy=p.yaml", "--stand-in"]
        command += [f"--checkpoint={address}", f"--episodes={episodes}", "--replan=4", "--workers=1", "--out=run"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return (cpu() - began) / episodes


def stock(task, episodes):
    actions = np.tile(CHUNK, (task.max_steps // 4, 1))
    with closing(
        WorkerProcess(os.environ["VLA_SIMPLER_PYTHON"], "sim_bridges.simpler.hosts.stock:Stock", {})
    ) as worker:
        for each in task.episodes[:episodes]:
            arguments = {"build": each.build, "base": each.base, "objects": each.objects, "actions": actions}
            spent = worker.call("episode", arguments, 600, Cancellation())["cpu"]
    return spent / episodes


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=["widowx_carrot_on_plate", "google_robot_pick_coke_can"])
    parser.add_argument("--episodes", type=int, default=12)
    arguments = parser.parse_args()
    for task in (task for suite in arguments.suites for task in suite_tasks(suite)):
        mine, theirs = ours(task, arguments.episodes), stock(task, arguments.episodes)
        print(f"{task.name}: {mine:.1f} s against {theirs:.1f} s, a ratio of {mine / theirs:.2f}", flush=True)


if __name__ == "__main__":
    main()
