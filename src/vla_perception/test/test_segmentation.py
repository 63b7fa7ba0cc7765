"""Table search, depth filters and mask selection, on ray-cast boxes, with a segmenter that is told its masks."""

import numpy as np
import pytest

from vla_core.geometry import Pose
from vla_core.robot import Frame
from vla_core.spec import CameraSpec
from vla_core.status import Refused
from vla_description.parts import look_at
from vla_perception.segmentation.depth_filters import unwarped, without_flying_pixels
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.segmenter import MaskProposal
from vla_perception.segmentation.table_search import search_table
from vla_perception.single_frame import segment_frame

CAMERA = CameraSpec("main", 400, 300, 40, 30)
POSE = look_at((0.55, 0.05, 0.5), (0, 0, 0.03))
WOOD, RED, BLUE, WHITE = (180, 140, 90), (220, 30, 30), (30, 60, 220), (250, 250, 250)
TABLE = ((0, 0, -0.02), (0.7, 0.7, 0.04), WOOD)
FLOOR = ((0, 0, -0.8), (9, 9, 0.1), (90, 90, 90))


def render(boxes, pose=POSE):
    """Colour, depth, and the index of the box at each pixel. A box is its centre, its size and its colour."""
    directions = CAMERA.rays @ pose.rotation.T
    depths = []
    for centre, size, _ in boxes:
        to_faces = np.stack(
            [(np.subtract(centre, pose.xyz) + side * np.array(size)) / directions for side in (-0.5, 0.5)]
        )
        entry = to_faces.min(axis=0).max(axis=-1)
        depths.append(np.where((entry > 0) & (entry < to_faces.max(axis=0).min(axis=-1)), entry, np.inf))
    owners = np.argmin(depths, axis=0)
    rgb = np.array([colour for *_, colour in boxes], np.uint8)[owners]
    return rgb, np.nan_to_num(np.min(depths, axis=0), posinf=0).astype(np.float32), owners


def view_of(rgb, depth, pose=POSE):
    return DepthView(CAMERA, pose, Frame(rgb, depth.astype(np.float32)))


def heights(view):
    return view.depth * (view.rays @ view.pose.rotation[2]) + view.pose.xyz[2]


class ColourSegmenter:
    """For a point, it proposes each listed set of colours that holds the point's own, with that set's score."""

    def __init__(self, scores):
        self._scores = scores

    def propose(self, rgb, points, mask_shape):
        assert rgb.shape[:2] == mask_shape
        pixels = (points * mask_shape[::-1]).astype(int)
        colours = {tuple(rgb[row, column].tolist()) for column, row in pixels}
        return [
            MaskProposal(np.any([(rgb == colour).all(axis=2) for colour in group], axis=0), score)
            for group, score in self._scores.items()
            if colours.intersection(group)
        ]


def instances(boxes, scores):
    """For each box, the id that most of its pixels get."""
    rgb, depth, owners = render([TABLE, *boxes])
    depth = depth + 0.001 * np.random.default_rng(0).standard_normal(depth.shape) * (depth > 0)
    _, ids = segment_frame(rgb, depth, CAMERA.intrinsics, ColourSegmenter(scores))
    assert np.count_nonzero(ids[owners == 0]) < 0.01 * np.count_nonzero(owners == 0)
    return [int(np.bincount(ids[owners == index]).argmax()) for index in range(1, len(boxes) + 1)]


@pytest.mark.parametrize("seed", range(4))
def test_the_table_is_found_from_an_unknown_pose_though_the_floor_fills_more_of_the_frame(seed):
    random = np.random.default_rng(seed)
    pose = look_at((*random.uniform(0.7, 0.9, 2), random.uniform(0.6, 0.9)), (0, 0, 0), (0.1, 0, 1))
    rgb, depth, owners = render([TABLE, FLOOR], pose)
    assert np.mean(owners == 1) > 0.45
    found = search_table(view_of(rgb, depth, Pose()))
    assert found.camera_pose.xyz[2] == pytest.approx(pose.xyz[2], abs=0.003)
    np.testing.assert_allclose(found.camera_pose.rotation[2], pose.rotation[2], atol=0.005)


