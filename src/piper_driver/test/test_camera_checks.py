"""The checks of the table and the hand, on the desk's noisy depth images."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from piper_driver.cameras.checks import check_depth, check_hand, check_stream, check_table
from piper_driver.cameras.config import CellCamera
from piper_driver.cameras.hand_check import measure_hand
from piper_driver.cameras.stream_info import StreamInfo
from piper_driver.cell import CellLimits
from vla_core import plugins
from vla_core.robot import Frame
from vla_core.suite import EpisodeSetup
from vla_description import piper
from vla_description.parts import at
from vla_perception.segmentation.depth_views import DepthView

HOME = np.array(piper.HOME)
OPEN_M = piper.GRIPPER.max_width


@pytest.fixture(scope="module")
def views():
    with closing(plugins.load("robot", "desk")(noisy_depth=True)) as desk:
        desk.reset(EpisodeSetup("desk_cleanup", seed=11))
        cameras = desk.spec.cameras
        return {
            each.name: DepthView(each, desk.camera_pose(each.name), desk.frame(each.name, True)) for each in cameras
        }


def with_depth(view, depth):
    return replace(view, image=Frame(view.image.rgb, depth))


@pytest.mark.parametrize("name", ["main", "wrist"])
def test_the_tables_height_its_tilt_and_the_depths_unit_are_told_apart(views, name):
    def finding(view=views[name], table=0.0):
        return check_table(view, name == "wrist", CellLimits(table=table))

    view = views[name]
    assert finding()[0] is True
    for (passed, sentence), words in (
        (finding(table=-0.015), "the cell has -15"),
        (finding(replace(view, pose=view.pose @ at((0, 0, 0), (np.radians(4), 0, 0)))), "tilted"),
        (finding(with_depth(view, 10 * view.depth)), "10 times its distance"),
        (finding(with_depth(view, 0 * view.depth)), "shows none"),
    ):
        assert passed is False and words in sentence


def test_a_camera_that_looks_away_is_not_taken_to_have_checked_anything(views):
    away = replace(views["main"], pose=views["main"].pose @ at((0, 0, 0), (np.pi / 2, 0, 0)))
    assert check_table(away, False, CellLimits())[0] is None
    assert check_hand(away, HOME, OPEN_M)[0] is None


def test_depth_in_another_unit_is_noticed_before_the_pose_is_known(views):
    depth = views["main"].depth
    assert [check_depth("main", factor * depth, False)[0] for factor in (1, 10, 0.1, 0)] == [True, False, False, False]


@pytest.mark.parametrize("seed", range(3))
def test_the_hands_offset_is_measured_in_any_direction(views, seed):
    shift = np.random.default_rng(seed).normal(size=3)
    view = replace(views["main"], pose=views["main"].pose.moved(0.03 * shift / np.linalg.norm(shift)))
    assert measure_hand(view, HOME, OPEN_M).offset_m == pytest.approx(0.03, abs=0.007)


def test_the_hand_is_found_where_the_feedback_is_true_and_only_there(views):
    view = views["main"]
    assert check_hand(view, HOME, OPEN_M)[0] is True
    for error_deg in ((8, 0, 0, 0, 0, 0), (0, 0, 0, 0, -85, 0)):
        assert check_hand(view, HOME + np.radians(error_deg), OPEN_M)[0] is False
    assert check_hand(with_depth(view, np.full_like(view.depth, 0.3)), HOME, OPEN_M)[0] is None  # hidden


def test_gaps_a_narrow_lens_and_another_clock_are_reported():
    stream = StreamInfo("640x480 rgb8", 30.0, covered_share=0.5, rate_hz=4.0, longest_gap_s=1.0, stamp_age_s=40.0)
    findings = list(check_stream("main", CellCamera(topic="/image"), stream))
    assert [passed for passed, _ in findings] == [True, False, False, None]
