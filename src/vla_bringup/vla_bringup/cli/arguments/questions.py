"""The arguments for embodied question answering: `ask`, and the options of `eval` for question suites."""

from argparse import ArgumentParser, _ActionsContainer
from pathlib import Path

from vla_bringup.cli.arguments import shared
from vla_bringup.cli.arguments.shared import Subcommands, add_command
from vla_bringup.cli.arguments.value_types import positive, risk, seed


def add_ask(commands: Subcommands) -> None:
    command = add_command(commands, "ask", "ask:ask")
    command.add_argument("question", metavar="QUESTION")
    source = command.add_mutually_exclusive_group()
    source.add_argument("--bag", type=Path, help="an episode's bag, or a run that has one")
    source.add_argument("--frames", "--video", type=Path, metavar="PATH", help="a folder of pictures, or a video")
    source.add_argument("--house", type=seed, metavar="N", help="to explore (default: 0)")
    command.add_argument("--seed", type=seed, help="of the houses (default: 0)")
    command.add_argument("--choices", nargs="+", default=[], metavar="TEXT", help="for multiple choice")
    command.add_argument("--policy", help="the reasoner (default: relevant_frames, or in a house frontier)")
    command.add_argument(
        "--model", metavar="NAME", help="at OPENAI_BASE_URL, or local:NAME (default: a small local one)"
    )
    shared.add_model_limit_options(command)
    command.add_argument("--max-steps", type=positive, help="of the walk (default: 3 times the root of the area)")
    shared.add_run_folder_option(command)
    _add_max_frames_option(command)


def add_question_suite_options(eval_command: ArgumentParser) -> None:
    group = eval_command.add_argument_group("question suites")
    group.add_argument("--questions", type=Path, metavar="FILE", help="JSON or CSV, as the benchmark gives it")
    group.add_argument(
        "--frames", type=Path, metavar="DIR", help="a folder, video or bag for each episode, or parquet files"
    )
    group.add_argument("--scenes", type=Path, metavar="DIR", help="HM3D's, to explore in habitat-sim")
    group.add_argument("--judge-model", metavar="NAME", help="marks answers in free text")
    group.add_argument("--stop-from", type=Path, metavar="RUN", help="stop early, as calibrated on this run elsewhere")
    group.add_argument("--risk", type=risk, help="of ruling the true answer out then (default: 0.2)")
    _add_max_frames_option(group)


def _add_max_frames_option(command_or_group: _ActionsContainer) -> None:
    command_or_group.add_argument("--max-frames", type=positive, metavar="N", help="of a memory (default: 32)")
