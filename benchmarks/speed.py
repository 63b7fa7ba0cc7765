"""CPU time of `vla eval` against stock LIBERO, with the same instant policy and two 256-pixel cameras.

Ours counts every process: the command, its nodes and the policy server. Stock calls the policy in its own process
and records nothing. Start-up is left out of stock's figure; ours is given without it, and with it spread over a
task's 50 episodes. Each figure is a median of --repeats.
"""

import json
import os
import resource
import subprocess
import sys
import time
from argparse import ArgumentParser
from pathlib import Path
from statistics import mean, median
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
CAMERA_FREE_EPISODES = 12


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


def stock_episode(stock, suite, replan):
    used = cpu()
    _, steps = stock.evaluate(wander, 0, SEED, replan, LIBERO_STEP_BUDGETS[suite])
    return cpu() - used, steps


def against_stock(folder, suite, options):
    """Returns how many times less CPU ours takes."""
    stock = StockLibero(suite_tasks(suite)[options.task])
    stock.evaluate(wander, 0, SEED, options.replan, 1)
    runs = []
    with serving() as address:
        for repeat in range(options.repeats):
            theirs, steps = stock_episode(stock, suite, options.replan)
            out = folder / str(repeat)
            settings = ["--policy", address, "--tasks", options.task, "--workers", 1, "--replan", options.replan]
            ours, in_all, records = evaluate(out, suite, options.episodes, *settings)
            assert {record["steps"] for record in records} == {steps}, "an episode ended early"
            runs.append((theirs, ours, in_all - options.episodes * ours))
    stock.close()
    theirs, ours, start_up = map(median, zip(*runs, strict=True))
    size = sum(file.stat().st_size for file in out.glob("bags/*/*")) / options.episodes
    print(
        f"{suite} task {options.task}, {steps} steps: stock {theirs:.1f} s, ours {ours:.2f} s, {theirs / ours:.1f}x; "
        f"with start-up ({start_up:.1f} s) {theirs / (ours + start_up / STORED_STATES):.1f}x; {size / 1e6:.1f} MB",
        flush=True,
    )
    return theirs / ours


def replay_seconds(simulation, out, record):
    """CPU seconds of an episode's steps in the bridge, and of 25 bare mj_step from each of the same states."""
    with open_bag(out / record["bag"]) as episode:
        actions = read_actions(episode)
    simulation.reset(record["episode"], SEED)
    model, data, twin = simulation.model, simulation.data, mujoco.MjData(simulation.model)
    bridge = bare = 0.0
    for action in actions:
        twin.qpos, twin.qvel, twin.ctrl, twin.qacc_warmstart = data.qpos, data.qvel, data.ctrl, data.qacc_warmstart
        first = time.process_time()
        mujoco.mj_step(model, twin, SUBSTEPS)
        second = time.process_time()
        simulation.step(action)
        bare, bridge = bare + second - first, bridge + time.process_time() - second
    return bridge, bare


def camera_free(folder, options):
    """A whole VoxPoser episode through the graph, against the bare MuJoCo steps of its actions."""
    simulation = LiberoSimulation(suite_tasks("libero_object")[options.task])
    settings = ["--policy", "voxposer", "--tasks", options.task, "--workers", 1]
    runs = []
    for repeat in range(options.repeats):
        out = folder / str(repeat)
        whole, _, records = evaluate(out, "libero_object", CAMERA_FREE_EPISODES, *settings)
        replays = [(*replay_seconds(simulation, out, record), record["steps"]) for record in records[1:-1]]
        runs.append((whole, *map(mean, zip(*replays, strict=True))))
    whole, bridge, bare, steps = map(median, zip(*runs, strict=True))
    print(
        f"camera-free, ms a step over {steps:.0f} steps: whole episode {1e3 * whole / steps:.2f}, {whole / bare:.1f}x "
        f"bare MuJoCo's {1e3 * bare / steps:.2f}; the bridge alone {1e3 * bridge / steps:.2f}, {bridge / bare:.2f}x",
        flush=True,
    )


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
    parser.add_argument("parts", nargs="*", default=[*list(LIBERO_STEP_BUDGETS)[:4], "camera_free", "scaling"])
    parser.add_argument("--task", type=int, default=0)
    parser.add_argument("--episodes", type=int, default=5, help="in each sweep; the first and the last do not count")
    parser.add_argument("--replan", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    ratios = []
    for part in options.parts:
        with TemporaryDirectory() as folder:
            if part == "scaling":
                scaling(Path(folder), STORED_STATES)
            elif part == "camera_free":
                camera_free(Path(folder), options)
            else:
                ratios.append(against_stock(Path(folder), part, options))
    if ratios:
        print(f"mean of {len(ratios)} suites: {mean(ratios):.1f}x")


if __name__ == "__main__":
    main()
