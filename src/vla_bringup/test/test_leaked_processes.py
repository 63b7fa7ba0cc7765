import os
import signal
import subprocess

from vla_bringup.workspace.leaked_processes import TEST_RUN_VARIABLE, kill_leaked_processes


def test_a_process_that_outlives_its_test_run_is_named_and_ended_and_no_other_is(tmp_path):
    left, other = (
        subprocess.Popen(["sleep", "61"], env=os.environ | {TEST_RUN_VARIABLE: f"{tmp_path}{n}"}) for n in (1, 2)
    )
    try:
        assert kill_leaked_processes(f"{tmp_path}1", timeout_s=0.2) == ["sleep 61"]
        assert left.wait(10) == -signal.SIGKILL and other.poll() is None
    finally:
        other.kill()
        other.wait()
