"""Whole missions and sweeps, through the command line."""

import ipaddress
import os
import signal
import time

import av
import numpy as np
import pytest
from graphs import all_gone, eventually, node_of, records, summary
from rosbags.highlevel import AnyReader

from sim_bridges.desk.robot import DeskRobot
from sim_bridges.libero.stock import StockLibero
from sim_bridges.libero.tasks import suite_tasks
from vla_core.suite import EpisodeSetup


def read_whole(bag):
    """Every message, by topic, as a reader that knows nothing of this project decodes it."""
    messages = {}
    with AnyReader([bag]) as reader:
        for connection, _, data in reader.messages():
            messages.setdefault(connection.topic, []).append(reader.deserialize(data, connection.msgtype))
    return messages


def under_way(process, step=2):
    while not (line := process.stdout.readline()).startswith(f"Step {step}"):
        assert line, process.stderr.read()


def test_the_demo_cleans_the_desk_and_leaves_a_bag_metrics_and_a_report(vla, tmp_path):
    assert f"Report: {tmp_path}/run/report.html" in vla("demo", "--out", "run")
    run = tmp_path / "run"
    (record,) = records(run)
    assert (record["outcome"], record["judge"], summary(run)["success_rate"]) == ("success", "simulator", 1)
    bag = read_whole(run / record["bag"])
    assert len(bag["/action"]) == record["steps"] == len(bag["/joint_states"]) - 1
    assert [event.verdict.verdict for event in bag["/mission_events"] if event.kind == "step_ended"] == [
        "completed"
    ] * 4
    raw = sum(len(image.data) for image in bag["/camera/main/image_raw"])
    assert sum(file.stat().st_size for file in (run / record["bag"]).iterdir()) < raw / 10
    page = (run / "report.html").read_text()
    assert (
        "Put the pen in the pen holder." in page
        and "2 of 2 in the black pen holder" in page
        and "http" not in page.replace("http-equiv", "")
    )
    assert "Programs by built-in rules" in page and page.count(" s: picking up") == 3
    with av.open(run / "videos" / f"{record['id']}.mp4") as video:
        moments = {(image.header.stamp.sec, image.header.stamp.nanosec) for image in bag["/camera/main/image_raw"]}
        assert sum(1 for _ in video.decode()) == len(moments)

    vla("export", "run", "--to", "actions", "--out", "actions")
    robot = DeskRobot()
    robot.reset(EpisodeSetup("desk_cleanup"))
    for action in np.load(tmp_path / "actions" / f"{record['id']}.npy"):
        robot.apply(action)
    assert robot.succeeded()
    np.testing.assert_array_equal(robot.state().joint_positions, bag["/joint_states"][-1].position)


def test_libero_scores_the_same_from_its_bags_alone_and_replays_in_stock(vla, tmp_path):
    vla("eval", "libero_object", "--policy", "voxposer", "--tasks", 7, "--episodes", 2, "--workers", 1, "--out", "run")
    run = tmp_path / "run"
    first = records(run), summary(run)
    assert (first[1]["episodes"], first[1]["successes"]) == (2, 2)
    assert "episodes a task: 2 instead of 50" in (run / "report.html").read_text()
    for name in ("episodes.jsonl", "summary.json", "run.json"):
        (run / name).unlink()
    assert "2 of 2 succeeded" in vla("score", "run")
    assert (records(run), summary(run)) == first

    vla("export", "run", "--to", "actions", "--out", "actions")
    actions = np.load(tmp_path / "actions" / "libero_object-t07-e001.npy")
    replayed = StockLibero(suite_tasks("libero_object")[7], cameras=False).replay(1, 7, actions)
    assert [done for _, done in replayed] == [False] * len(actions) + [True]


@pytest.mark.slow
def test_a_mission_of_several_steps_runs_on_libero(vla, tmp_path):
    said = vla(
        "mission", "put the butter and the milk in the basket", "--robot=libero", "--mission=groceries", "--out=run"
    )
    assert said.count("completed: 1 of 1 in the basket") == 2
    assert records(tmp_path / "run")[0]["judge"] == "verifier"


@pytest.mark.slow
def test_any_libero_goal_runs_as_a_mission_of_its_parts(vla, tmp_path):
    goal = "put the black bowl in the bottom drawer of the cabinet and close it"
    said = vla("mission", goal, "--suite", "libero_10", "--task", 3, "--out", "run")
    assert "2. Close the bottom drawer of the white cabinet." in said
    assert records(tmp_path / "run")[0].items() >= {"outcome": "success", "judge": "simulator"}.items()


