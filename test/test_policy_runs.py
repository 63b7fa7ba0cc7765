"""Runs of a served policy: non-finite actions, and resuming on another model."""

import json
import shutil
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from graphs import records, summary
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_core.ipc.serialization import pack, unpack

RELEASED = Path(__file__).resolve().parents[1] / "src/vla_eval/test/released/0.1.0-policy"
SWEEP = ("eval", "desk_skills", "--tasks", "0,1", "--episodes", 1, "--max-steps", 3, "--workers", 1, "--out", "run")
PROFILE = {
    "robots": "desk",
    "cameras": {},
    "state": {"key": "state", "parts": "joints"},
    "actions": {"mode": "joint_position", "rate": 30, "replan": 3, "gripper": {"open": 0.1, "closed": 0}},
}
AGENT = """
class Mine:
    def act(self, state):
        return {"ee_delta": {"dx": float("nan")}}
"""


class Model:
    """Holds still, and answers NaN when it is told of the can."""

    def __init__(self):
        self.checkpoint, self.gripper, self.prompts = "step-1000", 0.1, []

    def converse(self, connection):
        with suppress(ConnectionClosed):
            connection.send(pack({"checkpoint": self.checkpoint, "vla": {"profile": PROFILE}}))
            while True:
                sent = unpack(connection.recv(decode=False))
                self.prompts.append(sent["prompt"])
                row = [*sent["state"], np.nan if "can" in sent["prompt"] else self.gripper]
                connection.send(pack({"actions": np.tile(row, (3, 1))}))


@contextmanager
def serving(model):
    with serve(model.converse, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"openpi://127.0.0.1:{server.socket.getsockname()[1]}"


def test_a_run_does_not_resume_on_another_model_behind_the_same_address(vla, tmp_path):
    model = Model()
    with serving(model) as address:
        sweep = (*SWEEP, "--tasks", 0, "--policy", address)
        vla(*sweep)
        model.checkpoint = "step-2000"
        assert "its handshake differs in checkpoint" in vla(*sweep, status=2)
        model.checkpoint, model.gripper = "step-1000", 0.05
        assert "answers the run's first observation differently" in vla(*sweep, status=2)
        model.gripper = 0.1
        assert "says nothing of its weights" in vla(*sweep)


def test_a_released_run_resumes_and_its_nan_episode_becomes_a_failure_at_the_first_try(vla, tmp_path):
    run, model = shutil.copytree(RELEASED, tmp_path / "run"), Model()
    before = records(run)
    with serving(model) as address:
        manifest = json.loads((run / "run.json").read_text())
        manifest["versions"] = RobotGraphBuilder.resolve(RobotGraphSettings(out=str(run))).manifest().versions
        (run / "run.json").write_text(json.dumps(manifest).replace(manifest["settings"]["policy"], address))
        said = vla(*SWEEP, "--policy", address)
    kept, again = records(run)
    assert kept == before[0] and (before[1]["outcome"], again["outcome"]) == ("error", "failure")
    assert "not finite" in again["reason"] and model.prompts == ["Put the can in the bin."]
    assert summary(run)["errors"] == 0 and "resuming could not check" in said
    assert "0 of 2 succeeded" in vla("score", "run")


def test_an_agents_non_finite_action_is_its_failure(vla, tmp_path):
    (tmp_path / "mine.py").write_text(AGENT)
    vla("eval", "vsarena:public", "--policy", "agent://mine.py:Mine", "--out", "run")
    (record,) = records(tmp_path / "run")
    assert record["outcome"] == "failure" and "not finite" in record["reason"]
    assert not (tmp_path / "run" / "attempts").exists()


def test_exported_actions_leave_out_an_episode_that_ended_in_error(vla, tmp_path):
    said = vla("export", RELEASED, "--to", "actions", "--out", "actions")
    assert [file.name for file in (tmp_path / "actions").iterdir()] == ["desk_skills-t00-e000.npy"]
    assert "Leaving out desk_skills-t01-e000, which ended in error" in said
