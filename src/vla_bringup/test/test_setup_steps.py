import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from vla_bringup.workspace.lint_and_test import read_outcomes
from vla_bringup.workspace.setup_steps import SetupFailed, SetupStep, run_steps


def test_a_step_runs_again_only_when_its_fingerprint_changes(tmp_path):
    contexts = []
    for fingerprint in ("a", "a", "b", "b"):
        run_steps([SetupStep("step", tmp_path / "stamp", fingerprint, contexts.append)], tmp_path)
    assert [context.resumed for context in contexts] == [False, False]


def test_a_killed_step_is_resumed_once_its_orphaned_child_has_finished(tmp_path):
    script = """
import os, pathlib, sys
from vla_bringup.workspace.setup_steps import SetupStep, run_steps
state = pathlib.Path(sys.argv[1])
def action(context):
    context.run(["sh", "-c", f"kill -9 {os.getpid()}; sleep 0.5; touch late"], os.environ, "")
run_steps([SetupStep("step", state / "stamp", "a", action)], state)
"""
    assert subprocess.call([sys.executable, "-c", script, tmp_path]) == -signal.SIGKILL
    seen = []
    step = SetupStep("step", tmp_path / "stamp", "a", lambda a: seen.append((a.resumed, (tmp_path / "late").exists())))
    run_steps([step], tmp_path)
    assert seen == [(True, True)]
    assert step.done()


def test_simultaneous_set_ups_do_the_work_once(tmp_path):
    runs = tmp_path / "runs"
    command = ["sh", "-c", "echo run >> runs; sleep 0.2"]
    step = SetupStep("step", tmp_path / "stamp", "a", lambda context: context.run(command, os.environ, ""))
    together = Barrier(4)

    def set_up(_):
        together.wait()
        run_steps([step], tmp_path)
        return step.done()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(set_up, range(4)))
    assert runs.read_text() == "run\n"


def test_a_failed_command_shows_the_advice_its_output_and_the_log(tmp_path):
    command = ["sh", "-c", "echo disk on fire >&2; exit 3"]
    step = SetupStep("step", tmp_path / "stamp", "a", lambda context: context.run(command, os.environ, "Put it out."))
    with pytest.raises(SetupFailed, match=r"Put it out\.\n  disk on fire\n.*setup\.log"):
        run_steps([step], tmp_path)
    assert not step.done()


def test_a_state_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    state = tmp_path / "file" / "state"
    with pytest.raises(SetupFailed, match=str(state)):
        run_steps([SetupStep("step", tmp_path / "stamp", "a", print)], state)


def test_errors_count_as_failures_in_the_test_summary(tmp_path):
    cases = {"a": "", "b": "<failure/>", "c": "<error/>", "d": "<skipped/>", "e": "<system-out/>"}
    xml = "".join(f'<testcase classname="t" name="{name}">{body}</testcase>' for name, body in cases.items())
    (tmp_path / "package").mkdir()
    (tmp_path / "package" / "pytest.xml").write_text(f"<testsuites><testsuite>{xml}</testsuite></testsuites>")
    assert [outcome for _, outcome in read_outcomes(tmp_path)] == ["passed", "failed", "failed", "skipped", "passed"]
