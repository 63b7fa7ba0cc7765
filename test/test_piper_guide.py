"""The Piper's guide, and `doctor`, on the emulator."""

import re
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import yaml
from graphs import records
from PIL import Image

from vla_description import desk

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(not find_spec("piper_sdk"), reason="`vla setup test`")


def guide_commands():
    """The lines of the guide's numbered steps that run `vla`."""
    steps = (ROOT / "docs/piper.md").read_text().partition("## Steps")[2].partition("\n## ")[0]
    lines = re.findall(r"^ *\./vla (.*)", steps.replace("$ROBOT", "piper_emulated"), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def test_doctor_shows_cameras_as_they_come_and_notices_false_feedback_and_a_wrong_unit(vla, tmp_path):
    faults = ("yuyv_colour", "fisheye_lens", "half_size_depth", "fine_depth_units", "false_feedback")
    cameras = {
        "main": {
            "topic": "/main/image_raw",
            "depth_topic": "/main/depth",
            "depth_scale": 0.0001,
            "pose": [*desk.MAIN_CAMERA.pose.xyz, *desk.MAIN_CAMERA.pose.xyzw],
        },
        "side": {"topic": "/side/image_rect", "depth_topic": "/side/depth"},
    }
    (tmp_path / "cell.yaml").write_text(yaml.safe_dump({"cameras": cameras}))
    injected = [f"--inject={fault}" for fault in faults]
    said = vla("doctor", "piper", "--robot", "piper_emulated", "--cell", "cell.yaml", *injected, status=2)
    assert "'main' gives 640x480 yuv422_yuy2 with 320x240 16UC1 depth" in said
    assert re.search("ok +'main' sees the table", said)
    hand, unit, pose = re.findall("PROBLEM +(.*)", said)
    assert re.match(r"'main' sees the hand \d\d mm from", hand)
    assert unit.startswith("'side'") and "depth_scale" in unit and "no pose" in pose
    assert Image.open(tmp_path / "runs/doctor/main.png").size == (2 * 640, 480)


@pytest.mark.slow
def test_the_guide_runs_word_for_word(vla, tmp_path):
    shutil.copy(ROOT / "config/cells/example.yaml", tmp_path / "cell.yaml")
    first_check, *others = guide_commands()
    assert all("has no pose" in problem for problem in re.findall("PROBLEM.*", vla(*first_check, status=2)))
    said = {words[0]: vla(*words, typed="y\n") for words in others}
    calibrated = yaml.safe_load((tmp_path / "calibrated.yaml").read_text())["cameras"]["main"]["pose"]
    np.testing.assert_allclose(calibrated[:3], desk.MAIN_CAMERA.pose.xyz, atol=0.015)
    assert "sees the hand" in said["doctor"] and "unsure" not in said["doctor"]
    assert "Run this plan?" in said["mission"] and "motors off" in said["move"]
    run = re.search("Report: (.*)/report.html", said["mission"])[1]
    assert records(tmp_path / run)[0]["outcome"] == "success"
