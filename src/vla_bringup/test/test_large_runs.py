"""Several suites and seeds, growth, shards and merging, through the commands. A stand-in worker writes the bags."""

import json
import shlex
from contextlib import nullcontext
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest

from sim_bridges.desk import suite as desk_suites
from vla_bringup.cli.arguments import parser
from vla_bringup.cli.commands import evaluate
from vla_core.cancellation import Cancellation
from vla_core.status import Refused
from vla_interfaces import msg
from vla_ros import topics
from vla_runs.bag_writer import write_bag

EVAL = "eval --policy voxposer --reader-model none"
SWEEP = f"{EVAL} desk_skills,desk_cleanup --tasks 0 --episodes 2 --seed 1,2"


class Worker:
    """An episode succeeds if its seed and its index sum to less than 3."""

    def __init__(self, run, ran):
        self._run = run
        self._ran = ran

    def available(self):
        return True

    def attempt(self, job):
        self._ran.append(job.id)
        start = msg.EpisodeStart(id=job.id, instruction=job.instruction, category=job.category, **vars(job.setup))
        end = msg.EpisodeEnd(id=job.id, scored=True, success=job.setup.seed + job.setup.episode < 3)
        observation = msg.Observation()
        messages = {topics.EPISODE_START: start, topics.OBSERVATION: observation, topics.EPISODE_END: end}
        write_bag(self._run.bag(job.id), messages)

    def close(self):
        pass


@pytest.fixture
def ran():
    return []


@pytest.fixture
def vla(tmp_path, monkeypatch, capsys, ran):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(evaluate, "catch_interrupts", Cancellation)
    monkeypatch.setattr(evaluate, "_open_workers", lambda builders, *_: nullcontext([Worker(builders[0].run, ran)]))

    def run(line):
        arguments = parser().parse_args(shlex.split(line))
        module, function = arguments.handler.split(":")
        assert getattr(import_module(f"vla_bringup.cli.commands.{module}"), function)(arguments) == 0
        return capsys.readouterr().out

    return run


def stored(path):
    return json.loads(Path(path).read_text())


def results(run):
    return Path(run, "episodes.jsonl").read_text(), stored(f"{run}/summary.json")


def test_a_single_episode_is_announced_in_the_singular(vla):
    assert "desk_skills: 1 episode, " in vla(f"{EVAL} desk_skills --tasks 0 --episodes 1 --out run")


def test_suites_and_seeds_are_scored_apart_and_together(vla):
    said = vla(f"{SWEEP} --out run")
    summary = stored("run/summary.json")
    assert (summary["episodes"], summary["successes"], summary["mean_over_suites"]["rate"]) == (8, 6, 0.75)
    skills = summary["per_suite"]["desk_skills"]
    assert {seed: row["success_rate"] for seed, row in skills["per_seed"].items()} == {"1": 1.0, "2": 0.5}
    assert skills["seed_sd"] == pytest.approx(0.125**0.5)
    assert "desk_cleanup: 3 of 4 succeeded" in said and "tasks: 1 instead of 4 (in desk_skills)." in said
    assert "Of 8 pairs" in vla("compare run run")


def test_a_run_grows_into_the_run_that_one_command_makes_and_repeats_no_episode(vla, ran):
    vla(f"{EVAL} desk_skills --tasks 0 --episodes 1 --seed 1 --out grown")
    assert stored("grown/run.json")["format_version"] == 1
    vla(f"{SWEEP} --out grown")
    assert len(ran) == len(set(ran)) == 8
    vla(f"{SWEEP} --out whole")
    vla("score grown")
    assert results("grown") == results("whole")
    assert stored("grown/run.json") | {"run_id": ""} == stored("whole/run.json") | {"run_id": ""}


def test_a_lower_seed_joins_without_taking_the_first_ones_ids_and_is_paired_by_seed(vla, ran):
    command = f"{EVAL} desk_skills --tasks 0 --episodes 2"
    vla(f"{command} --seed 2 --out grown")
    vla(f"{command} --seed 1,2 --out grown")
    assert ran[2:] == ["desk_skills-t00-e000-s1", "desk_skills-t00-e001-s1"]
    vla(f"{command} --seed 1,2 --out whole")
    assert "Of 4 pairs: both succeeded in 3, only A in 0, only B in 0" in vla("compare grown whole")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("--episodes 1", "episodes was 2, now 1"),
        ("--seed 2,3", r"seed was \[1, 2\], now \[2, 3\]"),
        ("--episodes 3 --max-steps 9", "max_steps was 600, now 9"),
        ("--shard 0/2", "shard was None, now 0/2"),
    ],
)
def test_a_run_neither_shrinks_nor_changes(vla, change, cause):
    vla(f"{SWEEP} --out run")
    before = results("run"), stored("run/run.json")
    with pytest.raises(Refused, match=cause):
        vla(f"{SWEEP} --out run {change}")
    assert (results("run"), stored("run/run.json")) == before


