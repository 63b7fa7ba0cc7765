"""Missions whose planner and verifier are models: a scripted endpoint, and the real local one."""

import json
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from graphs import NEVER, Watcher, events, eventually, live, records, summary
from scripted_model import ScriptedModel, step
from std_srvs.srv import Trigger

from vla_core.cancellation import Cancellation
from vla_core.images import to_jpeg
from vla_core.models.client import ModelClient
from vla_core.models.messages import ModelRequest
from vla_core.models.settings import ModelSettings
from vla_core.models.stand_in import RawResponse, serving
from vla_core.status import Code
from vla_interfaces.action import RunMission
from vla_interfaces.srv import Perceive, Relabel
from vla_policy_node import stand_in
from vla_ros import convert
from vla_ros.clients import BlockingActionClient, BlockingServiceClient
from vla_runs.bag_reader import open_bag
from vla_runs.replay import Replayer
from vla_runs.run_folder import RunFolder

KEY = "sk-never-written-down"
SMOL = "local:HuggingFaceTB/SmolVLM-256M-Instruct"
DONE = {"reason": "It is in the bin.", "verdict": "completed"}
needs_models = pytest.mark.skipif("VLA_MODELS_PYTHON" not in os.environ, reason="run `vla setup models`")


def plan(*instructions):
    steps = [{"instruction": text, "completion_mode": "single", "rationale": "It is there."} for text in instructions]
    return {"steps": steps, "cannot_do": []}


CAN = plan("Put the can in the bin.")


def verifying(request):
    return "verdict" in request["response_format"]["json_schema"]["schema"]["properties"]


def mission(vla, answer, *words, status=0):
    with serving(answer) as address:
        words = ("mission", "bin the can", "--model", "m", "--out", "run", *words)
        said = vla(*words, status=status, OPENAI_BASE_URL=address, OPENAI_API_KEY=KEY)
    (record,) = records(vla.folder / "run")
    assert KEY not in said
    assert not any(KEY.encode() in file.read_bytes() for file in vla.folder.rglob("*") if file.is_file())
    return record, events(vla.folder / "run" / record["bag"])


@pytest.mark.slow
def test_a_mission_outlasts_429_500_a_hang_an_invented_step_and_prose(vla, tmp_path):
    over = threading.Event()
    replies = iter(
        [
            lambda: RawResponse(429, headers={"Retry-After": "0.1"}),
            lambda: RawResponse(500, f'{{"error": "{KEY}"}}'),
            lambda: over.wait(30) and "late",
            lambda: plan("Put the can in orbit."),
            lambda: f"Gladly, {KEY}!\n```json\n{CAN}\n```\nAnything else?".replace("'", '"'),
        ]
    )
    record, log = mission(vla, lambda request: DONE if verifying(request) else next(replies)(), "--model-timeout", 4)
    over.set()
    assert (record["outcome"], record["judge"], record["mission"]["model_calls"]) == ("success", "verifier", 4)
    assert "orbit" in next(event for event in log if event["type"] == "model_called")["problem"]
    assert [event["moment"] for event in log if event["type"] == "verdict"] == ["ended", "confirming", "goal"]
    pictures = [path for event in log for path in event.get("image_paths", ())]
    assert len(pictures) > 2 and all((tmp_path / "run" / record["bag"] / path).is_file() for path in pictures)


def test_a_planner_that_keeps_inventing_steps_moves_nothing(vla):
    record, log = mission(vla, lambda _: plan("Put the can in orbit."), status=1)
    assert (record["outcome"], record["steps"], log[-1]["type"]) == ("failure", 0, "plan_failed")
    assert record["mission"]["model_calls"] == 3 and "no valid plan" in record["reason"]


def test_an_unreachable_verifier_is_an_error_not_a_verdict(vla):
    broken = RawResponse(503, headers={"Retry-After": "0.01"})
    record, log = mission(vla, lambda request: broken if verifying(request) else CAN, status=1)
    assert record["outcome"] == "error" and "HTTP 503" in record["reason"]
    assert not [event for event in log if event["type"] == "verdict"]


