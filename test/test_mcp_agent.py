"""`vla mcp agent` through the official client, on the simulated desk."""

import json
import socket
from base64 import b64decode

import pytest
from graphs import Watcher, events, eventually, live
from mcp_sessions import session
from websockets.sync.client import connect

from vla_core.images import decode_image
from vla_interfaces.srv import Observe
from vla_ros import convert
from vla_ros.clients import BlockingServiceClient

GREEN_PEN_IN_BOX = 'pen = find("the green pen")\nprint(pen)\nput(pen, "in", "box")'


def pictured(agent, tool, **arguments):
    """The result's JSON, its other text and its pictures."""
    first, *others = agent.content(tool, **arguments)
    text = "\n".join(block.text for block in others if block.type == "text")
    pictures = [decode_image(b64decode(block.data)) for block in others if block.type == "image"]
    return json.loads(first.text), text, pictures


def line_of(name, text):
    return next(line for line in text.splitlines() if line.startswith(f"- {name}:"))


def results(report):
    return [step["result"] for step in report["steps"]]


def test_an_agent_looks_finds_learns_from_errors_and_runs_a_program(tmp_path):
    with session("agent", "--robot", "desk", "--clock", "lockstep", "--out", tmp_path) as agent:
        tools = {tool.name: tool for tool in agent.portal.call(agent.client.list_tools).tools}
        assert tools.keys() == {"look", "find", "run_program", "wait", "stop", "confirm"}
        assert "put(things, relation, target" in tools["run_program"].description

        before, text, pictures = pictured(agent, "look")
        assert "green" in line_of("pen_2", text)
        assert len(pictures) == 2
        found, _, (_,) = pictured(agent, "find", phrase="the green pen")
        assert [match["id"] for match in found["matches"]] == ["pen_2"]
        assert "green" in agent("find", phrase="the red pen")["error"]

        for program, lesson in (
            ('wave()\nput("pen_9", "in", "box")', "pen_2"),
            ("import os", "import nothing"),
            ("wave()\nmove(zone([3, 0, 0.2], 0.01))", "out of reach"),
            ('pick("can")\npick("bottle")', "by then holds can"),
            ("wave()\0wave()", "NUL"),
            ("while True: wave()", "at most 50"),
        ):
            assert lesson in agent("run_program", program=program)["error"]
        assert agent("run_program", program=GREEN_PEN_IN_BOX, dry_run=True)["steps"][0]["call"].startswith(
            "put('pen_2'"
        )
        assert pictured(agent, "look")[0]["hand_position"] == before["hand_position"]
        assert not list(tmp_path.glob("bags/*"))

        report, text, pictures = pictured(agent, "run_program", program=GREEN_PEN_IN_BOX, wait_s=600)
        assert (report["state"], report["verified"], report["output"]) == ("completed", True, "pen_2\n")
        assert line_of("pen_2", text).endswith("in box")
        assert "in box" not in line_of("pen_1", text)
        assert len(pictures) == 2
    (bag,) = (tmp_path / "bags").iterdir()
    assert events(bag)[-1]["type"] == "plan_completed"


@pytest.mark.slow
def test_programs_carry_on_from_each_other_with_objects_from_perception(tmp_path):
    with session("agent", "--track", "masks", "--clock", "lockstep", "--out", tmp_path) as agent:
        lift = 'pick(find("the can"))\nmove(zone([0.25, 0.1, 0.2], 0.03))'
        report, text, _ = pictured(agent, "run_program", program=lift, wait_s=600)
        assert (report["state"], report["verified"]) == ("completed", False)
        assert results(report) == ["verified", "ran, unchecked"]
        assert report["hand_position"] == pytest.approx([0.25, 0.1, 0.2], abs=0.04)
        assert "in the robot's hand" in text
        assert "needs an empty hand" in agent("run_program", program="wave()")["error"]

        report, _, _ = pictured(agent, "run_program", program='hand_over(find("the can"))', wait_s=600)
        assert report["state"] == "awaiting_confirmation"
        assert agent("confirm") == {"status": "confirmed"}
        assert pictured(agent, "wait", wait_s=600)[0]["verified"]


@pytest.mark.slow
def test_only_a_person_at_the_console_approves_a_program_or_a_release(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    def answer_on_the_page(yes):
        with connect(f"ws://127.0.0.1:{port}/live", proxy=None, max_size=None) as page:
            mission = {}
            while not mission.get("question"):
                page.send('{"type": "more"}')
                mission = json.loads(page.recv(120)).get("mission") or mission
            page.send(json.dumps({"type": "answer", "id": mission["question"]["id"], "yes": yes}))
            return json.dumps(mission)

    with session("agent", "--ask", "--port", port, "--clock", "lockstep", "--out", tmp_path) as agent:
        start = pictured(agent, "look")[0]["hand_position"]
        assert agent("run_program", program='hand_over("can")', wait_s=600)["state"] == "awaiting_approval"
        assert "only a person" in agent("confirm")["error"]
        assert "running" in agent("run_program", program="wave()")["error"]
        assert agent("wait", wait_s=0)["state"] == "awaiting_approval"
        assert "hand_over('can')" in answer_on_the_page(yes=False)
        report, _, _ = pictured(agent, "wait", wait_s=600)
        assert (report["state"], results(report), report["hand_position"]) == ("stopped", ["not run"], start)

        agent("run_program", program='hand_over("can")', wait_s=600)
        answer_on_the_page(yes=True)
        assert pictured(agent, "wait", wait_s=600)[0]["state"] == "awaiting_confirmation"
        assert "only a person" in agent("confirm")["error"]
        answer_on_the_page(yes=True)
        assert pictured(agent, "wait", wait_s=600)[0]["verified"]


@pytest.mark.slow
def test_a_stop_a_dropped_call_and_the_client_s_leaving_each_hold_the_arm(tmp_path):
    waves = "for _ in range(20): wave()\n" + 'put("can", "in", "bin")'
    with live(tmp_path) as graph:
        watcher = Watcher(graph.node)
        domain = str(graph.node.context.get_domain_id())
        with session("agent", "--attach", graph.node.get_namespace(), ROS_DOMAIN_ID=domain) as agent:
            running = agent.start("run_program", program=waves, wait_s=600)
            eventually(watcher.moving)
            report = agent("stop")
            assert (report["state"], report["verified"], results(report)[-1]) == ("stopped", False, "not run")
            assert watcher.comes_to_rest()
            assert json.loads(running.result().content[0].text)["state"] == "stopped"
            assert agent("stop")["state"] == "idle"

            running = agent.start("run_program", program=waves, wait_s=600)
            eventually(watcher.moving)
            running.cancel()
            assert pictured(agent, "wait", wait_s=600)[0]["state"] == "stopped"

            assert agent("run_program", program=waves, wait_s=0)["state"] == "running"
            eventually(watcher.moving)
        assert watcher.comes_to_rest()
        scene = convert.scene_from(BlockingServiceClient(graph.node, Observe, "observe")(scene=True).scene)
        assert not scene["can"].is_at("in", scene["bin"])


@pytest.mark.parametrize(
    ("words", "cause"), [(["planner", "--ask"], "are for `vla mcp agent`"), (["agent", "--attach", "--port=0"], "own")]
)
@pytest.mark.slow
def test_an_option_that_would_not_make_a_person_approve_is_refused(vla, words, cause):
    assert cause in vla("mcp", *words, status=2)