@pytest.mark.slow
def test_simultaneous_runs_stay_on_loopback_and_give_what_each_gives_alone(vla, tmp_path):
    runs = [vla.start("demo", "--seed", seed, "--out", name) for name, seed in (("a", 1), ("b", 1), ("c", 2))]
    under_way(runs[0])
    bound = [
        connection.laddr
        for run in runs
        for process in (run, *run.children())
        for connection in process.net_connections("inet")
        if connection.laddr and connection.laddr.port
    ]
    assert len(bound) > 10 and all(ipaddress.ip_address(address.ip).is_loopback for address in bound)
    assert [run.wait(300) for run in runs] == [0, 0, 0]
    a, b, c = (
        np.array([action.values for action in read_whole(next((tmp_path / name / "bags").iterdir()))["/action"]])
        for name in "abc"
    )
    assert np.array_equal(a, b) and not np.array_equal(a, c)


def test_a_lockstep_bag_is_complete_after_the_recorder_was_paused(vla, tmp_path):
    demo = vla.start("mission", "put the can and the bottle away", "--out", "run")
    under_way(demo, step=1)
    recorder = node_of(demo, "vla_eval.recorder.node")
    recorder.suspend()
    time.sleep(5)
    assert demo.poll() is None
    recorder.resume()
    assert demo.wait(120) == 0
    (record,) = records(tmp_path / "run")
    bag = read_whole(tmp_path / "run" / record["bag"])
    assert [action.step for action in bag["/action"]] == list(range(record["steps"]))
    assert all(len(bag[count.topic]) == count.count for count in bag["/episode_end"][0].counts)


def test_ctrl_c_leaves_a_readable_bag_and_no_process(vla, tmp_path):
    demo = vla.start("demo", "--out", "run")
    under_way(demo)
    nodes = demo.children()
    os.killpg(demo.pid, signal.SIGINT)
    assert demo.wait(60) == 130 and "Traceback" not in demo.stderr.read()
    assert len(nodes) == 5 and not any(node.is_running() for node in nodes)
    (record,) = records(tmp_path / "run")
    assert record["outcome"] == "error" and "Canceled" in record["reason"]
    assert len(read_whole(tmp_path / "run" / record["bag"])["/action"]) == record["steps"] > 0


def test_nodes_close_their_bag_and_end_when_the_command_is_killed(vla, tmp_path):
    demo = vla.start("demo", "--out", "run")
    under_way(demo)
    nodes = demo.children()
    demo.kill()
    all_gone(nodes)
    assert read_whole(next((tmp_path / "run" / "bags").iterdir()))["/action"]
    assert "0 of 0 succeeded, 1 error" in vla("score", "run", status=1)


def test_a_crashed_simulator_is_an_error_not_a_failure(vla, tmp_path):
    demo = vla.start("demo", "--out", "run")
    under_way(demo, step=1)
    node_of(demo, "vla_ros.robot.node").kill()
    assert eventually(lambda: demo.poll() is not None) and demo.returncode == 1
    (record,) = records(tmp_path / "run")
    assert (record["outcome"], record["reason"]) == ("error", "The robot node was killed by SIGKILL.")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["eval", "libro_object", "--policy", "voxposer"], "Unknown suite 'libro_object'. Did you mean"),
        (["eval", "desk_cleanup", "--policy", "otco"], "Unknown policy 'otco'"),
        (["eval", "desk_cleanup", "--policy", "voxposer", "--tasks", "4"], "has no task 4"),
        (["mission", "make me a coffee", "--reader-model", "none"], "is not an instruction such as"),
        (["mission", "clean the desk", "--mission", "broken"], "tasks.yaml, line 2 is not valid YAML"),
        (["mission", "clean the desk", "--mission", "absent"], "neither a folder with a tasks.yaml"),
        (["mission", "clean the desk", "--robot", "ur5"], "Unknown robot 'ur5'"),
        (["demo", "--seed", "-1"], "has no seed -1"),
        (["up", "sim", "sed:=3"], "Did you mean 'seed'"),
        (["up", "sim", "clock:=fast"], "clock cannot be 'fast'"),
        (["score", "absent"], "holds no bags"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_bad_input_gets_one_message_and_starts_nothing(vla, tmp_path, words, message):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "tasks.yaml").write_text("tasks:\n  - instruction: a: b\n")
    said = vla(*words, status=2)
    assert message in said and said.startswith("vla: ") and "Traceback" not in said
    assert [entry.name for entry in tmp_path.iterdir()] == ["broken"]


def test_a_goal_that_the_scene_rules_out_is_refused_before_any_motion(vla, tmp_path):
    assert "impossible. There is no 'red pen' in the scene" in vla(
        "mission", "put the red pen away", "--out", "run", status=2
    )
    assert records(tmp_path / "run")[0]["steps"] == 0
