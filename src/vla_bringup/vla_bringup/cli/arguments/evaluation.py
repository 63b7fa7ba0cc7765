"""The arguments of the commands that measure a policy or a verifier: `eval` and `grade-verifier`."""

from argparse import Action, ArgumentParser, Namespace
from typing import Any

from vla_bringup.cli.arguments import shared
from vla_bringup.cli.arguments.questions import add_question_suite_options
from vla_bringup.cli.arguments.shared import CLOCKS, Subcommands, add_command
from vla_bringup.cli.arguments.value_types import indices, positive, shard


class JoinWithCommas(Action):
    """An option that is given twice counts as a list, and not as its last value."""

    def __call__(self, _: ArgumentParser, namespace: Namespace, value: Any, option: str | None = None) -> None:
        earlier = getattr(namespace, self.dest)
        setattr(namespace, self.dest, f"{earlier},{value}" if earlier else value)


def add_eval(commands: Subcommands) -> None:
    command = add_command(commands, "eval", "evaluate:evaluate")
    command.add_argument(
        "suite",
        metavar="SUITE",
        help="desk_cleanup, _skills or _generated; a scene's .yaml file; "
        "libero_spatial, _object, _goal, _10 or _90; the first four with _swap, _task, _lan or _object (LIBERO-PRO); "
        "libero_plus; a .bddl file or a folder of them; "
        "widowx, google_robot or one of their tasks; vsarena; house, openeqa, hmeqa or express. "
        "Commas join several robots' suites in one run",
    )
    command.add_argument(
        "--policy",
        action=JoinWithCommas,
        help="required: voxposer; stacker, colorseek or agent://FILE:CLASS; "
        "a profile, a checkpoint's folder, openpi://HOST:PORT, vla-eval://HOST:PORT or replay://BAG; or a reasoner. "
        "On a Piper, A,B runs blinded trials of two",
    )
    command.add_argument(
        "--judge", choices=["person", "simulator"], help="for piper_emulated (default: the simulator, for one policy)"
    )
    command.add_argument("--arena", metavar="URL", help="play on this live harness, with the key in VSARENA_API_KEY")
    command.add_argument("--agent", metavar="NAME", help="to play under there")
    command.add_argument("--clock", choices=CLOCKS, help="default: lockstep")
    command.add_argument("--tasks", type=indices, help="indices, such as 0,3,5-7 (default: all)")
    command.add_argument("--episodes", type=positive, help="for each task (default: the benchmark's standard)")
    command.add_argument("--max-steps", type=positive, help="for each episode (default: the benchmark's standard)")
    command.add_argument("--workers", type=positive, help="graphs run side by side (default: one for each core)")
    command.add_argument("--shard", type=shard, metavar="I/N", help="run only part I of N, counted from 0; see `merge`")
    command.add_argument("--ray", metavar="ADDRESS", help="run the workers on this Ray cluster")
    command.add_argument("--instruction", metavar="TEXT", help="given to the policy in place of each task's own")
    command.add_argument("--no-frames", action="store_true", help="keep the policy's camera frames out of the bags")
    shared.add_graph_options(command, several_seeds=True)
    shared.add_label_option(command)
    shared.add_watch_options(command, default_speed="no limit")
    shared.add_cell_option(command)
    shared.add_videos_option(command)
    add_question_suite_options(command)


def add_grade_verifier(commands: Subcommands) -> None:
    command = add_command(commands, "grade-verifier", "grade_verifier:grade_verifier")
    command.add_argument("--cases", type=positive, default=160, metavar="N", help="half of them done (default: 160)")
    shared.add_verifier_options(command)
    shared.add_seed_option(command)
    shared.add_run_folder_option(command)
