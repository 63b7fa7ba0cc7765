"""What each command accepts."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from vla_bringup.commands import SUMMARIES

MAX_INDEX = 9999


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def indices(text: str) -> list[int]:
    chosen: set[int] = set()
    for part in text.replace(" ", "").strip(",").split(","):
        span = re.fullmatch(r"(\d+)(?:-(\d+))?", part)
        if not span or not int(span[1]) <= int(span[2] or span[1]) <= MAX_INDEX:
            raise ArgumentTypeError(f"'{text}' is not a list of indices, such as 0,3,5-7")
        chosen.update(range(int(span[1]), int(span[2] or span[1]) + 1))
    return sorted(chosen)


def parser() -> ArgumentParser:
    top = ArgumentParser(prog="vla")
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, handler: str) -> ArgumentParser:
        added = commands.add_parser(name, help=SUMMARIES[name], description=SUMMARIES[name])
        added.set_defaults(handler=handler)
        return added

    demo = command("demo", "mission:demo")

    mission = command("mission", "mission:mission")
    mission.add_argument("goal", metavar="GOAL", help='such as "put the pens away"')
    mission.add_argument("--suite", help="the suite whose scene is laid out (default: the robot's usual one)")
    mission.add_argument("--task", type=int, help="index of the task whose scene is laid out (default: 0)")
    mission.add_argument("--episode", type=int, help="index of the start state (default: 0)")
    mission.add_argument("--policy", help="the skill that moves the robot (default: voxposer)")
    mission.add_argument("--clock", choices=["lockstep", "realtime"], help="default: lockstep")

    sweep = command("eval", "evaluate:evaluate")
    sweep.add_argument("suite", metavar="SUITE", help="desk_cleanup, or libero_spatial, _object, _goal, _10 or _90")
    sweep.add_argument("--policy", required=True, help="voxposer")
    sweep.add_argument("--tasks", type=indices, help="indices, such as 0,3,5-7 (default: all)")
    sweep.add_argument("--episodes", type=positive, help="for each task (default: the benchmark's standard)")
    sweep.add_argument("--workers", type=positive, help="graphs run side by side (default: one for each core)")
    sweep.add_argument("--videos", type=int, default=1, help="episodes of each task to film (default: 1)")

    for runs in (mission, sweep):
        runs.add_argument("--robot", help="desk or libero (default: the suite's robot, or the desk)")
        runs.add_argument("--mission", metavar="DIR", help="a folder with a tasks.yaml (default: the suite's own)")
        runs.add_argument("--planner", help="default: rules")
        runs.add_argument("--verifier", help="default: scene")
    for runs in (demo, mission, sweep):
        runs.add_argument("--seed", type=int, help="default: the suite's standard seed")
        runs.add_argument("--out", metavar="RUN", help="the run folder (default: a new one under runs/)")

    score = command("score", "results:score")
    export = command("export", "results:export")
    for reads in (score, export):
        reads.add_argument("run", metavar="RUN", type=Path)
    export.add_argument("--to", required=True, choices=["actions"], help="actions: one .npy for each episode")
    export.add_argument("--out", required=True, metavar="DIR", type=Path)

    up = command("up", "up:up")
    up.add_argument("graph", choices=["sim"])
    up.add_argument("settings", nargs="*", metavar="name:=value", help="see docs/graph.md")
    return top
