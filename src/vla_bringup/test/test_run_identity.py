"""A run does not resume once anything that can change its score has changed."""

import json
import sys
from pathlib import Path

import pytest
from PIL import Image

from vla_arena.launch import agent
from vla_bringup import workspace
from vla_bringup.cli.arguments import parser
from vla_bringup.cli.commands import evaluate_questions
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_core.cancellation import Cancellation
from vla_core.graph import PolicyRequest
from vla_core.status import Refused

PROFILE = """
robots: desk
cameras: {}
state: {key: state, parts: joints}
actions: {mode: joint_position, rate: 30, gripper: {open: 0.1, closed: 0}}
"""
WEIGHT_BYTES = 20 * 2**20


@pytest.fixture(autouse=True)
def sandbox(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    monkeypatch.setattr(workspace, "python_of", lambda part: sys.executable)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def begin(missions=False, **settings):
    sim = RobotGraphBuilder.resolve(RobotGraphSettings(out="run", **settings), missions)
    sim.run.start_or_resume(sim.manifest())


@pytest.mark.parametrize("changed", ["config.json", "policy_preprocessor.json", "policy_step_3.safetensors"])
@pytest.mark.parametrize("policy", ["model", "model/model.safetensors"])
def test_a_checkpoints_configuration_and_processors(policy, changed):
    write({"model/profile.yaml": PROFILE, "model/model.safetensors": "w", f"model/{changed}": "{}"})
    write({"model/config.json": '{"type": "act"}'})
    begin(policy=policy)
    write({"model/train.log": "step 1", "model/README.md": "Notes."})
    begin(policy=policy)
    write({f"model/{changed}": '{"type": "act", "n_action_steps": 5}'})
    with pytest.raises(Refused, match=changed):
        begin(policy=policy)


def test_one_byte_of_large_weights():
    write({"model/profile.yaml": PROFILE, "model/config.json": '{"type": "act"}'})
    weights = bytearray(WEIGHT_BYTES)
    Path("model/model.safetensors").write_bytes(weights)
    begin(policy="model")
    weights[-1] = 1
    Path("model/model.safetensors").write_bytes(weights)
    with pytest.raises(Refused, match=r"model\.safetensors"):
        begin(policy="model")


@pytest.mark.parametrize("changed", ["steering.py", "gains/pid.py", "tables/offsets.txt", "weights_7.npy"])
def test_an_agents_neighbours(changed):
    write({"mine.py": "import steering", "steering.py": "from gains.pid import P\nTABLE = 'tables/offsets.txt'"})
    write({"gains/pid.py": "P = 1", "tables/offsets.txt": "0", "weights_7.npy": "0"})
    begin(suite="vsarena", policy="agent://mine.py:Mine")
    write({"plot.py": "pass", "output.txt": "1 of 1", "__pycache__/steering.pyc": "", "other/notes.py": ""})
    begin(suite="vsarena", policy="agent://mine.py:Mine")
    write({changed: Path(changed).read_text() + "\nP = 2"})
    with pytest.raises(Refused, match=changed.partition("/")[0]):
        begin(suite="vsarena", policy="agent://mine.py:Mine")


def test_an_agent_that_does_not_parse_is_left_to_the_node_that_loads_it():
    write({"mine.py": "def ("})
    assert "fingerprint" in agent(PolicyRequest("agent://mine.py:Mine", "vsarena", None, 1.0)).settings


@pytest.mark.parametrize("role", ["model", "verifier_model", "program_model", "reader_model"])
def test_a_models_endpoint_but_not_its_key(monkeypatch, role):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1?deployment=blue")
    begin(missions=True, **{role: "m"})
    monkeypatch.setenv("OPENAI_API_KEY", "sk-rotated-4f9a2c77d1")
    begin(missions=True, **{role: "m"})
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1?deployment=green")
    with pytest.raises(Refused, match="other settings"):
        begin(missions=True, **{role: "m"})


def test_the_reader_unless_the_run_is_from_before_there_was_one():
    begin(missions=True, reader_model="none")
    with pytest.raises(Refused, match="reader was none, now local:some/model"):
        begin(missions=True, reader_model="local:some/model")
    manifest = json.loads(Path("run/run.json").read_text())
    del manifest["settings"]["reader"]
    Path("run/run.json").write_text(json.dumps(manifest))
    begin(missions=True, reader_model="local:some/model")


def test_a_local_models_folder():
    write({"tuned/model.safetensors": "first"})
    begin(missions=True, model="local:tuned")
    write({"tuned/model.safetensors": "other"})
    with pytest.raises(Refused, match="planner's model"):
        begin(missions=True, model="local:tuned")


def test_an_outside_verifiers_code(tmp_path, monkeypatch):
    write({"site/strict-1.dist-info/METADATA": "Name: strict\nVersion: 1\n"})
    write({"site/strict-1.dist-info/entry_points.txt": "[vla.verifiers]\nstrict = strict_checks:Strict\n"})
    write({"site/strict_checks/__init__.py": "class Strict:\n    needs_model = False\n    track = 'vision'\n"})
    monkeypatch.syspath_prepend(tmp_path / "site")
    begin(missions=True, verifier="strict")
    write({"site/strict_checks/limits.py": "MARGIN_M = 0.02"})
    with pytest.raises(Refused, match="verifier code"):
        begin(missions=True, verifier="strict")


class TestQuestions:
    @pytest.fixture(autouse=True)
    def nothing_is_asked(self, monkeypatch):
        monkeypatch.setattr(evaluate_questions, "run_sweep", lambda run, manifest, *_: run.start_or_resume(manifest))
        monkeypatch.setattr(evaluate_questions, "catch_interrupts", Cancellation)
        entry = {"question": "What colour is it?", "answer": "red", "question_id": "q", "episode_history": "room"}
        write({"q.json": json.dumps([entry])})

    @staticmethod
    def begin(frames, colour):
        Path(frames, "room").mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8), colour).save(f"{frames}/room/0.png")
        words = "eval openeqa --questions q.json --policy multi_frame --model m --judge-model j --out run --frames"
        evaluate_questions.evaluate_questions(parser().parse_args([*words.split(), frames]))

    @pytest.mark.parametrize("frames", ["frames", "others"])
    def test_the_frames_but_not_their_place(self, frames):
        self.begin("frames", "red")
        self.begin("copy", "red")
        with pytest.raises(Refused, match="frames"):
            self.begin(frames, "blue")

    def test_the_endpoint(self, monkeypatch):
        self.begin("frames", "red")
        monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:2/v1")
        with pytest.raises(Refused, match=r"reasoner's model was .*judge's model was"):
            self.begin("frames", "red")
