"""Many missions on one `vla up sim`, with a random node killed at a random moment of every tenth.

It checks that each mission ends with a reason, that every closed bag reads whole, and that nothing is left behind, and
prints each process's memory. Nodes are killed so often that none grows old, so `--kill-every 0` is the test for leaks.
"""

import os
import random
import signal
import sys
import threading
import time
from argparse import ArgumentParser
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from vla_bringup.graphs.network import network_environment
from vla_bringup.graphs.settings import GraphSettings
from vla_core.cancellation import Cancellation
from vla_core.status import Code, Fault
from vla_interfaces.action import RunMission
from vla_interfaces.srv import EndEpisode, StartEpisode
from vla_ros.clients import BlockingActionClient, BlockingServiceClient, wait_until
from vla_ros.runtime.network import private_domain
from vla_ros.runtime.private_graph import spinning_node
from vla_ros.runtime.restarts import RestartListener
from vla_runs.bag_reader import open_bag
from vla_runs.run_folder import RunFolder

GOALS = ("put the can in the bin", "put the pens away", "put the bottle in the white box", "put the paper balls away")
NEVER = Cancellation()


def modules(up):
    return {"up": up} | {child.cmdline()[4]: child for child in up.children()}


def missions(node, up, count, kill_every, draws):
    """For each: its code, its reason, its seconds, the node that was killed in it, and every process's MB."""
    mission, restarts = BlockingActionClient(node, RunMission, "run_mission"), []
    start, end = (
        BlockingServiceClient(node, StartEpisode, "start_episode"),
        BlockingServiceClient(node, EndEpisode, "end_episode"),
    )
    RestartListener.of(node).listen(restarts.append)
    for number in range(count):
        if number % len(GOALS) == 0:
            start.checked(id=f"layout-{number}", reset=True, suite="desk_cleanup", seed=7000 + number)
            end.checked()
        victim, began, before = "", time.monotonic(), len(restarts)
        if kill_every and number % kill_every == kill_every - 1:
            victim, process = draws.choice(sorted(modules(up).items() - {("up", up)}))
            threading.Timer(draws.uniform(0, 0.4), process.kill).start()
        try:
            status = mission(NEVER, goal=GOALS[number % len(GOALS)]).status
            code, reason = Code(status.code), status.message
        except Fault as fault:  # the mission server itself died
            code, reason = Code.ERROR, str(fault)
        took = time.monotonic() - began
        wait_until(lambda: len(restarts) == before + bool(victim), "The restart")  # noqa: B023
        yield code, reason, took, victim, {name: each.memory_info().rss / 1e6 for name, each in modules(up).items()}


def read_whole(bag):
    with open_bag(bag) as opened:
        assert all(sum(1 for _ in opened.messages(topic)) == count for topic, count in opened.counts.items()), bag


def report(rows, run):
    print("Undisturbed:", dict(Counter(code.name for code, _, _, victim, _ in rows if not victim)))
    print("With a kill:", dict(Counter((victim, code.name) for code, _, _, victim, _ in rows if victim)))
    print("Reasons of those that did not succeed:", dict(Counter(row[1] for row in rows if row[0] != Code.OK)))
    assert all(reason for _, reason, *_ in rows)
    print(f"The longest took {max(row[2] for row in rows):.1f} s. Median MB in each fifth:")
    fifths = defaultdict(lambda: [[] for _ in range(5)])
    for number, (*_, sizes) in enumerate(rows):
        for name, size in sizes.items():
            fifths[name][5 * number // len(rows)].append(size)
    for name, sizes in fifths.items():
        print(f"  {name:26}", *(f"{np.median(fifth):6.0f}" for fifth in sizes))
    print(
        "  seconds a mission".ljust(28),
        *(f"{np.median(fifth):6.2f}" for fifth in np.array_split([row[2] for row in rows], 5)),
    )
    bags = list(run.glob("bags/mission-*"))
    closed = [bag for bag in bags if RunFolder(run).is_closed(bag.name)]
    for bag in closed:
        read_whole(bag)
    print(f"{len(closed)} bags were closed and read whole; {len(bags) - len(closed)} were open when the recorder died.")


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--missions", type=int, default=500)
    parser.add_argument("--kill-every", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    arguments, shared = parser.parse_args(), set(Path("/dev/shm").iterdir())
    os.environ.update(network_environment(GraphSettings()))
    with TemporaryDirectory() as folder, private_domain() as domain, Path(folder, "log").open("w") as log:
        run = Path(folder, "run")
        command = [sys.executable, "-m", "vla_bringup.cli", "up", "sim", "clock:=lockstep", f"out:={run}"]
        up = psutil.Popen(command, env=os.environ | {"ROS_DOMAIN_ID": str(domain)}, stdout=log, stderr=log)
        try:
            with spinning_node("soak", domain, ["--ros-args"]) as node:
                rows = list(missions(node, up, arguments.missions, arguments.kill_every, random.Random(arguments.seed)))
        except BaseException:
            print(Path(log.name).read_text()[-3000:], file=sys.stderr)
            raise
        finally:
            nodes = up.children(recursive=True)
            up.send_signal(signal.SIGINT)
            up.wait()
        report(rows, run)
    print(f"Left behind: {sum(node.is_running() for node in nodes)} processes, and in /dev/shm", end=" ")
    print(sorted(file.name for file in set(Path("/dev/shm").iterdir()) - shared) or "nothing")


if __name__ == "__main__":
    main()
