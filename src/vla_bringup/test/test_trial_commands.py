"""The command line of trials, and the judge's terminal."""

import os
import pty
import shlex
import signal
from contextlib import contextmanager

import pytest
import yaml

from vla_bringup import workspace
from vla_bringup.cli.arguments import parser
from vla_bringup.cli.commands.evaluate import evaluate
from vla_bringup.cli.trial_terminal import TrialTerminal
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.graphs.trials import TrialGraphBuilder
from vla_core.status import Refused
from vla_eval.trials.judge import Answer, Choice, Prompt

START = Prompt("", "", (Choice.GO, Choice.QUIT))
MOVING = Prompt("", "", (Choice.STOP,))
HANDOVER = Prompt("", "", (Choice.YES, Choice.STOP))
VERDICT = Prompt("", "", (Choice.SUCCESS, Choice.FAILURE, Choice.QUIT), takes_note=True)
EMULATED = "desk_skills --robot piper_emulated --verifier none"


@contextmanager
def terminal_on(descriptors, tmp_path):
    """Yields a function that types, and gives the answer to a prompt that was shown before."""
    reading, writing = descriptors
    terminal = TrialTerminal(tmp_path / "overlay.jpg", descriptor=reading)

    def answer(prompt, typed="", typed_before=""):
        os.write(writing, typed_before.encode())
        terminal.show(prompt)
        os.write(writing, typed.encode())
        return terminal.poll(prompt, 30.0 if typed else 0.01)

    with open(reading, "rb"), open(writing, "wb"):
        yield answer


@pytest.mark.parametrize(
    ("prompt", "typed", "expected"),
    [
        (START, "g\n", Answer(Choice.GO)),
        (START, " GO \n", Answer(Choice.GO)),
        (START, "\n", None),
        (START, "go back\n", None),
        (MOVING, "\n", Answer(Choice.STOP)),
        (MOVING, "g\n", Answer(Choice.STOP)),
        (MOVING, "\x04", Answer(Choice.STOP)),
        (HANDOVER, "y\n", Answer(Choice.YES)),
        (HANDOVER, "y wait\n", Answer(Choice.STOP)),
        (VERDICT, "stop\n", None),
        (VERDICT, "f, it fell über the edge\n", Answer(Choice.FAILURE, "it fell über the edge")),
        (VERDICT, f"s {'long ' * 200}\n", None),
    ],
)
def test_at_a_terminal_enter_never_moves_the_arm_and_any_line_stops_it(tmp_path, prompt, typed, expected):
    with terminal_on(pty.openpty()[::-1], tmp_path) as answer:
        assert answer(prompt, typed) == expected


def test_what_a_person_typed_before_the_prompt_starts_nothing(tmp_path):
    with terminal_on(pty.openpty()[::-1], tmp_path) as answer:
        assert answer(START, typed_before="g\n") is None


def test_a_scripts_lines_wait_for_their_prompts_and_one_out_of_step_ends_the_session(tmp_path):
    with terminal_on(os.pipe(), tmp_path) as answer:
        assert answer(START, typed_before="\ufeffg\r\ns fine\r\ng\nstop\nh\n") == Answer(Choice.GO)
        answers = [answer(prompt) for prompt in (MOVING, VERDICT, START, MOVING, VERDICT)]
    assert answers == [None, Answer(Choice.SUCCESS, "fine"), *map(Answer, (Choice.GO, Choice.STOP, Choice.QUIT))]


@pytest.fixture
def profiles(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(workspace, "require", lambda part: None)
    monkeypatch.setattr("vla_bringup.graphs.perception.prepare_once", lambda *_: None)
    monkeypatch.setattr(signal, "signal", lambda *_: pytest.fail("It was about to start."))
    profile = {
        "robots": "piper_emulated",
        "checkpoint": "openpi://127.0.0.1:1",
        "cameras": {},
        "state": {"key": "state", "parts": "joints"},
        "actions": {"mode": "joint_position", "rate": 30, "gripper": {"open": 0.1, "closed": 0}},
    }
    for name in "abc":
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(profile))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("desk_skills --policy voxposer,a.yaml", "only with --robot piper"),
        ("desk_skills --policy voxposer --robot piper", "person who can stop it"),
        ("desk_skills --policy voxposer --robot piper --judge simulator", "Only a person"),
        (f"{EMULATED} --policy a.yaml --policy a.yaml", "two different"),
        (f"{EMULATED} --policy a.yaml,b.yaml,c.yaml", "two different"),
        (f"{EMULATED} --policy a.yaml,b.yaml --seed 1,2", "one seed"),
        (f"{EMULATED} --policy a.yaml,b.yaml --workers 2", "--workers does not apply"),
        ("desk_skills --robot piper_emulated --policy a.yaml,b.yaml --no-recovery", "--no-recovery does not apply"),
        (f"{EMULATED} --policy voxposer --judge person --replan 5", "--replan does not apply"),
        ("desk_cleanup --robot piper_emulated --verifier none --policy voxposer --judge person", "need a verifier"),
    ],
)
def test_trials_that_cannot_be_run_as_asked_are_refused(profiles, line, words):
    with pytest.raises(Refused, match=words):
        evaluate(parser().parse_args(["eval", *shlex.split(line)]))


@pytest.mark.parametrize(("suite", "mission_servers"), [("desk_skills", 0), ("desk_cleanup", 2)])
def test_two_policies_share_one_arm_and_an_option_goes_to_the_one_that_takes_it(profiles, suite, mission_servers):
    settings = RobotGraphSettings(robot="piper_emulated", suite=suite, replan=5, reader_model="none")
    nodes = TrialGraphBuilder.resolve(settings, ["voxposer", "a.yaml"]).graph().nodes
    by_name = {node.name: node for node in nodes}
    assert len(by_name) == len(nodes) and by_name["policy_2"].parameters["replan"] == 5
    assert {"piper", "robot", "mover", "perception", "verifier", "recorder", "voxposer_1"} < by_name.keys()
    assert sum(node.executable == "mission_server" for node in nodes) == mission_servers
