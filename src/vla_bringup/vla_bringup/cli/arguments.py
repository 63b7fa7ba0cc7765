"""What each command accepts."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any

from vla_bringup.commands import SUMMARIES

MAX_INDEX = 9999
LEARNED = "a profile, a checkpoint's folder, openpi://HOST:PORT, vla-eval://HOST:PORT or replay://BAG"
SWITCH: dict[str, Any] = {"action": "store_true", "default": None}  # None: not given


def positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**31:
        raise ArgumentTypeError(f"'{text}' is not a whole number from 1 to {2**31 - 1}")
    return int(text)


def seed(text: str) -> int:
    return 0 if text == "0" else positive(text)


def risk(text: str) -> float:
    if not 0 < float(text) < 1:
        raise ArgumentTypeError(f"'{text}' is not between 0 and 1")
    return float(text)


def speed(text: str) -> float:
    if not 0.1 <= float(text) <= 100:
        raise ArgumentTypeError(f"'{text}' is not from 0.1 to 100")
    return float(text)


def port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ArgumentTypeError(f"'{text}' is not a port, from 0 to 65535")
    return int(text)


def indices(text: str) -> list[int]:
    chosen: set[int] = set()
    for part in text.replace(" ", "").strip(",").split(","):
        span = re.fullmatch(r"(\d+)(?:-(\d+))?", part)
        if not span or not int(span[1]) <= int(span[2] or span[1]) <= MAX_INDEX:
            raise ArgumentTypeError(f"'{text}' is not a list of indices, such as 0,3,5-7")
        chosen.update(range(int(span[1]), int(span[2] or span[1]) + 1))
    return sorted(chosen)


def size(text: str) -> tuple[int, int]:
    sides = re.fullmatch(r"(\d{1,4})[xX](\d{1,4})", text)
    if not sides or any(int(side) % 2 for side in sides.groups()):
        raise ArgumentTypeError(f"'{text}' is not an even width and height, such as 128x96")
    return int(sides[1]), int(sides[2])


def parser() -> ArgumentParser:
    top = ArgumentParser(prog="vla")
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, handler: str) -> ArgumentParser:
        added = commands.add_parser(name, help=SUMMARIES[name], description=SUMMARIES[name])
        added.set_defaults(handler=handler, parser=added)
        return added

    demo = command("demo", "mission:demo")

    mission = command("mission", "mission:mission")
    mission.add_argument("goal", metavar="GOAL", help='such as "put the pens away"')
    asking = mission.add_mutually_exclusive_group()
    approval: dict[str, Any] = {"dest": "approval", "action": "store_const"}
    asking.add_argument("--ask", const="ask", help="run no plan unapproved (default on hardware)", **approval)
    asking.add_argument("--yes", const="skip", help="run plans without asking (default in simulation)", **approval)

    mcp = command("mcp", "mcp:mcp")
    mcp.add_argument("server", choices=["planner", "arm"])
    console = command("console", "console:console")
    console.add_argument("--runs", type=Path, metavar="DIR", help="the folder of runs to browse (default: runs)")
    for clients in (mcp, console):
        clients.add_argument(
            "--attach",
            nargs="?",
            const="",
            metavar="NAMESPACE",
            help="use the graph running in ROS_DOMAIN_ID, not a new one",
        )
    mcp.add_argument("--debug", action="store_true", help="accepted for VLAPilot's clients; replies are always logged")

    for scenes, clock in ((mission, "lockstep"), (mcp, "realtime"), (console, "realtime")):
        scenes.add_argument("--suite", help="the suite whose scene is laid out (default: the robot's usual one)")
        scenes.add_argument("--task", type=int, help="index of the task whose scene is laid out (default: 0)")
        scenes.add_argument("--episode", type=int, help="index of the start state (default: 0)")
        scenes.add_argument("--policy", help="the skill that moves the robot (default: voxposer)")
        scenes.add_argument("--clock", choices=["lockstep", "realtime"], help=f"default: {clock}")

    grade = command("grade-verifier", "grade:grade_verifier")
    grade.add_argument("--cases", type=positive, default=160, metavar="N", help="half of them done (default: 160)")

    sweep = command("eval", "evaluate:evaluate")
    sweep.add_argument(
        "suite",
        metavar="SUITE",
        help="desk_cleanup or _skills; libero_spatial, _object, _goal, _10 or _90; a .bddl file; "
        "widowx, google_robot or one of their tasks; vsarena; house, openeqa, hmeqa or express",
    )
    sweep.add_argument(
        "--policy", help=f"required: voxposer; stacker, colorseek or agent://FILE:CLASS; {LEARNED}; or a reasoner"
    )
    sweep.add_argument("--arena", metavar="URL", help="play on this live harness, with the key in VSARENA_API_KEY")
    sweep.add_argument("--agent", metavar="NAME", help="to play under there")
    sweep.add_argument("--clock", choices=["lockstep", "realtime"], help="default: lockstep")
    sweep.add_argument("--tasks", type=indices, help="indices, such as 0,3,5-7 (default: all)")
    sweep.add_argument("--episodes", type=positive, help="for each task (default: the benchmark's standard)")
    sweep.add_argument("--max-steps", type=positive, help="for each episode (default: the benchmark's standard)")
    sweep.add_argument("--workers", type=positive, help="graphs run side by side (default: one for each core)")
    sweep.add_argument("--ray", metavar="ADDRESS", help="run the workers on this Ray cluster")
    sweep.add_argument("--instruction", metavar="TEXT", help="given to the policy in place of each task's own")
    sweep.add_argument("--no-frames", action="store_true", help="keep the policy's camera frames out of the bags")

    for runs in (mission, sweep, mcp, console):
        runs.add_argument("--robot", help="desk, libero, piper or piper_emulated (default: the suite's, or the desk)")
        runs.add_argument(
            "--track",
            choices=["state", "masks", "vision"],
            help="objects from the simulator (its default), from depth and its masks, or from the cameras alone",
        )
        runs.add_argument(
            "--replan", type=positive, metavar="N", help="steps between inferences (default: the policy's)"
        )
        runs.add_argument("--checkpoint", help="a folder, a name on the hub or a server, in place of the profile's own")
        runs.add_argument(
            "--chunking",
            choices=["auto", "wait", "switch", "blend", "rtc"],
            help="how a chunk joins the last (default: wait if inference takes no time, else rtc or blend)",
        )
        runs.add_argument("--latency", type=float, metavar="MS", help="that each inference takes on the robot's clock")
        runs.add_argument("--policy-timeout", type=float, metavar="S", help="for one inference (default: 90)")
        runs.add_argument("--render", choices=["exact", "fast"], help="fast changes LIBERO's pixels (default: exact)")
        runs.add_argument("--allow-drift", **SWITCH, help="run a LIBERO that differs from the reference")
        runs.add_argument("--stand-in", **SWITCH, help="in SimplerEnv, a plain box for a table whose mesh is missing")
        runs.add_argument("--planner", help="rules or vlm (default: vlm with a model)")
        runs.add_argument("--verifier-model", metavar="NAME", help="another model for the verifier")
        runs.add_argument("--program-model", metavar="NAME", help="writes VoxPoser's programs (default: its grammar)")
        runs.add_argument("--model-cache", metavar="DIR", help="replies to share between runs (default: the run's own)")
        runs.add_argument("--skill-timeout", type=float, metavar="S", help="on the robot's clock (default: 60)")
        runs.add_argument("--faults", **SWITCH, help="one slip, stall, moved or put-back object in each desk episode")
        runs.add_argument(
            "--no-recovery", dest="recovery", action="store_false", default=None, help="end at the first failure"
        )
    for runs in (mission, sweep, mcp, console, grade):
        runs.add_argument("--mission", metavar="DIR", help="a folder with a tasks.yaml (default: the suite's own)")
        runs.add_argument("--config", metavar="FILE", help="a config.json, as VLAPilot's")
        runs.add_argument("--model", metavar="NAME", help="at OPENAI_BASE_URL, or local:NAME for one on this machine")
        runs.add_argument("--model-timeout", type=float, metavar="S", help="for one request (default: 60)")
        runs.add_argument("--verifier", help="scene or vlm (default: vlm with a model)")
    for runs in (demo, mission, sweep, mcp, console, grade):
        runs.add_argument("--seed", type=int, help="default: the suite's standard seed")
        runs.add_argument("--out", metavar="RUN", help="the run folder (default: a new one under runs/)")

    for shown, usual in ((demo, "1"), (mission, "1"), (sweep, "no limit")):
        shown.add_argument("--watch", action="store_true", help="show it in a browser")
        shown.add_argument(
            "--speed", type=speed, metavar="X", help=f"with --watch: at most X times life's pace (default: {usual})"
        )
    for shown in (demo, mission, sweep, console):
        shown.add_argument("--port", type=port, metavar="N", help="of the page; 0: any (default: 8788, if it is free)")

    move = command("move", "move:move")
    move.add_argument("target", nargs="+", metavar="TARGET", help="home, rest, or the tool's x y z in metres")
    move.add_argument("--power-off", action="store_true", help="with rest: then switch the motors off")
    move.add_argument("--resume", action="store_true", help="first clear the arm's errors, such as a collision")
    move.add_argument("--robot", required=True, choices=["piper", "piper_emulated"])
    calibrate = command("calibrate", "calibrate:calibrate")
    calibrate.add_argument("--board", type=Path, metavar="PDF", help="only write the board to print")
    calibrate.add_argument("--out", dest="result", type=Path, metavar="FILE", help="for the cell with its poses")
    for moves in (move, calibrate):
        moves.add_argument("--motion-planner", help="ompl or moveit (default: ompl)")
    doctor = command("doctor", "doctor:doctor")
    doctor.add_argument("part", nargs="?", choices=["piper", "simpler"], help="only this (default: both)")
    for arms in (mission, sweep, mcp, console, move, calibrate, doctor):
        arms.add_argument("--cell", metavar="FILE", help="the Piper's bus, limits and cameras (default: can0, none)")

    score = command("score", "results:score")
    export = command("export", "export:export")
    score.add_argument("run", metavar="RUN", type=Path)
    export.add_argument("run", metavar="RUN", type=Path, help="or the studio's demonstration, or a folder of them")
    export.add_argument(
        "--to",
        required=True,
        choices=["actions", "mp4", "lerobot", "openeqa"],
        help="a .npy or an .mp4 for each episode, a data set, or answers as OpenEQA's evaluator reads them",
    )
    export.add_argument("--fps", type=positive, help="lerobot: frames a second (default: the robot's rate)")
    export.add_argument("--size", type=size, metavar="WxH", help="lerobot: of the frames (default: each camera's own)")
    export.add_argument("--cameras", nargs="+", default=[], metavar="NAME", help="lerobot: these only")
    export.add_argument("--failures", action="store_true", help="lerobot: failed episodes too")
    export.add_argument("--only", default="*", metavar="PATTERN", help="of episode ids, such as '*-t03-*'")
    export.add_argument("--out", required=True, metavar="DIR", type=Path)

    for reports in (sweep, score):
        reports.add_argument(
            "--videos", type=positive, default=0, metavar="N", help="film N episodes of each task and outcome"
        )

    serve = command("serve", "serve:serve")
    serve.add_argument("--policy", required=True, help="a profile, or a checkpoint's folder")
    serve.add_argument("--checkpoint", help="a folder or a name on the hub, in place of the profile's own")
    serve.add_argument(
        "--host", default="127.0.0.1", help="any other needs a key in OPENPI_API_KEY (default: loopback)"
    )
    serve.add_argument("--port", type=port, default=8000, metavar="N", help="0: any (default: 8000)")
    serve.add_argument("--batch", type=positive, default=16, metavar="N", help="most callers at once (default: 16)")

    probe = command("probe", "probe:probe")
    probe.add_argument("run", metavar="RUN", type=Path, help="of `vla eval` or `vla mission`, with a learned policy")
    probe.add_argument("--episodes", type=positive, default=8, help="for the likeliest mistakes (default: 8)")

    record = command("record", "record:record")
    record.add_argument("instruction", nargs="?", metavar="INSTRUCTION", help="what is shown (default: the task's own)")
    record.add_argument("--robot", help="desk, libero, piper or piper_emulated (default: the suite's, or the desk)")
    record.add_argument("--suite", help="the suite whose scenes are laid out (default: the robot's usual one)")
    record.add_argument("--task", type=int, help="its index (default: 0)")
    record.add_argument("--seed", type=int, help="default: the suite's standard seed")
    record.add_argument("--episodes", type=positive, default=1, help="to have in the run (default: 1)")
    record.add_argument(
        "--teleop", default="keyboard", metavar="FILE", help="of a LeRobot teleoperator (default: keyboard)"
    )
    record.add_argument("--fps", type=positive, default=10, help="frames a second of every camera (default: 10)")
    record.add_argument("--cell", metavar="FILE", help="the Piper's bus, limits and cameras")
    record.add_argument("--out", metavar="RUN", help="the run folder (default: a new one under runs/)")

    _add_questions(command("ask", "questions:ask"), sweep)
    _add_arena(command("arena", ""))

    compare = command("compare", "results:compare")
    compare.add_argument("a", metavar="RUN_A", type=Path)
    compare.add_argument("b", metavar="RUN_B", type=Path)

    up = command("up", "up:up")
    up.add_argument("graph", choices=["sim", "hardware", "eqa"])
    up.add_argument("settings", nargs="*", metavar="name:=value", help="see docs/graph.md")
    return top


def _add_arena(arena: ArgumentParser) -> None:
    verbs, added = arena.add_subparsers(required=True, metavar="VERB"), {}
    for verb, summary in {
        "serve": "run the harness and the studio",
        "key": "register an agent and print its key, which takes the place of any earlier one",
        "revoke": "withdraw an agent's key",
        "board": "print the ratings",
    }.items():
        added[verb] = verbs.add_parser(verb, help=summary, description=summary)
        added[verb].set_defaults(handler=f"arena:{verb}", parser=added[verb])
        added[verb].add_argument("--db", type=Path, default="runs/arena.sqlite", help="default: runs/arena.sqlite")
    for verb in ("key", "revoke"):
        added[verb].add_argument("name", metavar="AGENT")
    serve = added["serve"]
    serve.add_argument("--host", default="127.0.0.1", help="any other needs a registered key (default: loopback)")
    serve.add_argument("--port", type=port, default=8787, metavar="N", help="0: any (default: 8787)")
    serve.add_argument(
        "--clock", choices=["lockstep", "realtime"], help="lockstep waits for each action (default: realtime)"
    )
    serve.add_argument(
        "--layouts",
        choices=["public", "held_out", "random"],
        default="public",
        help="held_out plays a control episode first (default: public)",
    )
    serve.add_argument("--seed", type=seed, help="of the first match's layout (default: a secret one for each)")


def _add_questions(ask: ArgumentParser, sweep: ArgumentParser) -> None:
    ask.add_argument("question", metavar="QUESTION")
    about = ask.add_mutually_exclusive_group()
    about.add_argument("--bag", type=Path, help="an episode's bag, or a run that has one")
    about.add_argument("--frames", "--video", type=Path, metavar="PATH", help="a folder of pictures, or a video")
    about.add_argument("--house", type=seed, metavar="N", help="to explore (default: 0)")
    ask.add_argument("--seed", type=seed, help="of the houses (default: 0)")
    ask.add_argument("--choices", nargs="+", default=[], metavar="TEXT", help="for multiple choice")
    ask.add_argument("--policy", help="the reasoner (default: relevant_frames, or in a house frontier)")
    ask.add_argument("--model", metavar="NAME", help="at OPENAI_BASE_URL, or local:NAME (default: a small local one)")
    ask.add_argument("--model-timeout", type=float, metavar="S", help="for one request (default: 60)")
    ask.add_argument("--max-steps", type=positive, help="of the walk (default: 3 times the root of the area)")
    ask.add_argument("--out", metavar="RUN", help="the run folder (default: a new one under runs/)")
    suites = sweep.add_argument_group("question suites")
    suites.add_argument("--questions", type=Path, metavar="FILE", help="JSON or CSV, as the benchmark gives it")
    suites.add_argument(
        "--frames", type=Path, metavar="DIR", help="a folder, video or bag for each episode, or parquet files"
    )
    suites.add_argument("--scenes", type=Path, metavar="DIR", help="HM3D's, to explore in habitat-sim")
    suites.add_argument("--judge-model", metavar="NAME", help="marks answers in free text")
    suites.add_argument("--stop-from", type=Path, metavar="RUN", help="stop early, as calibrated on this run elsewhere")
    suites.add_argument("--risk", type=risk, help="of ruling the true answer out then (default: 0.2)")
    for each in (ask, suites):
        each.add_argument("--max-frames", type=positive, metavar="N", help="of a memory (default: 32)")