def test_a_success_that_the_simulator_denies_and_a_hand_over_that_nobody_takes_are_failures(vla, tmp_path):
    plans = iter([CAN])  # the first episode's

    with serving(lambda request: DONE if verifying(request) else next(plans, plan("Hand me the bottle."))) as address:
        words = ("eval", "desk_cleanup", "--policy", "voxposer", "--episodes", 2, "--workers", 1, "--model", "m")
        assert "0 of 2 succeeded" in vla(*words, "--out", "run", OPENAI_BASE_URL=address)
    assert (summary(tmp_path / "run")["failures"], summary(tmp_path / "run")["missions"]["false_claims"]) == (2, 1)
    assert [record["mission"]["outcome"] for record in records(tmp_path / "run")] == ["completed", "stopped"]


@pytest.mark.parametrize("how", ["stop", pytest.param("cancel", marks=pytest.mark.slow)])
def test_libero_moves_on_while_the_verifier_thinks_and_a_stop_holds_it_within_two_steps(tmp_path, monkeypatch, how):
    thinking, over, canceled = threading.Event(), threading.Event(), Cancellation()

    def answer(request):
        if not verifying(request):
            return plan("Put the milk in the basket.")
        thinking.set()
        over.wait(120)
        return DONE

    def sway(_):
        return {"actions": np.tile([0, 0.1, 0.02, 0, 0, 0, -1], (100, 1))}

    with serving(answer) as address, stand_in.serving(sway) as policy, ThreadPoolExecutor() as pool:
        monkeypatch.setenv("OPENAI_BASE_URL", address)
        with live(tmp_path, robot="libero", policy=policy, replan=100, model="m", verify_interval=0.2) as graph:
            watcher, stop = Watcher(graph.node), BlockingServiceClient(graph.node, Trigger, "stop")
            result = pool.submit(
                BlockingActionClient(graph.node, RunMission, "run_mission"), canceled, goal="put the milk away"
            )
            eventually(thinking.is_set)
            stop.wait()
            eventually(lambda: watcher.now().queued_actions > 20)
            assert watcher.travel(8) > 0.005
            if how == "stop":
                before = watcher.now().step
                stop()
                after = watcher.now()
                # Two more round trips than the stop's own are in that span, and each may wait for one step.
                assert after.queued_actions == 0 and after.step - before <= 2 + 2
            else:
                canceled.set()
            assert result.result(30).status.code == (Code.STOPPED if how == "stop" else Code.CANCELED)
            assert watcher.now().queued_actions == 0 and watcher.comes_to_rest()
        over.set()


@pytest.mark.slow
def test_a_model_writes_voxposers_program_and_is_named_as_its_author(vla, tmp_path):
    replies = iter(["while True: pass", "```python\nput(find('can'), 'in', 'bin')\n```", "DONE"])
    with serving(lambda _: next(replies)) as address:
        vla("mission", "throw the can away", "--program-model", "m", "--out", "run", OPENAI_BASE_URL=address)
    page = (tmp_path / "run" / "report.html").read_text()
    assert f"Actions by: m at {address}" in page and "sent back: The program failed" in page
    assert records(tmp_path / "run")[0]["mission"]["model_calls"] == 3


def scripted_mission(vla, model, goal, *words, **options):
    """Its record, and how far each object went, by a replay of its actions."""
    with serving(model) as address:
        vla("mission", goal, "--model", "m", "--out", "run", *words, OPENAI_BASE_URL=address, **options)
    (record,) = records(vla.folder / "run")
    run = vla.folder / "run"
    with open_bag(run / record["bag"]) as bag, closing(Replayer(RunFolder(run))) as replayer:
        for steps_taken, robot in replayer.steps(bag):
            if not steps_taken:
                before = robot.scene()
        shifts = {item.name: item.pose.position - before[item.name].pose.position for item in robot.scene().objects}
    return record, {name: shift for name, shift in shifts.items() if np.linalg.norm(shift) > 0.01}


