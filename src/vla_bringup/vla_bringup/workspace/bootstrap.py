"""Bootstrap of `vla`: runs `setup`, `env` and `test` itself, and starts every other command in the workspace."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from vla_bringup.command_summaries import SUMMARIES
from vla_bringup.interrupts import INTERRUPTED_STATUS, block_interrupts, raise_on_interrupt
from vla_bringup.workspace import user_packages
from vla_bringup.workspace.environment import USER_RMW_VARIABLE, activated_environment, activation_variables
from vla_bringup.workspace.layout import (
    ISOLATED_PYTHON_VARIABLES,
    LIBERO_FOLDER_VARIABLES,
    WorkspaceLayout,
    locate_workspace,
)
from vla_bringup.workspace.lint_and_test import run_checks
from vla_bringup.workspace.setup_plan import OPTIONAL_PARTS, set_up
from vla_bringup.workspace.setup_steps import SetupFailed, log_progress

WORKSPACE_COMMANDS = ("setup", "env", "test")
# glibc then keeps the memory that one training step frees for the next, in place of mapping it anew.
TRAINING_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(2 << 30), "MALLOC_TRIM_THRESHOLD_": str(4 << 30)}


def main() -> int:
    try:
        raise_on_interrupt()
        return _run(sys.argv[1:])
    except SetupFailed as error:
        log_progress(str(error))
        return 2
    except KeyboardInterrupt:
        log_progress("interrupted. Run the command again to carry on.")
        return INTERRUPTED_STATUS


def _run(argv: list[str]) -> int:
    if argv[:1] == ["train"]:
        _exec_lerobot_train(argv[1:])
    if argv and argv[0] in SUMMARIES and argv[0] not in WORKSPACE_COMMANDS:
        _exec_in_workspace(argv)
    arguments = workspace_parser().parse_args(argv or ["--help"])
    layout = locate_workspace(os.environ)
    if arguments.command == "setup":
        _setup_command(layout, arguments)
        return 0
    if arguments.command == "env":
        set_up(layout, os.environ)
        print(_shell_lines(layout))
        return 0
    set_up(layout, os.environ, "test")
    environ = activated_environment(layout, os.environ)
    if arguments.all:
        environ["VLA_SLOW_TESTS"] = "1"
    return run_checks(layout, environ)


def _exec_in_workspace(argv: list[str]) -> None:
    """Replaces this process with `vla_bringup.cli`, in the workspace's interpreter."""
    layout = locate_workspace(os.environ)
    set_up(layout, os.environ)
    environ = activated_environment(layout, os.environ)
    environ["PYTHONSAFEPATH"] = "1"  # keeps the working directory off the import path, in the nodes too
    environ["VLA_USER_PATH"] = os.environ.get("PATH", "")  # where the user's own programs are looked for
    environ[USER_RMW_VARIABLE] = os.environ.get("RMW_IMPLEMENTATION", "")
    block_interrupts()
    os.execve(layout.python, [str(layout.python), "-m", "vla_bringup.cli", *argv], environ)


def _exec_lerobot_train(argv: list[str]) -> None:
    """Replaces this process with `lerobot-train`, in LeRobot's isolated environment."""
    layout = locate_workspace(os.environ)
    set_up(layout, os.environ, "lerobot")
    python = activation_variables(layout, os.environ)[ISOLATED_PYTHON_VARIABLES["lerobot"]]
    os.execve(python, [python, "-I", "-m", "lerobot.scripts.lerobot_train", *argv], TRAINING_MALLOC | dict(os.environ))


def _setup_command(layout: WorkspaceLayout, arguments: argparse.Namespace) -> None:
    if arguments.assets and arguments.part not in (None, "test", *LIBERO_FOLDER_VARIABLES):
        raise SetupFailed(f"--assets is for LIBERO, not for {arguments.part}. Run `vla setup libero --assets DIR`.")
    to_add = [user_packages.identify(layout, given) for given in arguments.add]
    for name in arguments.remove:
        user_packages.remove(layout, os.environ, name)
    if arguments.assets:
        set_up(layout, os.environ, arguments.part or "libero", arguments.assets.expanduser().resolve())
    else:
        set_up(layout, os.environ, arguments.part)
    for name, source in to_add:
        user_packages.add(layout, os.environ, name, source)
    ros = f"the ROS 2 in {layout.ros}" if layout.ros else "the ROS 2 Jazzy wheels"
    added = ", ".join(user_packages.read_list(layout))
    print(f"Ready, on {ros}, with {added}." if added else f"Ready, on {ros}.")


def workspace_parser() -> argparse.ArgumentParser:
    """It lists every command, but has the options of WORKSPACE_COMMANDS only."""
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
        choices=OPTIONAL_PARTS,
        help="libero, libero_pro, libero_plus: those benchmarks; libero_plus_assets: its lights, textures and "
        "objects (several GB); lerobot: checkpoints and data sets; models: local models; "
        "maniskill: ManiSkill 3; openvla: OpenVLA; parquet: frames in such files; "
        "piper: the real arm; ray: --ray; test: all that tests use",
    )
    parsers["setup"].add_argument(
        "--assets", type=Path, metavar="DIR", help="use this folder for a libero part instead of downloading it"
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
    variables = activation_variables(layout, os.environ) | {
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(layout.bringup_share / "config" / "dds" / "loopback.xml"),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
    }
    exports = [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
    return "\n".join(["unset PYTHONHOME ROS_LOCALHOST_ONLY ROS_STATIC_PEERS ROS_DISCOVERY_SERVER", *exports])
