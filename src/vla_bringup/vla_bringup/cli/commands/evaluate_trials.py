"""`vla eval` on a Piper: trials of one policy or two, with a person as the judge."""

import io
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack, redirect_stdout
from dataclasses import replace

from vla_bringup.cli.graph_settings import robot_settings
from vla_bringup.cli.resuming import RESUMED_UNVERIFIED, check_server
from vla_bringup.cli.run_summary import publish_and_print
from vla_bringup.cli.stop_signals import catch_interrupts
from vla_bringup.cli.sweep_plan import plan_sweep
from vla_bringup.cli.trial_judge import PersonAsJudge
from vla_bringup.cli.trial_terminal import STDIN, TrialTerminal
from vla_bringup.cli.watch_mode import open_console, show_graph
from vla_bringup.graphs.hardware import PIPER_ROBOTS, REAL_PIPER
from vla_bringup.graphs.trials import TrialGraphBuilder
from vla_bringup.options import OptionCondition, given_options, refuse_unused
from vla_console.console import Console, Permissions
from vla_core.cancellation import Cancellation
from vla_core.status import Code, Ended, Fault, Refused
from vla_eval.scoring import read_run_so_far, unblinded
from vla_eval.trials.blinding import is_blinded
from vla_eval.trials.clients import TrialClients
from vla_eval.trials.schedule import Trial, schedule
from vla_eval.trials.session import TrialSession, is_judged
from vla_policy_node.server_identity import IdentityEvidence
from vla_ros.runtime.private_graph import private_graph
from vla_runs.run_folder import EpisodeRecord, Manifest

DEFAULT_ROUNDS = 10
OVERLAY_FILE = "overlay.jpg"


def evaluate_trials(arguments: Namespace, suites: Sequence[str], policies: Sequence[str]) -> int:
    _check_options(arguments, suites, policies)
    builder = TrialGraphBuilder.resolve(robot_settings(arguments), policies)
    for note in dict.fromkeys(note for each in builder.policies.values() for note in each.notes):
        print(note, file=sys.stderr)
    trials, by_policy = _plan(builder, arguments)
    manifest = builder.manifest(by_policy)
    manifest.label = arguments.label or ""
    run = builder.shared.run
    interrupted = catch_interrupts()
    with ExitStack() as stack:
        console = None
        if arguments.watch:
            console = stack.enter_context(open_console(builder.shared, Permissions.TRIALS, arguments.port, interrupted))
        stack.enter_context(run.locked())
        run.require_compatible(manifest)
        records = {record.id: record for record in read_run_so_far(run)}
        judged = sum(map(is_judged, records.values()))
        print(f"{len(trials)} trials, {judged} judged before, into {run.path}", flush=True)
        try:
            if judged < len(trials):
                _start_or_resume(builder, manifest, by_policy, interrupted)
                _run_session(builder, trials, records, console, interrupted)
        finally:
            status = _publish(builder, trials, records, arguments.videos)
    if interrupted.is_set():
        raise KeyboardInterrupt
    return status


def _check_options(arguments: Namespace, suites: Sequence[str], policies: Sequence[str]) -> None:
    if arguments.robot not in PIPER_ROBOTS:
        raise Refused(
            "A person judges trials only with --robot piper or piper_emulated. "
            "In a simulator, run each policy by itself, and then `vla compare`."
        )
    if arguments.judge == "simulator":
        raise Refused("Only a person can judge the real arm, or trials of two policies. Leave --judge out.")
    if len(policies) > 2 or len(set(policies)) < len(policies):
        raise Refused("Trials take one policy, or two different ones.")
    if len(suites) > 1 or len(arguments.seeds or ()) > 1:
        raise Refused("Trials take one suite and one seed.")
    conditions = {OptionCondition.UNATTENDED: False, OptionCondition.LOCKSTEP: False}
    refuse_unused(given_options(arguments), "trials", conditions)
    if arguments.robot == REAL_PIPER and not (os.isatty(STDIN) or arguments.watch):
        raise Refused("The real arm needs a person who can stop it. Run this in a terminal, or add --watch.")


def _plan(builder: TrialGraphBuilder, arguments: Namespace) -> tuple[list[Trial], dict[str, Manifest]]:
    """The trials, and the manifest that a sweep of each policy would have."""
    tasks = arguments.tasks or ([0] if arguments.instruction else None)
    planned = Namespace(**vars(arguments) | {"tasks": tasks, "episodes": arguments.episodes or DEFAULT_ROUNDS})
    plans = {name: plan_sweep(each, planned) for name, each in builder.policies.items()}
    jobs = [replace(job, video_fps=builder.shared.settings.video_fps) for job in next(iter(plans.values()))[0]]
    return list(schedule(jobs, len(plans))), {name: manifest for name, (_, manifest) in plans.items()}


def _start_or_resume(
    builder: TrialGraphBuilder, manifest: Manifest, by_policy: dict[str, Manifest], canceled: Cancellation
) -> None:
    with redirect_stdout(io.StringIO()):  # that a server has a first call on file could tell the first trial's policy
        evidence = [check_server(builder.folder_of(name), own, True, canceled) for name, own in by_policy.items()]
    builder.shared.run.start_or_resume(manifest)
    if IdentityEvidence.NONE in evidence:
        builder.shared.run.note_departure(RESUMED_UNVERIFIED)


def _run_session(
    builder: TrialGraphBuilder,
    trials: list[Trial],
    records: dict[str, EpisodeRecord],
    console: Console | None,
    interrupted: Cancellation,
) -> None:
    shared = builder.shared
    run = shared.run
    overlay = run.path / OVERLAY_FILE
    terminal = TrialTerminal(overlay, reads_input=os.isatty(STDIN) or not shared.may_move_real_arm)
    if not shared.perception:
        print("No objects are looked for, so the way home keeps clear only of the table and the arm itself.")
    print("Starting. The arm's motors come on, and it holds where it is.", flush=True)
    with private_graph(builder.graph(), run.path / "logs") as graph, ExitStack() as lifetime:
        lifetime.callback(overlay.unlink, missing_ok=True)
        clients = TrialClients(graph, list(builder.policies), builder.has_verifier)
        if console:
            show_graph(console, graph, lifetime, blind=builder.is_blind)
        try:
            clients.wait_until_ready(trials[0].job.as_mission, interrupted)
        except Ended as ended:
            if ended.status.code is not Code.CANCELED:
                raise
            return
        judge = PersonAsJudge(terminal, console, overlay, clients.picture)
        try:
            TrialSession(run, trials, list(builder.policies), records, clients, judge, interrupted).complete()
        except Fault:
            if not builder.is_blind:
                raise
            raise Fault(f"A node has failed. {run.path / 'logs'} has the cause, which may tell the policy.") from None


def _publish(builder: TrialGraphBuilder, trials: list[Trial], records: dict[str, EpisodeRecord], videos: int) -> int:
    """Returns the exit status. A blinded run has no results until its last verdict."""
    run = builder.shared.run
    judged = sum(map(is_judged, records.values()))
    is_finished = judged == len(trials)
    status = 1
    if records and (is_finished or not is_blinded(run.manifest())):
        print()
        status = publish_and_print(run, unblinded(run, list(records.values())), videos)
    if not is_finished:
        print(f"{judged} of {len(trials)} trials are judged. To go on, repeat the command with --out {run.path}")
    return status if is_finished else 1
