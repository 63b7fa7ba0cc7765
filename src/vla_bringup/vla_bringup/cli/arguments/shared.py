"""The options that several commands share.

An option that stands for a graph's setting defaults to None, which means "not given": the settings hold the defaults.
"""

from argparse import Action, ArgumentParser, Namespace, _SubParsersAction
from typing import Any, TypeAlias

from sim_bridges.simulators import SIMULATOR_OPTIONS
from vla_bringup.cli.arguments import value_types
from vla_bringup.command_summaries import SUMMARIES
from vla_bringup.options import flag_of

Subcommands: TypeAlias = "_SubParsersAction[ArgumentParser]"

CLOCKS = ("lockstep", "realtime")


def add_command(commands: Subcommands, name: str, handler: str) -> ArgumentParser:
    """`handler` is MODULE:FUNCTION, in `vla_bringup.cli.commands`."""
    command = commands.add_parser(name, help=SUMMARIES[name], description=SUMMARIES[name])
    command.set_defaults(handler=handler, parser=command)
    return command


def add_scene_options(command: ArgumentParser, default_clock: str) -> None:
    """For a command that lays one scene out, and runs a skill in it."""
    add_layout_options(command)
    command.add_argument("--policy", help="the skill that moves the robot (default: voxposer)")
    command.add_argument("--clock", choices=CLOCKS, help=f"default: {default_clock}")


def add_layout_options(command: ArgumentParser) -> None:
    command.add_argument("--suite", help="the suite whose scene is laid out (default: the robot's usual one)")
    command.add_argument("--scene", metavar="FILE", help="a YAML file of your own desk, in place of a suite")
    command.add_argument("--task", type=int, help="index of the task whose scene is laid out (default: 0)")
    command.add_argument("--episode", type=int, help="index of the start state (default: 0)")


def add_graph_options(command: ArgumentParser, several_seeds: bool = False) -> None:
    """All that configures a robot's graph, apart from its scene and its cell."""
    add_robot_option(command)
    command.add_argument(
        "--track",
        choices=["state", "masks", "vision"],
        help="objects from the simulator (its default), from depth and its masks, or from the cameras alone",
    )
    add_perception_options(command)
    _add_learned_policy_options(command)
    for name in SIMULATOR_OPTIONS:
        if name != "faults":  # it is listed below, beside the recovery that it tests
            _add_simulator_option(command, name)
    command.add_argument("--planner", help="rules or vlm (default: vlm with a model)")
    command.add_argument("--verifier-model", metavar="NAME", help="another model for the verifier")
    command.add_argument("--program-model", metavar="NAME", help="writes VoxPoser's programs (default: its grammar)")
    command.add_argument(
        "--reader-model", metavar="NAME", help="reads loose goals, or none (default: the model in use, or a local one)"
    )
    command.add_argument("--model-cache", metavar="DIR", help="replies to share between runs (default: the run's own)")
    command.add_argument("--skill-timeout", type=float, metavar="S", help="on the robot's clock (default: 60)")
    _add_simulator_option(command, "faults")
    command.add_argument(
        "--no-recovery", dest="recovery", action="store_false", default=None, help="end at the first failure"
    )
    add_verifier_options(command)
    if several_seeds:
        _add_seeds_option(command)
    else:
        add_seed_option(command)
    add_run_folder_option(command)


def add_perception_options(command: ArgumentParser) -> None:
    command.add_argument("--objects", metavar="DIR", help="photos that teach objects: a subfolder for each name")
    command.add_argument("--segmenter", metavar="NAME", help="the plug-in that finds instances, or PLUGIN:MODEL")
    command.add_argument("--namer", metavar="NAME", help="the plug-in that names them, or PLUGIN:MODEL")


def add_verifier_options(command: ArgumentParser) -> None:
    """The verifier, and the mission folder, config file and model that it shares with the planner."""
    command.add_argument("--mission", metavar="DIR", help="a folder with a tasks.yaml (default: the suite's own)")
    command.add_argument("--config", metavar="FILE", help="a config.json, as VLAPilot's")
    command.add_argument("--model", metavar="NAME", help="at OPENAI_BASE_URL, or local:NAME for one on this machine")
    add_model_limit_options(command)
    command.add_argument("--verifier", help="scene or vlm (default: vlm with a model)")


