"""The arguments of the commands for learned policies: `serve`, `probe` and `record`."""

from pathlib import Path

from vla_bringup.cli.arguments import shared
from vla_bringup.cli.arguments.shared import Subcommands, add_command
from vla_bringup.cli.arguments.value_types import port, positive


def add_serve(commands: Subcommands) -> None:
    command = add_command(commands, "serve", "serve:serve")
    command.add_argument("--policy", required=True, help="a profile, a checkpoint's folder, or FILE.py:Class")
    command.add_argument("--suite", help="for a profile that has a checkpoint for each suite")
    command.add_argument("--checkpoint", help="a folder or a name on the hub, in place of the profile's own")
    command.add_argument(
        "--host", default="127.0.0.1", help="any other needs a key in OPENPI_API_KEY (default: loopback)"
    )
    command.add_argument("--port", type=port, default=8000, metavar="N", help="0: any (default: 8000)")
    command.add_argument("--batch", type=positive, default=16, metavar="N", help="most callers at once (default: 16)")


def add_probe(commands: Subcommands) -> None:
    command = add_command(commands, "probe", "probe:probe")
    command.add_argument("run", metavar="RUN", type=Path, help="of `vla eval` or `vla mission`, with a learned policy")
    command.add_argument("--episodes", type=positive, default=8, help="for the likeliest mistakes (default: 8)")


def add_record(commands: Subcommands) -> None:
    command = add_command(commands, "record", "record:record")
    command.add_argument(
        "instruction", nargs="?", metavar="INSTRUCTION", help="what is shown (default: the task's own)"
    )
    shared.add_robot_option(command)
    command.add_argument("--suite", help="the suite whose scenes are laid out (default: the robot's usual one)")
    command.add_argument("--task", type=int, help="its index (default: 0)")
    shared.add_seed_option(command)
    command.add_argument("--episodes", type=positive, default=1, help="to have in the run (default: 1)")
    command.add_argument(
        "--teleop",
        default="keyboard",
        metavar="DEVICE",
        help="keyboard (the default), piper_leader on the arm's own bus, or a LeRobot teleoperator's file",
    )
    command.add_argument("--policy", help="runs until you take over from it, as for `eval`")
    command.add_argument("--checkpoint", help="a folder, a name on the hub or a server, in place of the profile's own")
    command.add_argument("--fps", type=positive, default=10, help="frames a second of every camera (default: 10)")
    command.add_argument("--cell", metavar="FILE", help="the Piper's bus, limits and cameras")
    shared.add_run_folder_option(command)
