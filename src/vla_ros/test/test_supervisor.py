"""The supervisor, on nodes that are a few lines of plain Python."""

import json
import os
import time

import pytest

from vla_core.graph import NodeSpec
from vla_core.status import BadSetup, Fault
from vla_ros.runtime import supervisor as supervision
from vla_ros.runtime.supervisor import Graph, Supervisor

SCRIPT = """
import json, os, signal, sys, time
behaviour = os.environ["BEHAVIOUR"]
if behaviour == "deaf":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
print(json.dumps({"arguments": sys.argv[1:], "predecessor": os.environ.get("VLA_PREDECESSOR")}), flush=True)
if behaviour == "bad set-up":
    print("There is no such camera.")
    sys.exit(2)
if behaviour == "crash":
    sys.exit("Division by zero.")
time.sleep(60)
"""


@pytest.fixture
def supervised(tmp_path):
    (tmp_path / "made_up_node.py").write_text(SCRIPT)

    def make(behaviour, restarts=False, **parameters):
        node = NodeSpec("made_up", "camera", "made_up_node", parameters)
        path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
        return Supervisor(Graph((node,), "cell", {"BEHAVIOUR": behaviour, "PYTHONPATH": path}, restarts), tmp_path)

    return make


def starts(folder, count):
    """What the node printed at each start, once it has started so often."""
    deadline = time.monotonic() + 60
    while len(lines := (folder / "camera.log").read_text().splitlines()) < count:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return [json.loads(line) for line in lines]


def check_after_exit(supervisor):
    supervisor.processes["camera"].wait(60)
    supervisor.check()


def test_a_node_gets_its_namespace_and_parameters_and_ends_with_the_supervisor(supervised, tmp_path):
    with supervised("run", rate=30, name="wrist") as supervisor:
        (start,) = starts(tmp_path, 1)
        supervisor.check()
    assert {"__ns:=/cell", "rate:=30", 'name:="wrist"'} <= set(start["arguments"])
    assert supervisor.processes["camera"].returncode == -15


def test_a_node_that_ignores_the_request_to_end_is_killed(supervised, tmp_path, monkeypatch):
    monkeypatch.setattr(supervision, "SHUTDOWN_TIMEOUT_S", 0.1)
    with supervised("deaf") as supervisor:
        starts(tmp_path, 1)
    assert supervisor.processes["camera"].returncode == -9


def test_a_crash_is_a_fault_with_the_nodes_last_line(supervised):
    with supervised("crash") as supervisor, pytest.raises(Fault, match=r"camera node exited with status 1\. Division"):
        check_after_exit(supervisor)


def test_a_wrong_set_up_is_reported_in_the_nodes_words_and_never_restarted(supervised):
    with (
        supervised("bad set-up", restarts=True) as supervisor,
        pytest.raises(BadSetup, match=r"^There is no such camera"),
    ):
        check_after_exit(supervisor)


def test_a_killed_node_is_replaced_by_one_that_knows_why(supervised, tmp_path):
    with supervised("run", restarts=True) as supervisor:
        starts(tmp_path, 1)
        supervisor.processes["camera"].kill()
        check_after_exit(supervisor)
        first, second = starts(tmp_path, 2)
    assert first["predecessor"] is None and "killed by SIGKILL" in second["predecessor"]


def test_the_third_crash_in_a_row_ends_the_graph(supervised):
    with supervised("crash", restarts=True) as supervisor:
        check_after_exit(supervisor)
        check_after_exit(supervisor)
        with pytest.raises(Fault, match="Division by zero"):
            check_after_exit(supervisor)
