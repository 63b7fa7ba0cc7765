import sys
from contextlib import closing

import numpy as np
import pytest

from vla_core.cancellation import Cancellation
from vla_core.ipc.workers import WorkerProcess
from vla_core.status import BadSetup, Ended, Fault, Refused

HOSTED = """
import os, time
from vla_core.status import Refused

class Hosted:
    def __init__(self, factor):
        self.factor = float(factor)

    def scale(self, values, delay=0):
        print("noise")
        time.sleep(delay)
        return values * self.factor

    def refuse(self):
        raise Refused("no")

    def die(self):
        os._exit(3)
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    (tmp_path / "hosted.py").write_text(HOSTED)
    monkeypatch.syspath_prepend(tmp_path)
    return lambda factor=2: closing(WorkerProcess(sys.executable, "hosted:Hosted", {"factor": factor}))


def call(worker, method, timeout=60, canceled=None, **arguments):
    return worker.call(method, arguments, timeout, canceled or Cancellation())


def test_a_worker_answers_after_a_refusal_a_crash_a_hang_and_a_cancellation(start):
    canceled = Cancellation()
    canceled.set()
    troubles = [
        (Refused, "no", {"method": "refuse"}),
        (Fault, "ended with status 3", {"method": "die"}),
        (Fault, "did not answer", {"method": "scale", "values": 1, "delay": 60, "timeout": 0.1}),
        (Ended, "Canceled", {"method": "scale", "values": 1, "delay": 0.3, "canceled": canceled}),
    ]
    with start() as worker:
        for kind, message, arguments in troubles:
            with pytest.raises(kind, match=message):
                call(worker, **arguments)
            assert call(worker, "scale", values=np.arange(3)).tolist() == [0, 2, 4]


def test_a_worker_that_cannot_be_built_is_a_bad_setup(start):
    with start("two") as worker, pytest.raises(BadSetup, match="could not convert"):
        call(worker, "refuse")
