"""Approval with a picture, corrected labels, and `vla perceive` live. The masks track needs no model."""

import json
from pathlib import Path

import numpy as np
import pytest
from graphs import events, records
from PIL import Image

from vla_core.overlay import DESTINATION_STYLE, OBJECT_STYLE

GOAL = "put the soda can in the bin"


def pictures_in(output):
    paths = [Path(line.removeprefix("Picture: ")) for line in output.splitlines() if line.startswith("Picture: ")]
    return [np.asarray(Image.open(path)) for path in paths]


def test_the_terminal_shows_a_picture_before_it_asks_and_the_bag_keeps_it(vla, tmp_path):
    output = vla("mission", GOAL, "--ask", "--out=run", typed="soda_can = pen\nn\n", status=1)
    assert output.index("Picture: ") < output.index("Run this plan?") < output.index("No labels come from cameras")
    (picture,) = pictures_in(output)
    assert all((picture == style.colour).all(axis=-1).any() for style in (OBJECT_STYLE, DESTINATION_STYLE))
    bag = tmp_path / "run" / records(tmp_path / "run")[0]["bag"]
    (asked,) = (event for event in events(bag) if event["type"] == "awaiting_approval")
    assert np.abs(np.asarray(Image.open(bag / asked["image_paths"][0]), int) - picture).mean() < 5


@pytest.mark.slow
def test_a_correction_in_the_terminal_withdraws_the_plan_and_a_slip_does_not(vla, tmp_path):
    typed = "cann = battery\ncan = <b>\ncan = battery\ny\n"
    output = vla("mission", GOAL, "--track=masks", "--ask", "--out=run", typed=typed, status=2)
    assert "There is no object 'cann'" in output and "is not a label" in output
    assert "Planning again: can is now labelled 'battery'." in output and "impossible" in output
    assert records(tmp_path / "run")[0]["steps"] == 0


@pytest.mark.slow
def test_perceive_boxes_what_the_cameras_see_and_says_what_is_not_here(vla, tmp_path):
    output = vla("perceive", "--robot=desk", "--track=masks", "--find", "The Can, pen,banana", "--out=seen")
    objects = json.loads((tmp_path / "seen/objects.json").read_text())
    assert {item["label"] for item in objects} == {"The Can", "pen", None}
    assert [line for line in output.splitlines() if "not here" in line] == ["banana: not here"]
    (can,) = (item for item in objects if item["label"] == "The Can")
    red, green, _ = np.median(np.asarray(Image.open(tmp_path / "seen/objects.png").crop(can["box"])), axis=(0, 1))
    assert red > 2 * green
