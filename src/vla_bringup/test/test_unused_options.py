"""An option that would have no effect is refused. Each command runs until it would start its graph."""

import json
import shlex
import signal
from argparse import _SubParsersAction
from importlib import import_module

import pytest

from vla_bringup import workspace
from vla_bringup.cli.arguments import parser
from vla_bringup.graphs.settings import EqaSettings, RobotGraphSettings
from vla_bringup.options import REQUIRED_CONDITIONS
from vla_core.status import Refused

SKILLS = "eval desk_skills --policy voxposer"
CLEANUP = "eval desk_cleanup --policy voxposer"
MISSION = "mission 'put the can in the bin'"
BACKEND = f"{MISSION} --config backend.json --mission desk"
LIVE = "eval vsarena --policy stacker --arena ws://127.0.0.1:1"
FREE = "eval openeqa --questions free.json --model m"
BLIND = f"{FREE} --judge-model j --policy blind"
HOUSE = "eval house --model m --policy"


class Accepted(Exception):
    pass


@pytest.fixture
def run(tmp_path, monkeypatch):
    def about_to_start(*_):
        raise Accepted

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    monkeypatch.setenv("VSARENA_API_KEY", "none")
    monkeypatch.setattr(workspace, "python_of", lambda part: "python")
    monkeypatch.setattr(workspace, "require", lambda part: None)
    question = {"question_id": "1", "question": "What is on the shelf?", "answer": "A vase", "episode_history": "flat"}
    (tmp_path / "free.json").write_text(json.dumps([question]))
    (tmp_path / "backend.json").write_text('{"arm": {"mcp_command": "sh"}}')

    def run(line):
        arguments = parser().parse_args(shlex.split(line))
        module, function = arguments.handler.split(":")
        handler = getattr(import_module(f"vla_bringup.cli.commands.{module}"), function)
        with monkeypatch.context() as patch:
            patch.setattr(signal, "signal", about_to_start)
            patch.setattr("vla_arena.board.Board.open", about_to_start)
            handler(arguments)

    return run


@pytest.mark.parametrize(
    ("command", "options"),
    [
        (SKILLS, "--no-recovery, --risk 0.2, --model-cache c, --model-timeout 9, --skill-timeout 9, --faults"),
        (SKILLS, "--replan 3, --chunking rtc, --latency 9, --checkpoint c, --policy-timeout 9, --agent me"),
        (SKILLS, "--max-frames 3, --judge-model j, --port 0, --speed 2, --cell c.yaml, --allow-drift"),
        (f"{CLEANUP} --planner rules --verifier scene", "--model m, --verifier-model m, --model-cache c"),
        (f"{CLEANUP} --planner rules --verifier-model v", "--model m"),
        (f"{CLEANUP} --robot piper_emulated", "--faults"),
        ("eval vsarena --policy stacker", "--program-model m, --reader-model m, --replan 2"),
        (LIVE, "--seed 4, --clock realtime"),
        (MISSION, "--model-timeout 9, --port 0, --objects photos, --segmenter s, --namer n"),
        (f"{MISSION} --track masks", "--objects photos"),
        (BACKEND, "--task 1, --seed 0, --policy voxposer, --track masks, --clock realtime, --replan 2"),
        (BLIND, "--frames nonexistent, --scenes nonexistent, --seed 0, --max-frames 4, --max-steps 4, --risk 0.1"),
        (BLIND, "--no-recovery, --no-frames, --latency 0, --videos 1, --watch, --track state, --stop-from run"),
        (f"{FREE} --judge-model j --policy multi_frame --frames .", "--max-steps 4, --seed 3"),
        (f"{HOUSE} frontier", "--judge-model j, --max-frames 4, --questions free.json, --risk 0.1"),
        (f"{HOUSE} single_frame", "--max-frames 4, --max-steps 4"),
        ("ask Where? --model m --policy blind", "--seed 2, --house 2, --frames nonexistent, --max-steps 3"),
        ("ask Where? --model m --frames .", "--seed 2, --max-steps 3"),
        ("grade-verifier --verifier scene", "--model m, --model-timeout 9, --mission desk"),
        ("calibrate --board b.pdf", "--cell c.yaml, --out c.yaml, --motion-planner moveit"),
        ("doctor simpler", "--cell c.yaml"),
        ("arena serve", "--seed 0"),
        ("export run --to mp4 --out films", "--fps 5, --cameras main"),
    ],
)
def test_an_option_with_no_effect_is_refused_by_name(run, command, options):
    for option in options.split(", "):
        with pytest.raises(Refused, match=f"^{option.split()[0]} does not apply"):
            run(f"{command} {option}")


