"""`vla record`."""

import os
import select
import sys
import termios
import tty
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from vla_bringup import workspace
from vla_bringup.cli.common import catch_interrupts, settings_of
from vla_bringup.cli.resuming import start_or_resume
from vla_bringup.graphs.sim import Sim
from vla_core.cancellation import Cancellation
from vla_core.graph import NodeSpec, Policy
from vla_core.language.grammar import normalise
from vla_core.status import Refused
from vla_eval.scoring import publish
from vla_eval.sweeps.episode_runner import Job
from vla_eval.sweeps.worker import LocalWorker
from vla_policy_node.teleop.device import DeviceFile
from vla_policy_node.teleop.keyboard import LEGEND
from vla_runs.run_folder import EpisodeRecord

TELEOP = NodeSpec("vla_policy_node", "teleop", "vla_policy_node.teleop.node")


def record(arguments: Namespace) -> int:
    device = None if arguments.teleop == "keyboard" else DeviceFile.read(arguments.teleop)
    if not sys.stdin.isatty():
        raise Refused("`vla record` reads keys from a terminal, and its input is not one.")
    node = TELEOP.configured(terminal=os.ttyname(0), fps=arguments.fps)
    if device:
        node = node.configured(device=device.model_dump_json(), python=workspace.python_of("lerobot"))
    skill = Policy(node, "vision", "a person, by teleoperation", {"fps": arguments.fps})
    sim = Sim.resolve(settings_of(arguments, clock="realtime", policy="teleoperation"), False, skill)
    instruction = sim.suite.instructions[sim.setup.task] if arguments.instruction is None else arguments.instruction
    if not normalise(instruction) or (sim.real and arguments.instruction is None):
        raise Refused("Say what is to be shown, such as: vla record 'Put the can in the bin.'")
    setups = (sim.suite.setup(sim.setup.task, number, sim.setup.seed) for number in range(arguments.episodes))
    jobs = [Job(setup, instruction, as_mission=False, scored=False) for setup in setups]
    interrupted = catch_interrupts()
    with sim.run.locked(), _keys_at_once():
        manifest = sim.manifest(command="record", instruction=instruction, task=sim.setup.task)
        sweep = start_or_resume(sim.run, manifest, jobs, interrupted, attempts=1)

        def between(episode: EpisodeRecord) -> None:
            print(f"{episode.id}: {episode.reason}", flush=True)
            if episode.id != jobs[-1].id:
                _wait_for_a_key(interrupted)

        sweep.on_record = between
        print(f"{instruction}\n{LEGEND.splitlines()[-1] if device else LEGEND}\nStarting...", flush=True)
        sweep.complete(jobs, [LocalWorker(sim.run, sim.graph, interrupted)])
        if not (records := sorted(sweep.records.values(), key=lambda each: each.id)):
            raise KeyboardInterrupt
        summary = publish(sim.run, records)
    print(f"{summary['successes']} episodes are kept in {sim.run.path}.")
    print("`vla export RUN --to lerobot` makes a data set of them.")
    return 1 if summary["errors"] else 0


@contextmanager
def _keys_at_once() -> Iterator[None]:
    before = termios.tcgetattr(0)
    tty.setcbreak(0)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSAFLUSH, before)


def _wait_for_a_key(interrupted: Cancellation) -> None:
    termios.tcflush(0, termios.TCIFLUSH)
    print("Press any key for the next episode, or Ctrl-C to end.", flush=True)
    while not (interrupted.is_set() or select.select([0], [], [], 0.1)[0]):
        pass
