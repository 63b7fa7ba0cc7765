"""VLAPilot's two MCP servers through the official client, and one of them as another graph's back end."""

import json
import os
import shlex
from base64 import b64decode
from pathlib import Path

import pytest
import yaml
from graphs import Watcher, events, eventually, live, records
from mcp_sessions import COMMAND, session

from vla_core.images import decode_image
from vla_core.models.stand_in import serving

CAN, PEN = "Put the can in the bin.", "Put the pen in the pen holder."


def test_the_planner_server_plans_executes_reports_and_stops(tmp_path):
    with session("planner", "--robot", "desk", "--out", str(tmp_path)) as ask:
        scene = ask("scene")
        assert (scene["status"], scene["cameras"], scene["state"]) == ("ok", ["main", "wrist"], "idle")
        assert decode_image(Path(scene["image_paths"][1]).read_bytes()).shape == (480, 640, 3)
        for tool, arguments in (
            ("plan", {"instruction": " "}),
            ("plan", {"instruction": "make coffee"}),
            ("plan", {"instruction": "put the red pen away"}),
            ("plan", {}),
            ("execute", {"plan_id": "p_0"}),
            ("dance", {}),
        ):
            assert ask(tool, **arguments)["error"]

        plan = ask("plan", instruction="throw the can away")
        plan_id = plan["plan_id"]
        assert [(step["step"], step["instruction"]) for step in plan["steps"]] == [(1, CAN)]
        assert plan["steps"][0].keys() == {"step", "instruction", "completion_mode", "rationale"}
        assert ask("progress", plan_id=plan_id)["status"] == "pending"
        assert ask("plan", instruction="tidy up").items() >= {"plan_id": plan_id, "status": "pending"}.items()
        assert ask("execute", plan_id=plan_id) == {"status": "started", "plan_id": plan_id, "total_steps": 1}
        assert "not pending" in ask("execute", plan_id=plan_id)["error"]
        progress = ask.until(lambda answer: answer["status"] != "running", "progress", plan_id=plan_id)
        (step,) = progress["completed_steps"]
        assert (progress["status"], progress["error"], step["status"]) == ("completed", None, "completed")
        assert step["duration_s"] > 1 and Path(step["image_paths"][0]).is_file()

        plan_id = ask("plan", instruction="tidy up")["plan_id"]
        ask("execute", plan_id=plan_id)
        ask.until(lambda answer: answer["current_step_elapsed_s"] > 1, "progress", plan_id=plan_id)
        assert ask("stop") == {"status": "stopped", "plan_id": plan_id, "completed_steps": 0, "total_steps": 3}
        assert ask("progress", plan_id=plan_id)["status"] == "stopped"
        assert ask("stop")["plan_id"] is None
    endings = [events(bag)[-1]["type"] for bag in sorted((tmp_path / "bags").iterdir())]
    assert endings == ["plan_failed", "plan_completed", "plan_stopped"]


def test_the_arm_server_starts_verifies_hands_over_and_stops(tmp_path):
    with session("arm", "--robot", "desk", "--out", str(tmp_path), mode="legacy") as ask:
        text, *pictures = ask.content("observe", cameras=["main", "wrist"])
        assert text.text.startswith("[VLA Status]\nstate: idle")
        assert [decode_image(b64decode(picture.data)).shape for picture in pictures] == [(480, 640, 3)] * 2
        listed = ask.portal.call(ask.client.read_resource, "vla://tasks/vocabulary").contents[0].text
        assert {"instruction": CAN} in yaml.safe_load(listed)["tasks"]
        assert ask.portal.call(ask.client.get_prompt, "vla_workflow").messages
        assert ask("start", instruction="Dance.").keys() == {"error", "instruction"}
        assert ask("verify_once")["error"] and ask("confirm")["error"] and ask("status")["state"] == "idle"

        assert ask("start", instruction="Hand me the bottle.", verify_mode="manual")["status"] == "started"
        assert "running" in ask("start", instruction=CAN)["error"]
        ask.until(lambda answer: answer["awaiting_confirmation"], "status")
        assert ask("verify_once")["verdict"] == "continue"
        assert ask("confirm") == {"status": "confirmed"}
        assert ask.until(lambda answer: answer["verdict"] != "continue", "verify_once")["verdict"] == "completed"
        assert ask("status").items() >= {"state": "completed", "completed_verify_streak": 2}.items()

        ask("start", instruction=PEN, completion_mode="until_clear")
        ask.until(lambda answer: answer["duration_s"] > 1.5, "status")
        assert ask("stop") == {"status": "stopped"} and ask("status")["state"] == "stopped"


