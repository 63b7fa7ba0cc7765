"""Trials with a person as the judge, on the emulated Piper."""

import json
import signal
from importlib.util import find_spec

import numpy as np
import pytest
from browsers import chromium
from graphs import NEVER, all_gone, live, records, summary
from playwright.sync_api import expect
from scripted_model import Request
from stand_in_policies import turning_policy

from vla_core.models.stand_in import serving
from vla_description import piper
from vla_eval.trials.clients import TrialClients
from vla_interfaces.action import ExecuteSkill
from vla_ros.clients import BlockingActionClient
from vla_runs.actions import read_actions
from vla_runs.bag_reader import open_bag

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not find_spec("piper_sdk"), reason="`vla setup test`")]

TURNED_JOINT = {"pan.yaml": 0, "roll.yaml": 5}
TRIALS = ("eval", "desk_skills", "--tasks=1", "--robot=piper_emulated", "--policy=pan.yaml,roll.yaml", "--out=runs/r")
PAGE_TIMEOUT_MS = 120_000


@pytest.fixture
def policies(tmp_path):
    with turning_policy(tmp_path / "pan.yaml", 0), turning_policy(tmp_path / "roll.yaml", 5):
        yield


def read_until(process, words):
    said = ""
    while words not in said:
        line = process.stdout.readline()
        assert line, said + process.stderr.read()
        said += line
    return said


def test_ten_blinded_trials_with_an_interruption_give_one_run_a_report_and_a_comparison(vla, tmp_path, policies):
    run = tmp_path / "runs/r"
    command = (*TRIALS, "--episodes=5", "--max-steps=60", "--verifier-model=m")
    verdicts = ["s", "f dropped <b>it</b>", "s", "s", "f", "f", "s", "f", "s", "s"]
    with serving(lambda _: {"reason": "It looks done.", "verdict": "completed"}) as address:
        first = vla.start(*command, OPENAI_BASE_URL=address)
        first.stdin.write("".join(f"h\ng\n{verdict}\n" for verdict in verdicts[:4]) + "h\ng\n")
        first.stdin.flush()
        said = read_until(first, "Trial 5 of 10") + read_until(first, "Running")
        nodes = first.children()
        first.send_signal(signal.SIGINT)
        said += "".join(first.communicate(timeout=120))
        assert all_gone(nodes) and "4 of 10 trials are judged" in said

        said += vla("score", run, status=2) + vla("compare", run, status=2) + (run / "episodes.jsonl").read_text()
        assert "pan" not in said and "roll" not in said and "It looks done" not in said
        assert not (run / "report.html").exists()

        rest = "f\n" + "".join(f"h\ng\n{verdict}\n" for verdict in verdicts[5:])
        said = vla(*command, typed=rest, OPENAI_BASE_URL=address)

    trials = sorted(records(run), key=lambda record: record["trial"]["number"])
    assert [record["outcome"][0] for record in trials] == [verdict[0] for verdict in verdicts]
    for first_of_round, second in zip(trials[::2], trials[1::2], strict=True):
        assert {first_of_round["trial"]["policy"], second["trial"]["policy"]} == set(TURNED_JOINT)
    for record in (*trials[:4], *trials[5:]):
        with open_bag(run / record["bag"]) as bag:
            turns = np.abs(read_actions(bag)[:, :6] - piper.HOME)
        assert turns[0].max() < 0.03 and turns.max(axis=0).argmax() == TURNED_JOINT[record["trial"]["policy"]]

    wins = {
        name: sum(each["outcome"] == "success" for each in trials if each["trial"]["policy"] == name)
        for name in TURNED_JOINT
    }
    assert f"A, pan.yaml: {wins['pan.yaml']} of 5 succeeded" in said
    assert summary(run)["trials"]["verifier"] == {
        "agreed": 6,
        "false_successes": 3,
        "false_failures": 0,
        "no_verdict": 1,
    }
    assert f"B - A: {(wins['roll.yaml'] - wins['pan.yaml']) / 5:+.1%}" in vla("compare", run)
    report = (run / "report.html").read_text()
    assert report.count("<b>differs</b>") == 3 and "dropped &lt;b&gt;it" in report
    assert not (run / "attempts").exists()


