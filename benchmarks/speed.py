"""CPU time of `vla eval` against stock LIBERO, with the same instant policy and two 256-pixel cameras.

Ours counts every process: the command, its nodes and the policy server. Stock calls the policy in its own process
and records nothing. Start-up is left out of stock's figure; ours is given without it, and with it spread over a
task's 50 episodes.
"""

import json
import os
import resource
import subprocess
import sys
import time
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import mujoco
import psutil

from sim_bridges.libero.simulation import SUBSTEPS, LiberoSimulation
from sim_bridges.libero.stock import StockLibero
from sim_bridges.libero.suite import LIBERO_STEP_BUDGETS, STORED_STATES
from sim_bridges.libero.tasks import suite_tasks
from vla_policy_node.stand_in import serving, wander
from vla_runs.actions import read_actions
from vla_runs.bag_reader import open_bag

SEED = 7


def cpu():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def evaluate(out, suite, episodes, *options):
    """CPU seconds for each episode between the first and the last, CPU seconds in all, and the records."""
    command = [sys.executable, "-m", "vla_bringup.cli", "eval", suite, "--out", out, "--episodes", episodes, *options]
    began, lines, marks = cpu(), out / "episodes.jsonl", []
    sweep = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    for finished in (1, episodes - 1):
        while not (lines.exists() and lines.read_bytes().count(b"\n") >= finished):
            assert sweep.poll() is None, f"vla eval ended early; see {out}"
            time.sleep(0.05)
        marks.append(cpu() + sum(sum(process.cpu_times()[:2]) for process in (sweep, *sweep.children())))
    assert sweep.wait() == 0
    records = [json.loads(line) for line in lines.read_text().splitlines()]
    return (marks[1] - marks[0]) / (episodes - 2), cpu() - began, records


def against_stock(folder, suite, task, episodes):
    stock = StockLibero(suite_tasks(suite)[task])
    stock.evaluate(wander, 0, SEED, 10, 1)
    used = cpu()
    _, steps = stock.evaluate(wander, 0, SEED, 10, LIBERO_STEP_BUDGETS[suite])
    theirs = cpu() - used
    stock.close()
    print(f"{suite} task {task}: stock {theirs:.1f} s for {steps} steps", flush=True)
    with serving() as address:
        for replan in (10, 5):
            out = folder / str(replan)
            options = ["--policy", address, "--tasks", task, "--workers", 1, "--replan", replan]
            ours, in_all, records = evaluate(out, suite, episodes, *options)
            assert {record["steps"] for record in records} == {steps}, "an episode ended early"
            start_up, size = in_all - episodes * ours, sum(file.stat().st_size for file in out.glob("bags/*/*"))
            print(
                f"  --replan {replan}: {ours:.2f} s, {theirs / ours:.1f}x; with start-up ({start_up:.1f} s) "
                f"{theirs / (ours + start_up / STORED_STATES):.1f}x; {size / episodes / 1e6:.1f} MB an episode",
                flush=True,
            )
    without_cameras(folder / "10" / records[0]["bag"], suite, task)


def without_cameras(bag, suite, task):
    """The bridge's step against 25 bare mj_step from the same states."""
    with open_bag(bag) as episode:
        actions = read_actions(episode)
    simulation, ours, bare = LiberoSimulation(suite_tasks(suite)[task]), 0.0, 0.0
    simulation.reset(0, SEED)
    model, data, twin = simulation.model, simulation.data, mujoco.MjData(simulation.model)
    for action in actions:
        twin.qpos, twin.qvel, twin.ctrl, twin.qacc_warmstart = data.qpos, data.qvel, data.ctrl, data.qacc_warmstart
        first = time.process_time()
        mujoco.mj_step(model, twin, SUBSTEPS)
        second = time.process_time()
        simulation.step(action)
        bare, ours = bare + second - first, ours + time.process_time() - second
    print(f"  no cameras: {1e3 * ours / len(actions):.2f} ms a step, {ours / bare:.2f}x bare MuJoCo", flush=True)


def scaling(folder, episodes):
    """Camera-free episodes a second, from the times at which bags close while all workers are under way."""
    rates = []
    for workers in (1, 2):
        out = folder / f"workers{workers}"
        options = ["--policy", "voxposer", "--tasks", 0, "--workers", workers]
        used, _, records = evaluate(out, "libero_object", episodes, *options)
        closed = sorted(map(os.path.getmtime, out.glob("bags/*/metadata.yaml")))[2 * workers : -2]
        rates.append((len(closed) - 1) / (closed[-1] - closed[0]))
        size = sum(file.stat().st_size for file in out.glob("bags/*/*")) / episodes
        steps = sum(record["steps"] for record in records) / episodes
        print(
            f"{workers} workers: {rates[-1]:.2f} episodes a second; each {used:.2f} CPU s, {steps:.0f} steps, "
            f"{size / 1e6:.2f} MB",
            flush=True,
        )
    print(f"two workers: {rates[1] / rates[0]:.2f}x")


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*list(LIBERO_STEP_BUDGETS)[:4], "scaling"])
    parser.add_argument("--task", type=int, default=0)
    parser.add_argument("--episodes", type=int, default=7)
    arguments = parser.parse_args()
    for part in arguments.parts:
        with TemporaryDirectory() as folder:
            if part == "scaling":
                scaling(Path(folder), STORED_STATES)
            else:
                against_stock(Path(folder), part, arguments.task, arguments.episodes)


if __name__ == "__main__":
    main()
