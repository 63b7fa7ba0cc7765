"""Numbers in a cell's file are numbers, in the right unit."""

import random

import numpy as np
import pytest

from piper_driver.cell import CellConfig
from vla_core.language.spatial_relations import is_container
from vla_core.status import Refused
from vla_perception.fixed_places import place_objects


def read(tmp_path, text):
    (tmp_path / "cell.yaml").write_text(text)
    return CellConfig.read(str(tmp_path / "cell.yaml"))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("limits: {workspace: [[0, -350, 10], [500, 350, 450]]}", r"workspace\.0\.1: .*The unit is metres"),
        ("limits: {workspace: [[0, -0.3, 0], [0.5, 0.3, 45]]}", "The unit is metres"),
        ("limits: {workspace: [[1, 1, 0], [1.5, 1.5, 0.4]]}", "beyond the arm's reach"),
        ("limits: {workspace: [[0, -0.3, -0.5], [0.5, 0.3, -0.1]]}", "under the table"),
        ("limits: {workspace: [[0, 0, 0], [0.005, 0.003, 0.004]]}", "at least 0.02 m"),
        ("limits: {workspace: [[0, -0.3, no], [0.5, 0.3, 0.4]]}", "not a yes or a no"),
        ("limits: {tool_speed: on}", "tool_speed: .*not a yes or a no"),
        ("limits: {joint_speed: 45}", "The unit is rad/s"),
        ("limits: {joint_jerk: 1:20}", "joint_jerk: .*valid number"),
        ("limits: {tool_speed: 1,5}", "decimal point"),
        ("cameras: {main: {device: 0, pose: [600, 0, 450, 0, 0, 0, 1]}}", "5 m from the base"),
        ("cameras: {main: {device: 0, on_hand: yes, pose: [-3, 0, 2, 0, 0, 0, 1]}}", "0.5 m from the tool"),
        ("cameras: {main: {device: 0}, wrist: {device: 0}}", "same source"),
        ("cameras: {main: {device: ''}}", "main.device"),
        ("cameras: {main: {device: 1.10}}", "in quotes"),
    ],
)
def test_a_slip_is_refused_with_its_cause(tmp_path, text, problem):
    with pytest.raises(Refused, match=problem):
        read(tmp_path, text)


def test_leading_zeros_are_not_octal(tmp_path):
    rng = random.Random(0)
    for _ in range(50):
        rate = rng.randint(5, 120)
        serial = f"{rng.getrandbits(33):012o}"
        camera = read(tmp_path, f"cameras: {{main: {{realsense: {serial}, rate: {rate:04d}}}}}").cameras["main"]
        assert (camera.realsense, camera.rate) == (serial, rate)


def test_a_workspace_is_read_in_metres_and_refused_in_smaller_units(tmp_path):
    rng = random.Random(0)
    for _ in range(30):
        low = [round(rng.uniform(-0.6, 0.1), 3) for _ in "xyz"]
        high = [round(rng.uniform(0.2, 1.0), 3) for _ in "xyz"]
        assert read(tmp_path, f"limits: {{workspace: {[low, high]}}}").limits.workspace == (tuple(low), tuple(high))
        factor = rng.choice([1 / 0.0254, 100, 1000])
        scaled = [[factor * value for value in corner] for corner in (low, high)]
        with pytest.raises(Refused, match="metres"):
            read(tmp_path, f"limits: {{workspace: {scaled}}}")


@pytest.mark.parametrize(
    ("place", "problem"),
    [
        ("{label: bin, position: [300, 200], size: [0.1, 0.1, 0.1]}", "position.0: .*The unit is metres"),
        ("{label: bin, position: [0.3, 0.2], size: [12, 12, 10]}", "size.0: .*The unit is metres"),
        ("{label: bin, position: [0.3], size: [0.1, 0.1, 0.1]}", r"position is \[x, y\]"),
        ("{label: bin, position: [0.3, 0.2], size: [0.1, 0.1]}", r"size is \[length, width, height\]"),
        ("{label: bin, position: [0.3, 0.2], size: [0.1, 0.2, 0.1], shape: round}", "diameter"),
        ("{label: bin, position: [0.3, 0.2], size: [0.1, 0.1, 0.002], container: yes}", "a container is at least"),
        ("{label: bin, position: [0.3, 0.2], size: [0.1, 0.1, 0.1], contianer: yes}", "Did you mean"),
        ("{label: <b>, position: [0.3, 0.2], size: [0.1, 0.1, 0.1]}", "not a label"),
        ("{position: [0.3, 0.2], size: [0.1, 0.1, 0.1]}", "label: This key is needed"),
    ],
)
def test_a_slip_in_a_place_is_refused_with_its_cause(tmp_path, place, problem):
    with pytest.raises(Refused, match=problem):
        read(tmp_path, f"places: [{place}]")


def test_places_become_fixed_objects_that_stand_on_the_table(tmp_path):
    cell = read(
        tmp_path,
        """
        limits: {table: -0.01}
        places:
          - {label: Parts bin, position: [0.3, 0.2], size: [0.2, 0.1, 0.08], container: yes, heading_deg: 90}
          - {label: parts bin, position: [0.3, -0.2, 0.05], size: [0.1, 0.1, 0.1], container: yes, shape: Round}
          - {label: the scale, position: [0.4, 0], size: [0.1, 0.1, 0.02]}
        """,
    )
    turned, raised, scale = objects = place_objects(cell.places, cell.limits.table)
    assert [item.name for item in objects] == ["fixed_parts_bin_1", "fixed_parts_bin_2", "fixed_scale_1"]
    assert [(is_container(item), item.movable) for item in objects] == [(True, False), (True, False), (False, False)]
    np.testing.assert_allclose([turned.bounds.low, turned.bounds.high], [[0.25, 0.1, -0.01], [0.35, 0.3, 0.07]])
    np.testing.assert_allclose([raised.bounds.low, raised.bounds.high], [[0.25, -0.25, 0.05], [0.35, -0.15, 0.15]])
    assert scale.label == "scale" and scale.bounds.high[2] == pytest.approx(0.01)


def test_the_folder_of_photos_is_found_beside_the_file(tmp_path):
    assert read(tmp_path, "objects: photos").objects == str(tmp_path.resolve() / "photos")
