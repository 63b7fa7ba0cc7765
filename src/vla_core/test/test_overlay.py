"""Outlines land on the pixels that a pinhole camera gives."""

import numpy as np

from vla_core.geometry import Pose
from vla_core.overlay import DESTINATION_STYLE, OBJECT_STYLE, Outline, box_of, draw_outlines, silhouette
from vla_core.scene import SceneObject, Shape

INTRINSICS = np.array([[500.0, 0, 320], [0, 500, 240], [0, 0, 1]])
SHAPE = (480, 640)


def box_in_picture(centre, half_size):
    item = SceneObject("box", "box", True, Pose(centre), (Shape("box", Pose(), half_size),))
    return box_of(silhouette(item, INTRINSICS, Pose(), SHAPE))


def test_a_box_covers_the_pixels_of_its_nearest_face():
    assert box_in_picture((0, 0, 1.1), (0.2, 0.1, 0.1)) == (220, 190, 421, 291)


def test_only_what_is_in_front_of_the_camera_is_drawn():
    assert box_in_picture((0, 0, -1), (0.1, 0.1, 0.1)) is None
    floor_that_passes_under_the_camera = box_in_picture((0, 0.21, 0), (1, 0.01, 1))
    assert floor_that_passes_under_the_camera == (0, 340, 640, 480)


def test_objects_stay_visible_and_captions_do_not_hide_each_other():
    grey = np.full((*SHAPE, 3), 80, np.uint8)
    mask = np.zeros(SHAPE, bool)
    mask[200:260, 300:340] = True
    first = Outline(mask, "the first caption", OBJECT_STYLE)
    alone = draw_outlines(grey, [first])
    both = draw_outlines(grey, [first, Outline(mask, "the second caption", DESTINATION_STYLE)])
    assert (both[201:259, 301:339] == 80).all() and (grey == 80).all()
    assert tuple(both[230, 298]) == OBJECT_STYLE.colour
    assert (both[:195] == alone[:195]).all() and (both == DESTINATION_STYLE.colour).all(axis=-1).sum() > 1000