@pytest.mark.slow
def test_the_pen_of_the_colour_asked_for_is_put_away_by_a_model_s_plan_and_program(vla, tmp_path):
    def plan_for(request):
        finished_with, in_use = re.findall("green|blue", request.line("Goal: "))
        put_away = step("put", request.ids("pen", finished_with), relation="in", targets=request.ids("pen holder"))
        return {"leave_alone": request.ids("pen", in_use), "steps": [put_away], "cannot_do": []}

    def program_for(request):
        (holder,) = request.ids("pen holder")
        colour = re.search("green|blue", request.line("Instruction: "))[0]
        return "DONE" if "It ran to its end" in request.text else f"put(find('{colour} pen'), 'in', {holder!r})"

    model = ScriptedModel(plan_for, program_for)
    goal = "I've finished with the green pen so stow it, but the blue one is staying out"
    record, moved = scripted_mission(vla, model, goal, "--program-model", "m")
    assert record["outcome"] == "success" and list(moved) == model.requests[0].ids("pen", "green")
    assert all(goal in request.text and request.pictures for request in model.requests)
    assert json.loads((tmp_path / "run" / "run.json").read_text())["track"] == "state"


@pytest.mark.slow
def test_a_hand_over_that_the_person_confirmed_is_a_success_for_a_model(vla):
    model = ScriptedModel(lambda request: {"steps": [step("hand_over", request.ids("screwdriver"))], "cannot_do": []})
    record, _ = scripted_mission(vla, model, "this screw is loose, can you pass me something for it?", typed="y\n")
    assert (record["outcome"], record["mission"]["outcome"]) == ("success", "completed")


@pytest.mark.slow
def test_a_model_moves_a_libero_bowl_by_an_offset(vla):
    def plan_for(request):
        metres = int(re.search(r"(\d+) cm", request.line("Goal: "))[1]) / 100
        leftmost = request.ids("bowl")[0]
        return {"steps": [step("put", [leftmost], relation="at", right=metres)], "cannot_do": []}

    model = ScriptedModel(plan_for)
    goal = "the left-hand bowl should go 10 cm further right"
    record, moved = scripted_mission(vla, model, goal, "--suite", "libero_spatial", "--task", 2)
    bowl = model.requests[0].ids("bowl")[0]
    assert record["outcome"] == "success" and list(moved) == [bowl]
    np.testing.assert_allclose(moved[bowl], (0, 0.1, 0), atol=0.015)


@pytest.mark.slow
def test_a_model_cleans_the_desk_in_six_calls_and_twenty_pictures(vla):
    def plan_for(request):
        steps = [
            step("put", request.ids(thing), relation="in", targets=request.ids(place))
            for thing, place in re.findall(r"Put the (.+) in the (.+)\.", request.system)
        ]
        return {"steps": steps, "cannot_do": []}

    model = ScriptedModel(plan_for)
    record, _ = scripted_mission(vla, model, "clean the desk")
    assert (record["outcome"], record["judge"]) == ("success", "simulator")
    assert record["mission"]["model_calls"] == len(model.requests) <= 6 and model.pictures_sent <= 20
    assert "the whole goal" in model.requests[-1].text