@pytest.mark.parametrize(
    "setting",
    ["motion_planner:=moveit", "verify_interval:=1", "model_timeout:=9", "record:=false out:=run", "replan:=4"],
)
def test_a_live_graphs_setting_with_no_effect_is_refused_by_name(run, setting):
    with pytest.raises(Refused, match=f"setting {setting.split()[-1].partition(':')[0]} does not apply"):
        run(f"up sim {setting}")


@pytest.mark.parametrize(
    "line",
    [
        f"{CLEANUP} --no-recovery --faults --skill-timeout 9 --videos 1 --workers 2 --seed 0",
        f"{CLEANUP} --model m --verifier-model v --model-timeout 9 --model-cache c",
        f"{SKILLS} --planner rules --no-recovery",
        f"{SKILLS} --program-model m --model-timeout 9 --model-cache c --latency 0 --render exact",
        f"{MISSION} --watch --speed 2 --port 0 --task 0 --episode 2 --ask",
        "mission 'spruce the place up' --reader-model m --model-timeout 9",
        "mission 'spruce the place up' --reader-model local:some/model",
        f"{BACKEND} --yes --skill-timeout 9",
        f"{LIVE} --agent me",
        f"{BLIND} --track vision --workers 3 --model-timeout 9 --model-cache c",
        f"{HOUSE} blind --seed 3",
        f"{HOUSE} multi_frame --max-frames 4 --max-steps 4",
        "eval house:open --model m --policy frontier --judge-model j --max-steps 4",
        "ask Where? --model m --house 1 --seed 2 --max-steps 3",
        "grade-verifier --model m --model-timeout 9 --mission desk",
        "arena serve --layouts random --seed 0",
        "up hardware robot:=piper_emulated motion_planner:=moveit",
    ],
)
def test_options_that_have_an_effect_are_accepted(run, line, monkeypatch):
    monkeypatch.setattr("vla_bringup.graphs.perception.prepare_once", lambda *_: None)
    with pytest.raises(Accepted):
        run(line)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("'spruce the place up' --reader-model none", "not an instruction"),
        ("' ' --reader-model m", "empty"),
        (f"{'x' * 1001} --reader-model m", "limit is 1000"),
    ],
    ids=["no reader", "empty", "too long"],
)
def test_a_goal_that_no_reader_could_help_with_is_refused_before_the_graph_starts(run, words, cause):
    with pytest.raises(Refused, match=cause):
        run(f"mission {words}")


def test_a_launch_file_passes_every_setting_at_its_default(run):
    defaults = {name: "" if value is None else value for name, value in RobotGraphSettings()}
    with pytest.raises(Accepted):
        run(shlex.join(["up", "sim", *(f"{name}:={value}" for name, value in defaults.items())]))


def options_of(command):
    for action in command._actions:
        if isinstance(action, _SubParsersAction):
            for each in action.choices.values():
                yield from options_of(each)
        elif action.option_strings and action.dest != "help":
            yield action.dest


def test_every_option_and_setting_declares_when_it_applies():
    assert {
        *options_of(parser()),
        *RobotGraphSettings.model_fields,
        *EqaSettings.model_fields,
    } == REQUIRED_CONDITIONS.keys()