def test_an_attached_server_moves_nothing_unapproved_and_stops_the_arm_when_its_client_leaves(tmp_path):
    with live(tmp_path) as graph:
        watcher, domain = Watcher(graph.node), str(graph.node.context.get_domain_id())
        with session("planner", "--attach", graph.node.get_namespace(), ROS_DOMAIN_ID=domain) as ask:
            plan_id = ask("plan", instruction="tidy up")["plan_id"]
            assert watcher.travel(30) < 1e-3
            ask("execute", plan_id=plan_id)
            eventually(watcher.moving)
        assert watcher.comes_to_rest()


@pytest.fixture
def backend(tmp_path):
    """A VLAPilot config.json whose arm is our own arm server, and a model that plans one step."""
    folder = tmp_path / "mission"
    folder.mkdir()
    (folder / "tasks.yaml").write_text(yaml.safe_dump({"tasks": [{"id": 0, "instruction": CAN}, "Close the lid."]}))
    (folder / "mission_mcp.md").write_text("Our own prompt.\n{tasks_yaml_injected_here}")
    (tmp_path / "capable.yaml").write_text(yaml.safe_dump({"tasks": [{"instruction": CAN}]}))
    asked = []

    def plan(request):
        asked.append(request)
        if "verdict" in request["response_format"]["json_schema"]["schema"]["properties"]:
            return {"reason": "The can is in the bin.", "verdict": "completed"}
        return {"steps": [{"step": 1, "instruction": CAN, "completion_mode": "single", "rationale": "It is there."}]}

    with serving(plan) as address:
        planner = {"provider": "openai", "model": "m", "api_base": address, "api_key": "sk-kept-secret"}
        arguments = [*COMMAND[1:], "arm", "--robot", "desk", "--out", str(tmp_path / "arm")]
        wrapper = tmp_path / "arm.sh"  # MCP passes few variables on, and the workspace needs its own
        exports = "".join(
            f"export {name}={shlex.quote(value)}\n" for name, value in os.environ.items() if name.isidentifier()
        )
        wrapper.write_text(f"#!/bin/sh\n{exports}exec {shlex.join([COMMAND[0], *arguments])}\n")
        wrapper.chmod(0o700)
        arm = {"mcp_command": "./arm.sh", "capability_tasks_file": "capable.yaml", "can_interface": "can0"}
        document = {"agent": {"mission_dir": "mission", "planner": planner}, "arm": arm}
        (tmp_path / "config.json").write_text(json.dumps(document))
        yield asked


@pytest.mark.slow
def test_a_users_own_back_end_runs_our_mission_once_it_is_approved(vla, tmp_path, backend):
    said = vla("mission", "bin the can", "--config", "config.json", "--out", "refused", status=1)
    assert "not approved" in said and "no plan will use them:\n  Close the lid." in said
    assert not list(tmp_path.glob("arm/bags/*"))

    vla("mission", "bin the can", "--config", "config.json", "--out", "run", typed="y\n")
    assert records(tmp_path / "run")[0]["outcome"] == "success"
    assert "1 of 1 succeeded" in vla("score", "arm")
    assert any("Instruction: bin the can" in json.dumps(request["messages"]) for request in backend)  # the whole goal
    system = backend[0]["messages"][0]["content"]
    assert system.startswith("Our own prompt.") and CAN in system and "lid" not in system
