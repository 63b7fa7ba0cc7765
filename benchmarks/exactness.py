"""Everything that `vla eval` sends to a policy, and every outcome, against stock LIBERO.

The policy hashes each observation, so one differing bit also changes all that follows. Stock renders every step,
so these episodes are short; whole ones are then compared without cameras, by replaying VoxPoser's and the policy's
actions in stock.
"""

import json
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from sim_bridges.libero.stock import StockLibero
from sim_bridges.libero.tasks import suite_tasks
from vla_policy_node.stand_in import digest, serving, wander
from vla_runs.actions import read_actions
from vla_runs.bag_reader import open_bag

TASKS = {
    "libero_spatial": "0,4,9",
    "libero_object": "1,5,8",
    "libero_goal": "0,3,7",
    "libero_10": "2,5,9",
    "libero_90": "11,38,77",
}
SEED, REPLAN = 7, 5


def evaluate(out, suite, policy, *options):
    command = [sys.executable, "-m", "vla_bringup.cli", "eval", suite, "--policy", policy, "--out", out, *options]
    subprocess.run([*map(str, command), "--workers", "1"], check=True, capture_output=True)
    return [json.loads(line) for line in (out / "episodes.jsonl").read_text().splitlines()]


def listening(heard):
    def policy(observation):
        heard.append(digest(observation))
        return wander(observation)

    return policy


def with_cameras(out, suite, tasks, episodes, steps):
    ours, theirs, outcomes = [], [], []
    with serving(listening(ours)) as address:
        records = evaluate(out, suite, address, "--tasks", tasks, "--episodes", episodes, "--max-steps", steps)
    for task in map(int, tasks.split(",")):
        stock = StockLibero(suite_tasks(suite)[task])
        outcomes += [stock.evaluate(listening(theirs), episode, SEED, REPLAN, steps) for episode in range(episodes)]
        stock.close()
    assert ours == theirs, f"{suite}: observations differ"
    assert [(record["outcome"] == "success", record["steps"]) for record in records] == outcomes
    return f"{len(ours)} observations of {len(records)} episodes equal"


def whole_episodes(out, suite, policy, tasks, episodes):
    records = evaluate(out, suite, policy, "--tasks", tasks, "--episodes", episodes, "--no-frames")
    stocks = {task: StockLibero(suite_tasks(suite)[task], cameras=False) for task in map(int, tasks.split(","))}
    for record in records:
        with open_bag(out / record["bag"]) as bag:
            replay = list(stocks[record["task"]].replay(record["episode"], SEED, read_actions(bag)))
            for ours, (theirs, _) in zip(bag.messages("/joint_states"), replay, strict=True):
                assert np.array_equal(ours.velocity[:7], theirs["robot0_joint_vel"]), record["id"]
        assert [done for _, done in replay] == [False] * record["steps"] + [record["outcome"] == "success"]
    successes = sum(record["outcome"] == "success" for record in records)
    return f"{sum(record['steps'] for record in records)} steps and {successes} successes of {len(records)} equal"


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=list(TASKS))
    parser.add_argument("--episodes", type=int, default=3)
    parser.add_argument("--steps", type=int, default=30)
    arguments = parser.parse_args()
    for suite in arguments.suites:
        with TemporaryDirectory() as folder, serving() as address:
            tasks, out = TASKS[suite], Path(folder)
            print(suite, with_cameras(out / "a", suite, tasks, arguments.episodes, arguments.steps), flush=True)
            policy = "voxposer" if suite == "libero_object" else address
            print(suite, whole_episodes(out / "b", suite, policy, tasks, 1 if policy == address else 3), flush=True)


if __name__ == "__main__":
    main()
