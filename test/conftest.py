import os
import subprocess
import sys

import psutil
import pytest

os.environ["VLA_READER_MODEL"] = "none"  # no test loads a real model to read a goal, unless it names one


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and "VLA_SLOW_TESTS" not in os.environ:
        pytest.skip("slow: `vla test --all`")
    if "libero" in item.name and "VLA_LIBERO_ASSETS" not in os.environ:
        pytest.skip("LIBERO is not set up: `vla setup test`")


class Vla:
    """The command line, as a user's shell would run it."""

    def __init__(self, folder):
        self.folder, self.started = folder, []

    def start(self, *words, command=(sys.executable, "-m", "vla_bringup.cli"), **environment):
        process = psutil.Popen(
            [*command, *map(str, words)],
            cwd=self.folder,
            env=os.environ | environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.started.append(process)
        return process

    def __call__(self, *words, status=0, typed="", **options):
        process = self.start(*words, **options)
        out, err = process.communicate(typed, timeout=600)
        assert process.returncode == status, out + err
        return out + err

    def stop(self):
        for process in self.started:
            if process.poll() is None:
                for each in (*process.children(recursive=True), process):
                    each.terminate()
                process.communicate(timeout=60)


@pytest.fixture
def vla(tmp_path):
    vla = Vla(tmp_path)
    yield vla
    vla.stop()
