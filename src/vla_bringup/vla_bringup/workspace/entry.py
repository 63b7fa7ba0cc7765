"""What `vla` runs first: the commands that manage the workspace, and the hand-over to all the others."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from vla_bringup.commands import SUMMARIES
from vla_bringup.interrupts import INTERRUPTED_STATUS, block_interrupts, raise_on_interrupt
from vla_bringup.workspace import user_packages
from vla_bringup.workspace.checks import run_checks
from vla_bringup.workspace.environment import activated, activation
from vla_bringup.workspace.layout import APART, WorkspaceLayout, locate
from vla_bringup.workspace.parts import PARTS, set_up
from vla_bringup.workspace.steps import SetupFailed, say

OWN_COMMANDS = ("setup", "env", "test")


def main() -> int:
    try:
        raise_on_interrupt()
        return _run(sys.argv[1:])
    except SetupFailed as error:
        say(str(error))
        return 2
    except KeyboardInterrupt:
        say("interrupted. Run the command again to carry on.")
        return INTERRUPTED_STATUS


def _run(words: list[str]) -> int:
    if words[:1] == ["train"]:
        _train(words[1:])
    if words and words[0] in SUMMARIES and words[0] not in OWN_COMMANDS:
        layout = locate(os.environ)
        set_up(layout, os.environ)
        # PYTHONSAFEPATH keeps the working directory off the import path, in the nodes too.
        environ = activated(layout, os.environ) | {"PYTHONSAFEPATH": "1"}
        environ["VLA_USER_PATH"] = os.environ.get("PATH", "")  # where the user's own programs are looked for
        block_interrupts()
        os.execve(layout.python, [str(layout.python), "-m", "vla_bringup.cli", *words], environ)

    parser = _parser()
    arguments = parser.parse_args(words or ["--help"])
    layout = locate(os.environ)
    if arguments.command == "setup":
        _set_up(layout, arguments)
        return 0
    if arguments.command == "env":
        set_up(layout, os.environ)
        print(_shell_lines(layout))
        return 0
    set_up(layout, os.environ, "test")
    return run_checks(layout, activated(layout, os.environ) | ({"VLA_SLOW_TESTS": "1"} if arguments.all else {}))


def _set_up(layout: WorkspaceLayout, arguments: argparse.Namespace) -> None:
    if arguments.assets and arguments.part not in (None, "libero", "test"):
        raise SetupFailed(f"--assets is for LIBERO, not for {arguments.part}. Run `vla setup libero --assets DIR`.")
    additions = [user_packages.identify(layout, given) for given in arguments.add]
    for name in arguments.remove:
        user_packages.remove(layout, os.environ, name)
    assets = arguments.assets.expanduser().resolve() if arguments.assets else None
    set_up(layout, os.environ, arguments.part or ("libero" if assets else None), assets)
    for name, source in additions:
        user_packages.add(layout, os.environ, name, source)
    added = f", with {', '.join(names)}" if (names := user_packages.listed(layout)) else ""
    print(f"Ready, on {f'the ROS 2 in {layout.ros}' if layout.ros else 'the ROS 2 Jazzy wheels'}{added}.")


def _train(words: list[str]) -> None:
    """Becomes `lerobot-train`, in its own environment."""
    layout = locate(os.environ)
    set_up(layout, os.environ, "lerobot")
    python = activation(layout, os.environ)[APART["lerobot"]]
    heap = {"MALLOC_MMAP_THRESHOLD_": str(2 << 30), "MALLOC_TRIM_THRESHOLD_": str(4 << 30)}  # reuse a step's pages
    os.execve(python, [python, "-I", "-m", "lerobot.scripts.lerobot_train", *words], heap | dict(os.environ))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="vla",
        description="Vision-language-action skills on ROS 2, from benchmark to real arm.",
        epilog="`vla COMMAND --help` lists a command's options. The first command sets the workspace up.",
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    parsers = {name: commands.add_parser(name, help=text, description=text) for name, text in SUMMARIES.items()}
    parsers["setup"].add_argument(
        "part",
        nargs="?",
        choices=PARTS,
        help="libero: the benchmark; lerobot: checkpoints and data sets; models: local models; "
        "maniskill: ManiSkill 3; openvla: OpenVLA; parquet: frames in such files; "
        "piper: the real arm; ray: --ray; test: all that tests use",
    )
    parsers["setup"].add_argument(
        "--assets", type=Path, metavar="DIR", help="use this folder of LIBERO's assets instead of downloading them"
    )
    parsers["setup"].add_argument(
        "--add",
        action="append",
        default=[],
        metavar="PACKAGE",
        help="install a package of your own, such as a plug-in: a folder, a wheel, NAME==VERSION or 'NAME @ URL'",
    )
    parsers["setup"].add_argument("--remove", action="append", default=[], metavar="NAME", help="take one out again")
    parsers["test"].add_argument("--all", action="store_true", help="the tests that are marked slow too")
    return parser


def _shell_lines(layout: WorkspaceLayout) -> str:
    # The `ros2` command must use the transport of the graphs that `vla` starts, and stay on loopback like them.
    variables = activation(layout, os.environ) | {
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(layout.bringup_share / "config" / "dds" / "loopback.xml"),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
    }
    exports = [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
    return "\n".join(["unset PYTHONHOME", *exports])
