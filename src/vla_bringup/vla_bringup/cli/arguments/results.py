"""The arguments of the commands that read finished runs: `score`, `export`, `compare`, `merge` and `table`."""

from pathlib import Path

from vla_bringup.cli.arguments.shared import Subcommands, add_command, add_label_option, add_videos_option
from vla_bringup.cli.arguments.value_types import positive, size


def add_score(commands: Subcommands) -> None:
    command = add_command(commands, "score", "score:score")
    command.add_argument("run", metavar="RUN", type=Path)
    add_videos_option(command)
    command.add_argument("--show", metavar="PATTERN", help="film these episodes too, such as '*-t03-e007'")
    command.add_argument("--unblind", action="store_true", help="show the policies of unfinished trials, and note that")


def add_export(commands: Subcommands) -> None:
    command = add_command(commands, "export", "export:export")
    command.add_argument("run", metavar="RUN", type=Path, help="or the studio's demonstration, or a folder of them")
    command.add_argument(
        "--to",
        required=True,
        choices=["actions", "mp4", "lerobot", "openeqa"],
        help="a .npy or an .mp4 for each episode, a data set, or answers as OpenEQA's evaluator reads them",
    )
    command.add_argument("--fps", type=positive, help="lerobot: frames a second (default: the robot's rate)")
    command.add_argument("--size", type=size, metavar="WxH", help="lerobot: of the frames (default: each camera's own)")
    command.add_argument("--cameras", nargs="+", default=[], metavar="NAME", help="lerobot: these only")
    command.add_argument("--failures", action="store_true", help="lerobot: failed episodes too")
    command.add_argument("--only", default="*", metavar="PATTERN", help="of episode ids, such as '*-t03-*'")
    command.add_argument("--out", required=True, metavar="DIR", type=Path)


def add_merge(commands: Subcommands) -> None:
    command = add_command(commands, "merge", "merge:merge")
    command.add_argument("shards", metavar="RUN", type=Path, nargs="+", help="every shard of one sweep")
    command.add_argument("--out", dest="merged", required=True, metavar="RUN", type=Path, help="a new folder")
    add_label_option(command)


def add_table(commands: Subcommands) -> None:
    command = add_command(commands, "table", "table:table")
    command.add_argument("run_folders", metavar="RUN", type=Path, nargs="+")
    command.add_argument("--format", choices=["md", "csv", "latex"], default="md", help="default: md")
    command.add_argument("--by", choices=["suite", "category"], default="suite", help="the columns (default: suite)")


def add_compare(commands: Subcommands) -> None:
    command = add_command(commands, "compare", "compare:compare")
    command.add_argument("a", metavar="RUN_A", type=Path)
    command.add_argument("b", metavar="RUN_B", type=Path, nargs="?", help="none, if RUN_A holds trials of two policies")
