"""What `vla` stores and prints holds no secret and no control character, and a bad start names its cause."""

import json
import os
import signal
import sys
import time
from base64 import b64encode
from pathlib import Path

import pytest
from rosbags.rosbag2 import Reader

from vla_core.models.stand_in import RawResponse, serving

SCRIPT = Path(__file__).resolve().parents[1] / "vla"
PATH_KEY, QUERY_KEY, PASSWORD, API_KEY = "pK93xTq71mZr", "qK55vBn20sLe", "pW18dHy64cUa", "sk-aK07gJw39fMiOx4"
SECRETS = (PATH_KEY, QUERY_KEY, PASSWORD, API_KEY, b64encode(f"ada:{PASSWORD}".encode()).decode())


def stored(run):
    """Every file, and every message of the bags, which are compressed."""
    contents = [file.read_bytes() for file in run.rglob("*") if file.is_file()]
    for metadata in run.rglob("metadata.yaml"):
        with Reader(metadata.parent) as bag:
            contents += [bytes(data) for _, _, data in bag.messages()]
    return b"\n".join(contents).decode(errors="replace")


def test_no_secret_that_an_endpoint_repeats_is_stored_or_printed(vla):
    def echo(body):
        repeated = f"{body['headers']['Authorization']} {' '.join(SECRETS)}"
        if body["model"] != "planner":
            return RawResponse(400, json.dumps({"error": {"message": f"No route for {repeated}"}}))
        step = {"instruction": "Put the can in the bin.", "completion_mode": "single", "rationale": repeated}
        return {"steps": [step], "cannot_do": []}

    with serving(echo) as url:
        address = url.replace("//", f"//ada:{PASSWORD}@").replace("/v1", f"/{PATH_KEY}/v1?key={QUERY_KEY}")
        words = ("mission", f"bin the can {API_KEY}", "--model=planner", "--out=run")
        said = vla(*words, "--verifier-model=verifier", status=1, OPENAI_BASE_URL=address, OPENAI_API_KEY=API_KEY)
    everything = said + stored(vla.folder / "run")
    assert [secret for secret in SECRETS if secret.casefold() in everything.casefold()] == []
    assert "No route for ***" in said


def test_an_escape_character_in_a_file_does_not_reach_the_terminal(vla):
    (vla.folder / "mine").mkdir()
    (vla.folder / "mine/tasks.yaml").write_text('tasks:\n  - Wave hello.\n  - "Juggle the \\e[2J pens."\n')
    said = vla("mission", "fly to the moon", "--mission=mine", "--out=run", status=2)
    assert "\x1b" not in said
    assert "Juggle the \\x1b[2J pens." in said


@pytest.mark.parametrize("program", ["-IS", "vla_bringup.cli"])
@pytest.mark.parametrize("delay_s", [0.01, 0.1])
def test_ctrl_c_during_the_start_ends_with_130_and_no_traceback(vla, program, delay_s):
    process = vla.start("mission", "wave hello", "--out=run", command=(SCRIPT,))
    while not {program, "vla_bringup.cli"} & set(process.cmdline()):
        assert process.poll() is None
    time.sleep(delay_s)
    os.killpg(process.pid, signal.SIGINT)
    _, errors = process.communicate(timeout=120)
    assert "Traceback" not in errors
    assert process.returncode == 130


def test_a_memory_limit_that_is_too_low_is_named(vla):
    limited = ("sh", "-c", 'ulimit -v 900000; exec "$@"', "sh", sys.executable, "-m", "vla_bringup.cli")
    said = vla("mission", "wave hello", "--out=run", command=limited, status=2)
    assert "878 MiB of memory" in said


@pytest.mark.parametrize("out", ["file/run", "/proc/run"])
def test_an_out_that_cannot_be_a_folder_is_named_with_the_next_step(vla, out):
    (vla.folder / "file").touch()
    said = vla("mission", "wave hello", "--out", out, status=2)
    assert "Errno" not in said
    assert out in said
    assert "Choose another" in said


def test_an_egl_device_that_is_not_there_is_a_set_up_error(vla):
    said = vla("mission", "wave hello", "--out=run", status=2, MUJOCO_GL="egl", MUJOCO_EGL_DEVICE_ID="97")
    assert "MUJOCO_EGL_DEVICE_ID=97" in said
    assert "Traceback" not in said


def test_libero_loads_with_an_egl_device_that_is_not_among_cuda_s(vla):
    program = """
from sim_bridges.libero.robot import LiberoRobot
from vla_core.suite import load_suite
LiberoRobot().reset(load_suite("libero_goal").setup(0, 0, 7))
"""
    vla(command=(sys.executable, "-c", program), CUDA_VISIBLE_DEVICES="2", MUJOCO_EGL_DEVICE_ID="0")
