"""`vla record`: collects demonstrations by teleoperation."""

import os
import select
import sys
import termios
import tty
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from vla_bringup.cli.graph_settings import resolve_and_warn, robot_settings
from vla_bringup.cli.resuming import start_or_resume
from vla_bringup.cli.stop_signals import SIGNAL_POLL_S, catch_interrupts
from vla_bringup.graphs.hardware import PIPER_ROBOTS
from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_bringup.graphs.teleoperation import PIPER_LEADER, teleoperation_policy, with_leader, with_takeover
from vla_core.cancellation import Cancellation
from vla_core.language.grammar import normalise
from vla_core.status import Refused
from vla_eval.scoring import write_results
from vla_eval.sweeps.episode_runner import Job
from vla_eval.sweeps.worker import LocalWorker
from vla_policy_node.teleop.device import TeleopDeviceFile
from vla_policy_node.teleop.keyboard import ENDING_LEGEND, MOTION_LEGEND, TAKEOVER_LEGEND
from vla_runs.run_folder import EpisodeRecord

STDIN = 0  # its file descriptor
KEYBOARD = "keyboard"


def record(arguments: Namespace) -> int:
    device = None if arguments.teleop in (KEYBOARD, PIPER_LEADER) else TeleopDeviceFile.read(arguments.teleop)
    if not sys.stdin.isatty():
        raise Refused("`vla record` reads keys from a terminal, and its input is not one.")
    teleoperation = teleoperation_policy(os.ttyname(STDIN), device, arguments.fps, arguments.robot in PIPER_ROBOTS)
    settings = robot_settings(arguments, clock="realtime", policy="teleoperation")
    if arguments.policy and arguments.teleop == PIPER_LEADER:
        raise Refused("A linked leader drives the arm past the guard, so no policy can share the arm with it.")
    if arguments.policy:
        builder, graph = with_takeover(resolve_and_warn(settings, missions=False), teleoperation)
    else:
        builder = RobotGraphBuilder.resolve(settings, missions=False, skill=teleoperation)
        builder = with_leader(builder) if arguments.teleop == PIPER_LEADER else builder
        graph = builder.graph
    instruction = _instruction(builder, arguments.instruction)
    builder.check_goal(instruction)
    run = builder.run
    task = builder.setup.task
    setups = (builder.suite.setup(task, episode, builder.setup.seed) for episode in range(arguments.episodes))
    jobs = [Job(setup, instruction, as_mission=False, scored=False) for setup in setups]
    interrupted = catch_interrupts()

    def after_episode(episode: EpisodeRecord) -> None:
        print(f"{episode.id}: {episode.reason}", flush=True)
        if episode.id != jobs[-1].id:
            _wait_for_key(interrupted)

    with run.locked(), _cbreak_terminal():
        manifest = builder.manifest(command="record", instruction=instruction, task=task)
        sweep = start_or_resume(run, manifest, jobs, interrupted, attempts=1)
        sweep.on_record = after_episode
        print(instruction, *_legend(arguments), "Starting...", sep="\n", flush=True)
        sweep.complete(jobs, [LocalWorker(run, graph, interrupted)])
        if not sweep.records:
            raise KeyboardInterrupt
        summary = write_results(run, sorted(sweep.records.values(), key=lambda episode: episode.id))
    print(f"{summary['successes']} episodes are kept in {run.path}.")
    print("`vla export RUN --to lerobot` makes a data set of them.")
    return 1 if summary["errors"] else 0


def _legend(arguments: Namespace) -> Iterator[str]:
    if arguments.teleop == KEYBOARD:
        yield MOTION_LEGEND
    if arguments.policy:
        yield TAKEOVER_LEGEND
    yield ENDING_LEGEND


def _instruction(builder: RobotGraphBuilder, given: str | None) -> str:
    """By default the task's own, which only a simulated scene has."""
    instruction = builder.suite.instructions[builder.setup.task] if given is None else given
    if not normalise(instruction) or (builder.may_move_real_arm and given is None):
        raise Refused("Say what is to be shown, such as: vla record 'Put the can in the bin.'")
    return instruction


@contextmanager
def _cbreak_terminal() -> Iterator[None]:
    """Keys arrive as they are pressed, without Enter."""
    saved_mode = termios.tcgetattr(STDIN)
    tty.setcbreak(STDIN)
    try:
        yield
    finally:
        termios.tcsetattr(STDIN, termios.TCSAFLUSH, saved_mode)


def _wait_for_key(interrupted: Cancellation) -> None:
    termios.tcflush(STDIN, termios.TCIFLUSH)
    print("Press any key for the next episode, or Ctrl-C to end.", flush=True)
    while not (interrupted.is_set() or select.select([STDIN], [], [], SIGNAL_POLL_S)[0]):
        pass
