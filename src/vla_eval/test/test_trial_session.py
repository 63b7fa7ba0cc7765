"""Sessions of trials, with a scripted judge and clients that only write bags."""

import itertools
import json
import threading
from collections import Counter

import numpy as np
import pytest

from vla_core.cancellation import Cancellation
from vla_core.mission import Verdict
from vla_core.status import Code, Ended, Refused, Status
from vla_core.suite import EpisodeSetup
from vla_eval.compare import compare, compare_trials
from vla_eval.scoring import read_run, read_run_so_far, unblinded, write_results
from vla_eval.sweeps.episode_runner import Job
from vla_eval.trials.judge import Answer, Choice
from vla_eval.trials.schedule import draw_policy, schedule
from vla_eval.trials.session import TrialSession
from vla_runs.bag_writer import write_error_bag
from vla_runs.run_folder import Manifest, RunFolder

GOOD, BAD = "reliable", "clumsy"


class Clients:
    """The verifier passes everything. `endings` are those of the next runs of a policy; None runs until stopped."""

    has_verifier = True

    def __init__(self, run, log, endings=()):
        self.log = log
        self.policy = ""
        self.is_running = threading.Event()
        self._run = run
        self._endings = iter(endings)

    def go_home(self, setup, canceled):
        self.log.append("homed")
        self._setup = setup

    def run_policy(self, policy, job, canceled, on_handover):
        self.log.append("ran")
        self.policy = policy
        if ending := next(self._endings, Status(message=f"{policy} is done.")):
            return ending
        self.is_running.set()
        canceled.wait()
        return Status(Code.CANCELED)

    def stop(self):
        self.log.append("stopped")

    def start_episode(self, bag_id, job):
        start = {"id": bag_id, "instruction": job.instruction, **vars(self._setup)}
        write_error_bag(self._run.bag(bag_id), start, Code.STOPPED, "")

    def verify(self, instruction, canceled):
        return Verdict("completed", "It looks done.")

    def picture(self):
        return np.zeros((8, 8, 3), np.uint8)

    def time_limit_s(self, job):
        return 600.0

    def _nothing(self, *_):
        pass

    check = resume = require_running = end_episode = take_baseline = _nothing


class Judge:
    """Says yes to each motion, and passes GOOD, unless `verdicts` says otherwise. `when_stuck` meets an endless run."""

    def __init__(self, clients, verdicts, when_stuck):
        self.prompts = []
        self._clients = clients
        self._verdicts = iter(verdicts)
        self._when_stuck = when_stuck

    def ask(self, prompt, until):
        self.prompts.append(prompt)
        if Choice.QUIT not in prompt.choices:
            while not until():
                if self._clients.is_running.wait(0.001):
                    self._clients.is_running.clear()
                    return self._when_stuck()
            return None
        choice = prompt.choices[0]
        if prompt.takes_note:
            choice = next(self._verdicts, Choice.SUCCESS if self._clients.policy == GOOD else Choice.FAILURE)
        self._clients.log.append(choice)
        return Answer(choice)


def start(path, policies=(GOOD, BAD), rounds=3):
    run = RunFolder(path)
    settings = {"suite": "desk_skills", "judge": "person", "policy": policies[0]}
    if len(policies) > 1:
        settings["policies"] = [{"policy": name} for name in policies]
    run.start_or_resume(Manifest(settings=settings, planned_episodes=rounds * len(policies)))
    return run


def session(run, policies=(GOOD, BAD), rounds=3, verdicts=(), endings=(), interrupts=False):
    """Returns what was answered and done, in order, and the prompts."""
    jobs = [Job(EpisodeSetup("desk_skills", 1, episode), "Do it.", as_mission=False) for episode in range(rounds)]
    clients = Clients(run, [], endings)
    interrupted = Cancellation()
    judge = Judge(clients, verdicts, interrupted.set if interrupts else lambda: Answer(Choice.STOP))
    records = {record.id: record for record in read_run_so_far(run)}
    TrialSession(run, list(schedule(jobs, len(policies))), policies, records, clients, judge, interrupted).complete()
    return clients.log, judge.prompts


def results(run, early=False):
    return write_results(run, unblinded(run, read_run(run), early))["trials"]


def test_every_motion_follows_its_own_answer_and_verdicts_go_to_the_policy_that_ran(tmp_path):
    run = start(tmp_path)
    log, prompts = session(run)
    assert [entry for entry in log if entry not in ("success", "failure")] == ["home", "homed", "go", "ran"] * 6
    assert not any(word in prompt.text for prompt in prompts for word in (GOOD, BAD, "looks done"))
    trials = results(run)
    assert [(row["successes"], row["failures"]) for row in trials["per_policy"].values()] == [(3, 0), (0, 3)]
    assert trials["verifier"] == {"agreed": 3, "false_successes": 3, "false_failures": 0, "no_verdict": 0}
    assert (trials["comparison"]["difference"], trials["comparison"]["p_value"]) == (-1, pytest.approx(0.25))
    assert compare_trials(run).overall.only_a == 3
    with pytest.raises(Refused, match="two policies"):
        compare(run, run)