def add_watch_options(command: ArgumentParser, default_speed: str) -> None:
    command.add_argument("--watch", action="store_true", help="show it in a browser")
    command.add_argument(
        "--speed",
        type=value_types.speed,
        metavar="X",
        help=f"with --watch: at most X times life's pace (default: {default_speed})",
    )
    add_console_port_option(command)


def add_console_port_option(command: ArgumentParser) -> None:
    command.add_argument(
        "--port", type=value_types.port, metavar="N", help="of the page; 0: any (default: 8788, if it is free)"
    )


def add_robot_option(command: ArgumentParser) -> None:
    command.add_argument("--robot", help="desk, libero, piper or piper_emulated (default: the suite's, or the desk)")


def add_cell_option(command: ArgumentParser) -> None:
    command.add_argument("--cell", metavar="FILE", help="the Piper's bus, limits, cameras and places (default: can0)")


def add_model_limit_options(command: ArgumentParser) -> None:
    command.add_argument("--model-timeout", type=float, metavar="S", help="for one request (default: 60)")
    command.add_argument(
        "--model-max-tokens", type=int, metavar="N", help="of a reply, with its reasoning (default: as needed)"
    )
    command.add_argument(
        "--reasoning-effort", metavar="LEVEL", help="none, minimal, low, medium, high or xhigh (default: the model's)"
    )


def add_seed_option(command: ArgumentParser) -> None:
    command.add_argument("--seed", type=int, help="default: the suite's standard seed")


class _SeedsAction(Action):
    """Stores the list as `seeds`, and its first as `seed`, which is the setting of a graph."""

    def __call__(self, parser: ArgumentParser, namespace: Namespace, values: Any, option: str | None = None) -> None:
        namespace.seeds = values
        namespace.seed = values[0]


def _add_seeds_option(command: ArgumentParser) -> None:
    command.add_argument(
        "--seed", type=value_types.seeds, action=_SeedsAction, help="one, or several as 1,2,3 (default: the suite's)"
    )
    command.set_defaults(seeds=None)


def add_label_option(command: ArgumentParser) -> None:
    command.add_argument("--label", type=value_types.label, metavar="NAME", help="of the run, in tables and reports")


def add_run_folder_option(command: ArgumentParser) -> None:
    command.add_argument("--out", metavar="RUN", help="the run folder (default: a new one under runs/)")


def add_videos_option(command: ArgumentParser) -> None:
    command.add_argument(
        "--videos", type=value_types.positive, default=0, metavar="N", help="film N episodes of each task and outcome"
    )


def _add_learned_policy_options(command: ArgumentParser) -> None:
    command.add_argument(
        "--replan", type=value_types.positive, metavar="N", help="steps between inferences (default: the policy's)"
    )
    command.add_argument("--checkpoint", help="a folder, a name on the hub, FILE.py:Class or a server, for the profile")
    command.add_argument(
        "--chunking",
        choices=["auto", "wait", "switch", "blend", "rtc"],
        help="how a chunk joins the last (default: wait if inference takes no time, else rtc or blend)",
    )
    command.add_argument("--latency", type=float, metavar="MS", help="that each inference takes on the robot's clock")
    command.add_argument(
        "--policy-timeout", type=float, metavar="S", help="for one inference (default: 90, and 1800 for the first)"
    )
    command.add_argument(
        "--max-chunk-age", type=float, metavar="S", help="in real time, the oldest answer to carry out (default: 1)"
    )


def _add_simulator_option(command: ArgumentParser, name: str) -> None:
    option = SIMULATOR_OPTIONS[name]
    if option.choices:
        command.add_argument(flag_of(name), choices=option.choices, help=option.help)
    else:
        command.add_argument(flag_of(name), action="store_true", default=None, help=option.help)