def test_a_frame_with_no_table_is_refused():
    clutter = np.random.default_rng(0).uniform(0.5, 2, (CAMERA.height, CAMERA.width))
    with pytest.raises(Refused, match="no table"):
        search_table(view_of(np.zeros((*clutter.shape, 3), np.uint8), clutter))


def test_a_warped_table_is_made_flat_and_a_phone_on_it_keeps_its_height():
    rgb, depth, owners = render([((0, 0, -0.02), (4, 4, 0.04), WOOD), ((0, 0, 0.004), (0.07, 0.14, 0.008), BLUE)])
    rows, columns = np.indices(depth.shape)
    warped = view_of(rgb, 1 / (1 / depth + 0.015 * np.sin(columns / 130) * np.cos(rows / 150)))
    assert np.abs(heights(warped)[owners == 0]).mean() > 0.002
    flat = heights(unwarped(warped, 0.0))
    assert np.abs(flat[owners == 0]).mean() < 0.0007
    assert np.median(flat[owners == 1]) == pytest.approx(0.008, abs=0.002)


def test_a_pixel_between_the_two_sides_of_an_edge_is_dropped_and_the_sides_are_kept():
    depth = np.tile(np.r_[[0.5] * 200, 0.6, [0.7] * 199], (CAMERA.height, 1))
    kept = without_flying_pixels(view_of(np.zeros((*depth.shape, 3), np.uint8), depth)).depth > 0
    assert np.flatnonzero(~kept.all(axis=0)).tolist() == [200]


def test_two_boxes_that_touch_are_two_objects():
    boxes = [((0, -0.03, 0.03), (0.06,) * 3, RED), ((0.02, 0.03, 0.02), (0.06, 0.06, 0.04), BLUE)]
    one, other = instances(boxes, {(RED,): 0.95, (BLUE,): 0.95, (RED, BLUE): 0.5})
    assert one and other and one != other


def test_a_box_that_stands_on_another_is_an_object_of_its_own():
    boxes = [((0, 0, 0.03), (0.1, 0.1, 0.06), RED), ((0, 0, 0.095), (0.07,) * 3, BLUE)]
    lower, upper = instances(boxes, {(RED,): 0.9, (BLUE,): 0.95, (RED, BLUE): 0.7})
    assert lower and upper and lower != upper


def test_a_label_that_scores_higher_than_its_box_is_a_part_of_it():
    boxes = [((0, 0, 0.06), (0.06, 0.1, 0.12), RED), ((0.03, 0, 0.06), (0.001, 0.05, 0.03), WHITE)]
    box, label = instances(boxes, {(WHITE,): 0.97, (RED, WHITE): 0.55})
    assert box == label > 0


def test_a_pen_and_its_cap_are_one_object():
    boxes = [((0, -0.02, 0.006), (0.012, 0.1, 0.012), BLUE), ((0, 0.05, 0.006), (0.012, 0.04, 0.012), WHITE)]
    pen, cap = instances(boxes, {(BLUE,): 0.95, (WHITE,): 0.95})
    assert pen == cap > 0


def test_a_pen_behind_a_box_is_found_though_the_boxes_mask_takes_it_in():
    boxes = [((0.05, 0, 0.05), (0.05, 0.05, 0.1), RED), ((-0.04, 0.05, 0.002), (0.012, 0.12, 0.004), BLUE)]
    box, pen = instances(boxes, {(RED, BLUE): 0.85, (RED,): 0.75, (BLUE,): 0.9})
    assert box and pen and box != pen


def test_a_thin_thing_is_found_by_its_colour_and_a_print_on_the_table_is_not():
    boxes = [
        ((-0.15, 0, 0.04), (0.05, 0.05, 0.08), RED),
        ((-0.1, -0.09, 0.002), (0.06, 0.06, 0.004), BLUE),
        ((-0.1, 0.09, 0), (0.06, 0.06, 0.0002), WHITE),
    ]
    _, card, printed = instances(boxes, {(RED,): 0.95, (BLUE,): 0.95, (WHITE,): 0.95})
    assert card and not printed