def test_a_page_runs_blinded_trials_with_an_overlay_and_stops_the_arm(vla, tmp_path, policies):
    trials = vla.start(*TRIALS, "--episodes=1", "--verifier=none", "--watch", "--port=0")
    url = trials.stdout.readline().split()[1]
    with chromium() as browser, browser.new_page(viewport={"width": 1280, "height": 720}) as page:
        page.set_default_timeout(PAGE_TIMEOUT_MS)
        received = []
        page.on("websocket", lambda socket: socket.on("framereceived", received.append))
        page.goto(url)
        for number, verdict in ((1, "Success"), (2, "Failure")):
            page.get_by_role("button", name="go home").dblclick()
            expect(page.locator("#trial-text")).to_contain_text("Lay the scene out", timeout=PAGE_TIMEOUT_MS)
            assert page.locator("#overlay").is_visible() == (number == 2)
            if number == 2:
                page.wait_for_function(
                    "[...document.querySelectorAll('#overlay img')].every(each => each.naturalWidth)"
                )
                assert page.request.get(f"{url}/runs/r/report.html").status == 404
                assert "yaml" not in json.dumps(page.request.get(f"{url}/api/runs/r").json()["episodes"])
            page.screenshot(path=tmp_path / f"layout{number}.png")
            page.get_by_role("button", name="Start the trial").click()
            expect(page.locator("#trial-text")).to_contain_text("Running", timeout=PAGE_TIMEOUT_MS)
            page.click("#stop")
            page.fill("#trial-note", f"note {number}")
            page.screenshot(path=tmp_path / f"verdict{number}.png")
            page.get_by_role("button", name=verdict).click()
        page.click("#result")
        expect(page.locator("#episodes")).to_contain_text("note 2", timeout=PAGE_TIMEOUT_MS)
    sections = {name for message in received for name in json.loads(message)}
    assert not sections & {"vocabulary", "picture", "objects"} and ".yaml" not in "".join(received)
    assert trials.wait(60) == 0
    judged = records(tmp_path / "runs/r")
    assert [(each["outcome"], each["reason"]) for each in judged] == [("success", "note 1"), ("failure", "note 2")]
    assert all("stop" in each["trial"]["ending"] for each in judged)


def test_each_policy_gets_its_missions_from_a_server_of_its_own(vla, tmp_path, policies):
    def model(body):
        if '"verdict"' in Request(body).text:
            return {"reason": "It is not there yet.", "verdict": "continue"}
        return {
            "steps": [
                {
                    "step": 1,
                    "instruction": "Put the can in the bin.",
                    "completion_mode": "single",
                    "rationale": "Asked.",
                }
            ]
        }

    options = ("--episodes=1", "--max-steps=240", "--planner=vlm", "--model=m")
    with serving(model) as address:
        said = vla(*TRIALS, *options, typed="h\ng\nf\n" * 2, OPENAI_BASE_URL=address)
    assert "Plan" not in said.partition("Both policies")[0]
    for record in records(tmp_path / "runs/r"):
        with open_bag(tmp_path / "runs/r" / record["bag"]) as bag:
            turns = np.abs(read_actions(bag)[:, :6] - piper.HOME)
        assert record["mission"] and turns.max(axis=0).argmax() == TURNED_JOINT[record["trial"]["policy"]]


def test_the_built_in_verifier_judges_a_trial_by_its_instruction_alone(tmp_path):
    instruction = "Put the can in the bin."
    with live(tmp_path / "run", clock="lockstep") as graph:
        clients = TrialClients(graph, [], has_verifier=True)
        clients.take_baseline(instruction, NEVER)
        assert clients.verify(instruction, NEVER).verdict != "completed"
        BlockingActionClient(graph.node, ExecuteSkill, "execute_skill")(NEVER, instruction=instruction)
        assert clients.verify(instruction, NEVER).verdict == "completed"