@pytest.mark.slow
def test_a_model_names_an_object_that_perception_could_not_and_has_it_moved(tmp_path, monkeypatch):
    def plan_for(request):
        (red_thing,) = request.ids("unknown object", "red")
        steps = [step("put", [red_thing], relation="in", targets=request.ids("bin"))]
        return {"labels": [{"id": red_thing, "label": "drink can"}], "steps": steps, "cannot_do": []}

    model = ScriptedModel(plan_for)
    with serving(model) as address:
        monkeypatch.setenv("OPENAI_BASE_URL", address)
        with live(tmp_path, track="masks", clock="lockstep", model="m") as graph:
            perceive = BlockingServiceClient(graph.node, Perceive, "perceive")
            perceive.checked()
            BlockingServiceClient(graph.node, Relabel, "relabel").checked(name="can", label="")
            result = BlockingActionClient(graph.node, RunMission, "run_mission")(NEVER, goal="my drink is empty")
            scene = convert.scene_from(perceive.checked().scene)
    assert result.outcome == "completed" and "guesses" in model.requests[0].text
    assert scene["can"].label == "drink can" and scene["can"].is_at("in", scene["bin"])


@pytest.mark.slow
def test_a_model_s_reason_for_declining_reaches_the_user(vla):
    model = ScriptedModel(lambda request: {"steps": [], "cannot_do": ["There is no kettle on this desk."]})
    with serving(model) as address:
        assert "no kettle" in vla("mission", "make me some tea", "--model", "m", status=2, OPENAI_BASE_URL=address)


def test_the_scene_verifier_is_graded_on_near_misses(vla, tmp_path):
    vla("grade-verifier", "--cases", 16, "--out", "run")
    graded = summary(tmp_path / "run")
    assert graded["confirmed"]["false_done"].items() >= {"wrong": 0, "of": 8}.items()
    assert graded["confirmed"]["missed_done"].items() >= {"wrong": 0, "of": 8}.items()
    assert {"beside", "held_above", "wrong_container", "not_released", "one_left"} < graded["per_kind"].keys()


def test_a_verifier_that_always_says_completed_is_graded_as_such(vla, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "tasks.yaml").write_text("tasks: [Wave hello.]")
    (tmp_path / "mine" / "verify.md").write_text("Answer with one word.")
    with serving(lambda request: request["messages"][0]["content"].count("one word") * "Completed.") as address:
        vla(
            "grade-verifier", "--cases", 4, "--model", "m", "--mission", "mine", "--out", "run", OPENAI_BASE_URL=address
        )
    rates = summary(tmp_path / "run")["confirmed"]
    assert (rates["false_done"]["rate"], rates["missed_done"]["rate"]) == (1, 0)


@needs_models
def test_the_real_local_model_sees_a_picture_gives_likelihoods_and_keeps_to_a_schema():
    with closing(ModelClient(ModelSettings(name=SMOL, python=os.environ["VLA_MODELS_PYTHON"]))) as model:
        for index, colour in enumerate([(220, 0, 0), (0, 0, 220)]):
            picture = to_jpeg(np.full((64, 64, 3), colour, np.uint8))
            request = ModelRequest("", (picture, "What colour is this picture? Answer with one word."))
            assert model.likelihoods(request, ["Red", "Blue"], NEVER)[index] > 0.8
        schema = {"type": "object", "properties": {"colour": {"enum": ["red", "blue"]}}, "required": ["colour"]}
        held = replace(request, schema=schema | {"additionalProperties": False})
        assert model.ask(held, json.loads, NEVER) in ({"colour": "red"}, {"colour": "blue"})
        assert model.take_calls()[-1].completion_tokens > 0


@pytest.mark.parametrize("verifier", [pytest.param("vlm", marks=pytest.mark.slow), "scene"])
def test_a_plan_that_only_waves_is_no_success_for_another_goal(vla, tmp_path, verifier):
    plans = iter([plan("Wave hello.")])

    def answer(request):
        return (
            {"reason": "The can is on the desk.", "verdict": "continue"} if verifying(request) else next(plans, plan())
        )

    with serving(answer) as address:
        words = ("mission", "put the can in the bin", "--model", "m", "--verifier", verifier, "--out", "run")
        assert "The last check failed" in vla(*words, status=1, OPENAI_BASE_URL=address)
    assert records(tmp_path / "run")[0]["outcome"] == "failure"
