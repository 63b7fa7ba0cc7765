"""A sweep in shards, started as SLURM starts the example's array."""

import os
import signal
from pathlib import Path

import pytest
from graphs import all_gone, eventually, records, summary

from vla_runs.actions import read_actions
from vla_runs.bag_reader import open_bag

CHECKOUT = Path(__file__).resolve().parents[1]
SWEEP = ("desk_skills", "--policy", "voxposer", "--tasks", "1", "--episodes", 3, "--seed", "1,2", "--workers", 1)


def actions(run):
    found = {}
    for record in records(run):
        with open_bag(run / record["bag"]) as bag:
            found[record["id"]] = read_actions(bag).tolist()
    return found


@pytest.mark.slow
def test_three_shards_one_of_them_killed_and_resumed_merge_into_the_episodes_of_one_run(vla, tmp_path):
    def array_task(index):
        command = ("env", "-C", CHECKOUT, "bash", "examples/slurm/sweep.sbatch", tmp_path)
        return {"command": command, "SLURM_ARRAY_TASK_ID": str(index), "SLURM_ARRAY_TASK_COUNT": "3"}

    killed = vla.start(*SWEEP, **array_task(1))
    eventually(lambda: len(list(tmp_path.glob("shard-1/bags/*"))) == 2)
    processes = [killed, *killed.children(recursive=True)]
    for process in processes:
        os.kill(process.pid, signal.SIGKILL)
    all_gone(processes)
    for index in range(3):
        vla(*SWEEP, **array_task(index))
    vla("merge", "shard-0", "shard-1", "shard-2", "--out", "merged")
    vla("eval", *SWEEP, "--out", "whole")
    merged = tmp_path / "merged"
    whole = tmp_path / "whole"
    assert len(records(whole)) == 6
    assert (records(merged), summary(merged), actions(merged)) == (records(whole), summary(whole), actions(whole))
