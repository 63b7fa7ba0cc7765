"""Sweeps with a policy server: the same as stock, and the same whatever befalls them."""

import json
import os
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import av
import numpy as np
import psutil
import pytest
from conftest import Vla
from graphs import all_gone, eventually, node_of, records, summary

from sim_bridges.libero.stock import StockLibero
from sim_bridges.libero.tasks import suite_tasks
from vla_policy_node.stand_in import digest, serving, wander
from vla_runs.actions import read_actions
from vla_runs.bag_reader import open_bag

pytestmark = pytest.mark.skipif("VLA_LIBERO_ASSETS" not in os.environ, reason="LIBERO is not set up: `vla setup test`")

SWEEP = ("eval", "libero_goal", "--tasks", "3", "--episodes", 6, "--max-steps", 20)


def results(run):
    """All that an episode did, by id."""
    found = {}
    for record in records(run):
        assert record["id"] not in found
        with open_bag(run / record["bag"]) as bag:
            found[record["id"]] = record, read_actions(bag).tolist()
    return found


def segments(processes):
    """Without the ports, whose names the next graph in that domain takes again."""
    mapped = set()
    for process in processes:
        with suppress(psutil.Error):
            mapped |= {Path(region.path) for region in process.memory_maps()}
    return {path for path in mapped if path.name.startswith("fastrtps") and "port" not in path.name}


def listening(heard):
    return lambda observation: (heard.append(digest(observation)), wander(observation))[1]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    vla, heard = Vla(tmp_path_factory.mktemp("undisturbed")), []
    with serving(listening(heard)) as address:
        vla(*SWEEP, "--policy", address, "--workers", 1, "--out", "run")
    return vla.folder / "run", heard


def in_stock(episodes):
    stock, heard = StockLibero(suite_tasks("libero_goal")[3]), []
    outcomes = [stock.evaluate(listening(heard), episode, 7, 5, 20) for episode in range(episodes)]
    stock.close()
    return outcomes, heard


def test_the_policy_is_sent_what_stock_would_send(undisturbed):
    run, heard = undisturbed
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        outcomes, expected = pool.submit(in_stock, 2).result()
    assert len(expected) == 8 and heard[:8] == expected
    assert [(record["outcome"] == "success", record["steps"]) for record in records(run)[:2]] == outcomes


def test_the_report_shows_the_departures_and_what_the_policy_was_sent(undisturbed):
    page = (undisturbed[0] / "report.html").read_text()
    for text in (
        "step budget: 20 instead of 300",
        "Track: vision",
        "observation/wrist_image",
        "4 policy calls",
        "<video",
    ):
        assert text in page


@pytest.mark.slow
def test_killing_a_worker_the_server_and_the_whole_run_changes_no_result(vla, tmp_path, undisturbed):
    run = tmp_path / "run"

    def finished():
        with suppress(FileNotFoundError):
            return (run / "episodes.jsonl").read_text().count("\n")
        return 0

    def serve(port):
        server = vla.start(port, command=(sys.executable, "-m", "vla_policy_node.stand_in"))
        return server, server.stdout.readline().strip()

    server, address = serve(0)
    command = (*SWEEP, "--policy", address, "--out", "run")
    sweep = vla.start(*command, "--workers", 1)
    eventually(lambda: finished() >= 1)
    node_of(sweep, "vla_ros.robot.node").kill()
    eventually(lambda: finished() >= 2)
    server.kill()
    eventually(lambda: '"error"' in (run / "episodes.jsonl").read_text())
    serve(address.rpartition(":")[2])
    everything = [sweep, *sweep.children(recursive=True)]
    orphans = segments(everything)
    for process in everything:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    all_gone(everything)
    kept = {
        record["id"]: (run / record["bag"]).stat().st_mtime_ns
        for record in records(run)
        if record["outcome"] != "error"
    }

    assert "other settings (seed was 7, now 8)" in vla(*command, "--seed", 8, status=2)
    assert f"{len(kept)} done before" in vla(*command, "--workers", 2)
    assert results(run) == results(undisturbed[0]) and summary(run) == summary(undisturbed[0])
    assert kept == {name: (run / "bags" / name).stat().st_mtime_ns for name in kept}
    assert orphans and not any(orphan.exists() for orphan in orphans)

    said = vla("compare", undisturbed[0], "run")
    assert "Of 6 pairs" in said and "p = 1" in said


def test_a_policy_that_answers_nan_fails_and_is_not_tried_again(vla, tmp_path):
    calls = []
    with serving(lambda _: (calls.append(1), {"actions": np.full((10, 7), np.nan)})[1]) as address:
        vla("eval", "libero_object", "--tasks", 0, "--episodes", 1, "--policy", address, "--out", "run")
    (record,) = records(tmp_path / "run")
    assert (record["outcome"], record["steps"], len(calls)) == ("failure", 0, 1)
    assert "not finite" in record["reason"] and summary(tmp_path / "run")["success_rate"] == 0


@pytest.mark.slow
def test_options_reach_the_policy_and_the_record(vla, tmp_path, undisturbed):
    prompts = []
    options = ("--instruction", "tidy <b>up</b>", "--render", "fast", "--replan", 10, "--no-frames", "--seed", 8)
    with serving(lambda sent: (prompts.append(sent["prompt"]), wander(sent))[1]) as address:
        vla(*SWEEP, "--episodes", 1, "--policy", address, *options, "--out", "run")
    assert prompts == ["tidy <b>up</b>"] * 2
    departures = " ".join(json.loads((tmp_path / "run" / "run.json").read_text())["departures"])
    assert all(word in departures for word in ("fast rendering", "replan: 10", "instruction: 'tidy", "seed: 8"))
    assert "1 began in different scenes" in vla("compare", undisturbed[0], "run", status=2)

    with open_bag(next((tmp_path / "run" / "bags").iterdir())) as bag:
        assert "/camera/main/image_raw" not in bag.counts
    vla("export", "run", "--to", "mp4", "--out", "videos")
    with av.open(tmp_path / "videos" / "libero_goal-t03-e000.mp4") as video:
        assert sum(1 for _ in video.decode()) == 11


def test_changed_assets_stop_the_sweep_before_any_score(vla, tmp_path):
    assets = tmp_path / "assets"
    shutil.copytree(Path(os.environ["VLA_LIBERO_ASSETS"]).resolve(), assets, copy_function=os.symlink)
    butter = assets / "stable_hope_objects" / "butter" / "butter.xml"
    heavier = butter.read_text().replace('density="100"', 'density="900"')
    butter.unlink()
    butter.write_text(heavier)
    command = ("eval", "libero_object", "--policy", "voxposer", "--tasks", 6, "--workers", 1, "--out", "run")
    assert "LIBERO has drifted: the masses" in vla(*command, status=2, VLA_LIBERO_ASSETS=str(assets))
    assert not records(tmp_path / "run")


def test_a_users_task_file_is_a_suite(vla, tmp_path):
    shutil.copy(suite_tasks("libero_object")[7].bddl, tmp_path / "my task.bddl")
    assert "2 of 2 succeeded" in vla(
        "eval", "my task.bddl", "--policy", "voxposer", "--episodes", 2, "--workers", 1, "--out", "run"
    )
    assert [(record["id"], record["seed"]) for record in records(tmp_path / "run")] == [
        ("my_task-t00-e000", 7),
        ("my_task-t00-e001", 8),
    ]
