import shutil
import threading

import numpy as np
import pytest

from vla_core.status import Code, Refused
from vla_eval.metrics import tally
from vla_eval.outcomes import read_record
from vla_eval.scoring import read_run, write_results
from vla_eval.sweeps.sweep import Sweep
from vla_ros import topics
from vla_runs.bag_writer import BagWriter, typestore
from vla_runs.run_folder import RunFolder

ID = "suite-t02-e005"


def record(run, bag_id=ID, *, lockstep=True, sent=1, scored=True, success=False, code=Code.OK, end=True, text="go"):
    types, bag = typestore().types, BagWriter(run.bag(bag_id))

    def write(topic, kind, **fields):
        bag.write(topic, bytes(typestore().serialize_cdr(types[kind](**fields), kind)))

    time = types["builtin_interfaces/msg/Time"](1, 0)
    start = {"suite": "suite", "task": 2, "episode": 5, "seed": 7, "instruction": text, "robot_spec": ""}
    start["category"] = ""
    write(topics.EPISODE_START, "vla_interfaces/msg/EpisodeStart", stamp=time, id=bag_id, lockstep=lockstep, **start)
    write(topics.CLOCK, "rosgraph_msgs/msg/Clock", clock=time)
    if end:
        status, count = (
            types["vla_interfaces/msg/Status"](code, text),
            types["vla_interfaces/msg/TopicCount"]("/clock", sent),
        )
        ending = {"steps": 9, "scored": scored, "success": success, "status": status, "counts": [count]}
        ending |= {"first_success": 0, "score_names": [], "scores": np.empty(0)}
        ending |= {"start_problems": [], "conditions": [], "traces": []}
        write(topics.EPISODE_END, "vla_interfaces/msg/EpisodeEnd", stamp=time, id=bag_id, **ending)
    bag.close()
    return read_record(run, bag_id)


@pytest.fixture
def run(tmp_path):
    return RunFolder(tmp_path)


@pytest.mark.parametrize(
    ("bag", "outcome", "judge"),
    [
        ({"success": True, "code": Code.EPISODE_OVER}, "success", "simulator"),
        ({}, "failure", "simulator"),
        ({"code": Code.TIMEOUT}, "failure", "simulator"),
        ({"scored": False}, "success", None),
        ({"scored": False, "code": Code.FAILED}, "failure", None),
        ({"code": Code.ERROR}, "error", None),
        ({"code": Code.CANCELED}, "error", None),
        ({"success": True, "sent": 2}, "error", None),
        ({"success": True, "end": False}, "error", None),
    ],
)
def test_the_bag_decides_the_outcome(run, bag, outcome, judge):
    result = record(run, **bag)
    assert (result.outcome, result.judge, result.task, result.seed) == (outcome, judge, 2, 7)


def test_drops_in_real_time_are_counted(run):
    result = record(run, success=True, lockstep=False, sent=4)
    assert (result.outcome, result.dropped_messages) == ("success", 3)


def test_a_cut_bag_is_an_error_of_its_own_task(run):
    record(run, success=True)
    (file,) = run.bag(ID).glob("*.mcap")
    file.write_bytes(file.read_bytes()[:-100])
    result = read_record(run, ID)
    assert (result.outcome, result.task, result.episode) == ("error", 2, 5)


def test_errors_stand_beside_the_rate(run):
    good, bad, broken = record(run, "a", success=True), record(run, "b"), record(run, "c", code=Code.ERROR)
    result = tally([good] * 44 + [bad] * 6 + [broken] * 3)
    assert (result["episodes"], result["errors"], result["success_rate"]) == (53, 3, 0.88)
    assert result["ci95"] == pytest.approx([0.7620, 0.9438], abs=1e-4)
    assert tally([broken])["success_rate"] is None


def test_scoring_does_not_forget_an_episode_whose_bag_was_deleted(run):
    write_results(run, [record(run, "a"), record(run, "b")])
    shutil.rmtree(run.bag("a"))
    with pytest.raises(Refused, match="bags are gone"):
        read_run(run)


def test_a_sweep_does_not_overwrite_results_whose_bags_are_all_gone(run):
    write_results(run, [record(run, success=True)])
    shutil.rmtree(run.path / "bags")
    with pytest.raises(Refused, match="holds no bags"):
        Sweep(run, threading.Event())


def test_text_stays_text_in_the_report(run):
    write_results(run, [record(run, code=Code.FAILED, text="<script>alert(1)</script>")])
    page = (run.path / "report.html").read_text()
    assert "<script>" not in page and "&lt;script&gt;" in page