@pytest.mark.parametrize("count", [3, 9], ids=["three shards", "more shards than episodes"])
def test_shards_merge_into_the_run_that_one_command_makes(vla, ran, count):
    for index in range(count):
        vla(f"{SWEEP} --shard {index}/{count} --out s{index}")
    assert len(ran) == len(set(ran)) == 8
    vla(f"merge {' '.join(f's{index}' for index in reversed(range(count)))} --out merged")
    vla(f"{SWEEP} --out whole")
    assert results("merged") == results("whole")


def test_a_merged_run_grows_and_gets_a_lost_manifest_back(vla):
    for index in range(2):
        vla(f"{SWEEP} --shard {index}/2 --out s{index}")
    with pytest.raises(Refused, match="a shard cannot grow"):
        vla(f"{SWEEP} --episodes 3 --shard 0/2 --out s0")
    vla("merge s0 s1 --out merged")
    for growth in ("", "--episodes 3"):
        assert "8 done before" in vla(f"{SWEEP} {growth} --out merged")
        before = stored("merged/run.json")
        Path("merged/run.json").unlink()
        vla("score merged")
        assert stored("merged/run.json") == before


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("--shard 1/2 --max-steps 9", "max_steps was 600, now 9"),
        ("--shard 1/2 --seed 1,3", "seed was"),
        ("--shard 1/2 --episodes 3", "episodes was 2, now 3"),
        ("--shard 1/2 --label other", "label was first, now other"),
        ("--shard 1/3", "number of shards was 2, now 3"),
        ("--shard 0/2", "both shard 0/2"),
        ("", "is no shard"),
    ],
)
def test_a_shard_of_another_sweep_is_refused(vla, second, cause):
    vla(f"{SWEEP} --shard 0/2 --label first --out a")
    vla(f"{SWEEP} {second} --out b")
    with pytest.raises(Refused, match=cause):
        vla("merge a b --out merged")
    assert not Path("merged").exists()


def test_a_missing_or_unfinished_shard_is_refused(vla):
    for index in range(2):
        vla(f"{SWEEP} --shard {index}/2 --out s{index}")
    with pytest.raises(Refused, match="shard 1/2 is missing"):
        vla("merge s0 --out merged")
    Path("s1/episodes.jsonl").unlink()
    next(Path("s1/bags").iterdir()).rename("lost")
    with pytest.raises(Refused, match="holds 3 of its 4 episodes"):
        vla("merge s0 s1 --out merged")


def test_a_finished_run_takes_a_new_label(vla, ran):
    vla(f"{SWEEP} --label old --out run")
    vla(f"{SWEEP} --label new --out run")
    assert len(ran) == 8 and "| new | state | 75.0 ± 35.4 [" in vla("table run")


def test_tasks_that_cannot_run_are_counted_by_category_and_are_in_no_score(vla, monkeypatch):
    skills = desk_suites.skills("desk_skills")
    partial = replace(skills, categories=("light", "camera", "camera", "light"), not_run={0: "No lamp.", 3: "No sun."})
    monkeypatch.setattr(desk_suites, "skills", lambda name: partial)
    said = vla(f"{EVAL} desk_skills --episodes 1 --out run")
    summary = stored("run/summary.json")
    assert (summary["episodes"], summary["not_run"], summary["success_rate"]) == (2, 2, 1.0)
    assert {name: (row["episodes"], row["not_run"]) for name, row in summary["per_category"].items()} == {
        "camera": (2, 0),
        "light": (0, 2),
    }
    assert [each["reason"] for each in stored("run/not_run.json")] == ["No lamp.", "No sun."]
    assert "No lamp." in said and "Unfinished" not in said
    assert "| not run |" in vla("table run --by category")
    with pytest.raises(Refused, match="No sun"):
        vla(f"{EVAL} desk_skills --tasks 3 --out other")


@pytest.mark.parametrize(
    ("suites", "cause"),
    [("desk_skills,desk_skills", "each suite once"), ("desk_skills,", "without a name"), ("desk_skills,house", "own")],
)
def test_a_bad_list_of_suites_is_refused(vla, suites, cause):
    with pytest.raises(Refused, match=cause):
        vla(f"{EVAL} {suites} --out run")


@pytest.mark.parametrize(
    "option", ["--shard 2/2", "--shard 1", "--shard 0/0", "--seed 1,1", "--seed 1,", "--label ' '"]
)
def test_a_malformed_option_is_refused(vla, option):
    with pytest.raises(SystemExit):
        vla(f"{SWEEP} {option}")


def test_a_run_takes_up_tasks_whose_assets_have_come_but_does_not_lose_any(vla, monkeypatch, ran):
    skills = desk_suites.skills("desk_skills")

    def run_without(not_run):
        monkeypatch.setattr(desk_suites, "skills", lambda name: replace(skills, not_run=not_run))
        vla(f"{EVAL} desk_skills --episodes 1 --out run")

    run_without({2: "No lamp."})
    run_without({})
    assert ran[3:] == ["desk_skills-t02-e000"] and "not_run" not in stored("run/summary.json")
    with pytest.raises(Refused, match="cannot run here"):
        run_without({2: "No lamp."})