def test_a_scene_is_laid_out_by_its_rounds_first_picture_or_else_by_the_tasks(tmp_path):
    _, prompts = session(start(tmp_path, rounds=2), rounds=2)
    first, *others = (prompt for prompt in prompts if Choice.GO in prompt.choices)
    assert not first.reference and all(prompt.reference for prompt in others)
    for prompt, words in zip(others, ("exactly as in trial 1", "shows trial 1", "exactly as in trial 3"), strict=True):
        assert words in prompt.text


def test_an_interrupted_trial_stops_the_arm_and_is_judged_and_not_run_again(tmp_path):
    run = start(tmp_path)
    log, _ = session(run, endings=[Status(), None], interrupts=True)
    assert log[-2:] == ["ran", "stopped"]
    stored = (tmp_path / "episodes.jsonl").read_text()
    assert not any(word in stored for word in (GOOD, BAD, "looks done"))
    for shows_results in (results, compare_trials):
        with pytest.raises(Refused, match="1 of 6 trials judged"):
            shows_results(run)
    log, _ = session(run, verdicts=[Choice.FAILURE])
    assert log[0] == "failure" and log.count("ran") == 4
    assert not results(run)["per_policy"][GOOD]["errors"] and not run.manifest().departures


def test_a_stopped_trial_is_judged(tmp_path):
    log, _ = session(start(tmp_path, rounds=1), rounds=1, endings=[None], verdicts=[Choice.FAILURE])
    assert log[:6] == ["home", "homed", "go", "ran", "stopped", "failure"]


def test_a_fault_is_never_judged_and_every_repeat_is_counted(tmp_path):
    run = start(tmp_path, rounds=1)
    crash = Status(Code.ERROR, f"The server of {BAD} is gone.")
    log, prompts = session(run, rounds=1, endings=[crash], verdicts=[Choice.REPEAT])
    assert log[3:5] == ["ran", "home"] and log.count("ran") == 4
    assert not any(BAD in prompt.text for prompt in prompts)
    rows = results(run)["per_policy"].values()
    assert [sum(row[count] for row in rows) for count in ("repeated_after_fault", "repeated_by_judge")] == [1, 1]
    assert [row["episodes"] for row in rows] == [1, 1]


def test_an_arm_that_did_not_get_home_is_offered_no_trial(tmp_path, monkeypatch):
    def blocked(self, setup, canceled):
        monkeypatch.undo()
        raise Ended("The arm detected a collision.", Code.STOPPED)

    monkeypatch.setattr(Clients, "go_home", blocked)
    log, prompts = session(start(tmp_path, rounds=1), rounds=1)
    assert log[:4] == ["home", "home", "homed", "go"] and any("collision" in prompt.text for prompt in prompts)


@pytest.mark.parametrize(("ending", "times_told"), [(Code.STOPPED, 1), (Code.FAILED, 0)])
def test_the_judge_hears_of_the_drivers_holds_and_not_of_a_policys(tmp_path, monkeypatch, ending, times_told):
    def require_running(self):
        if self.log[-1:] in (["success"], ["failure"]):
            raise Ended("Some cause.", Code.STOPPED)

    monkeypatch.setattr(Clients, "require_running", require_running)
    _, prompts = session(start(tmp_path, rounds=1), rounds=1, endings=[Status(ending, "Some cause.")])
    assert sum("Some cause" in prompt.text for prompt in prompts) == times_told


def test_unblinding_early_is_noted_for_good(tmp_path):
    run = start(tmp_path)
    session(run, verdicts=[Choice.SUCCESS, Choice.QUIT])
    assert sum(row["successes"] for row in results(run, early=True)["per_policy"].values()) == 1
    session(run)
    results(run)
    assert "shown before the last verdict" in (tmp_path / "report.html").read_text()


def test_two_runs_of_one_policy_each_are_compared_and_a_verdict_can_be_corrected(tmp_path):
    runs = [start(tmp_path / name, (name,)) for name in (GOOD, BAD)]
    for run in runs:
        session(run, (run.path.name,))
    assert compare(*runs).overall.only_a == 3
    sheet = next(runs[1].path.glob("bags/*/trial.json"))
    sheet.write_text(json.dumps(json.loads(sheet.read_text()) | {"verdict": "success"}))
    assert compare(*runs).overall.both == 1


def test_either_policy_goes_first_as_often_and_no_draw_foretells_the_next():
    draws = [draw_policy([GOOD, BAD], []) for _ in range(4001)]
    assert all(800 < count < 1200 for count in Counter(itertools.pairwise(draws)).values())  # 7 standard deviations
    assert draw_policy([GOOD, BAD], [GOOD]) == BAD
