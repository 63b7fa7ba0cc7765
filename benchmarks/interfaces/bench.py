"""What the cases share: a folder, the command, and a running graph."""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import numpy as np
from PIL import Image

from vla_ros.runtime.network import private_domain
from vla_ros.runtime.private_graph import spinning_node

VLA = Path(__file__).resolve().parents[2] / "vla"
CASES = []


class Absent(Exception):
    pass


def case(feature, interface, size=1, unit=""):
    """A function from the bench and a size to seconds. Without a unit, there is no second size."""
    return lambda function: CASES.append((feature, interface, size, unit, function)) or function


def timed(work, times=1):
    began = time.perf_counter()
    for _ in range(times):
        work()
    return time.perf_counter() - began


def waves(count):
    return ", then ".join(["wave hello"] * count)


def require(variable, part):
    if not os.environ.get(variable):
        raise Absent(part)


@dataclass
class Bench:
    folder: Path
    given_checkpoint: Path | None

    @property
    def checkpoint(self):
        if not self.given_checkpoint:
            raise Absent("--checkpoint")
        return self.given_checkpoint

    def new(self):
        return self.folder / uuid4().hex

    def vla(self, *words):
        """Its seconds."""
        began = time.perf_counter()
        done = subprocess.run([VLA, *map(str, words)], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return time.perf_counter() - began

    @contextmanager
    def started(self, *words, **environment):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True, "cwd": self.folder}
        with subprocess.Popen([VLA, *map(str, words)], env=os.environ | environment, **options) as process:
            try:
                yield process
            finally:
                process.send_signal(signal.SIGINT)
                process.communicate()

    @contextmanager
    def up(self, *words):
        """A node in the domain of a graph that is just starting."""
        with (
            private_domain() as domain,
            spinning_node("bench", domain, ["--ros-args"]) as node,
            self.started("up", *words, ROS_DOMAIN_ID=str(domain)),
        ):
            yield node

    def frames(self, count):
        (folder := self.new()).mkdir()
        coarse = np.random.default_rng(0).integers(256, size=(count, 12, 16, 3), dtype=np.uint8)
        for number, pixels in enumerate(coarse):
            Image.fromarray(pixels).resize((640, 480)).save(folder / f"{number}.jpg")
        return folder

    def questions(self, count):
        entries = [{"question": f"What is thing {number}?", "answer": "a chair"} for number in range(count)]
        (file := self.new().with_suffix(".json")).write_text(json.dumps(entries))
        return file
