"""What a model is shown of the scene, and when two frames count as the same."""

from dataclasses import replace

import numpy as np

from vla_core.geometry import Pose
from vla_core.images import CameraPicture, is_unchanged
from vla_core.mission import View
from vla_core.scene import Scene, SceneObject, Shape
from vla_core.scene_prompt import marked_picture, object_list, view_parts

GREY = np.full((480, 640, 3), 80, np.uint8)
LOOKING_UP = CameraPicture(GREY, np.array([[500.0, 0, 320], [0, 500, 240], [0, 0, 1]]), Pose())
CUBE = (Shape("box", Pose(), (0.05, 0.05, 0.05)),)
CUP = SceneObject("cup_1", "cup", True, Pose((-0.3, 0, 1)), CUBE, colours=("green",))
THING = SceneObject("object_1", "unknown object", False, Pose((0.3, 0, 1)), CUBE, other_labels=("stapler", "phone"))
SCENE = Scene((CUP, THING))


def test_each_object_is_marked_where_the_camera_sees_it():
    drawn = (marked_picture(LOOKING_UP, SCENE) != GREY).any(axis=2)
    only_the_cup = (marked_picture(LOOKING_UP, SCENE, only=["cup_1"]) != GREY).any(axis=2)
    assert drawn[:, 120:220].any() and drawn[:, 420:520].any() and not drawn[:, 260:380].any()
    assert only_the_cup[:, :320].any() and not only_the_cup[:, 320:].any()
    assert not drawn[230:250, 160:180].any()  # the object itself


def test_the_list_gives_colours_positions_and_the_detector_s_doubts():
    doubtful = replace(CUP, confidence=0.4, evidence="occluded")
    notes, cup, thing = object_list(Scene((doubtful, THING)), perceived=True).splitlines()
    assert "guesses" in notes and "guesses" not in object_list(SCENE, perceived=False)
    assert all(fact in cup for fact in ("cup_1", "green", "[-0.300, 0.000, 1.000]", "40%", "hidden"))
    assert "stapler, phone" in thing


def test_the_marked_picture_takes_the_place_of_its_camera_s_frame():
    frames = {"main": GREY, "wrist": GREY}
    objects, main, marked, wrist, _ = view_parts(View(frames, scene=SCENE, picture=LOOKING_UP))
    assert "cup_1" in objects and "ids" in main and "wrist" in wrist
    _, bare, _, _ = view_parts(View(frames))
    assert bare != marked


def test_noise_and_a_pixel_of_shake_are_no_change_but_a_thin_object_that_moved_is():
    random = np.random.default_rng(0)

    def frame(column):
        pixels = np.full((120, 160, 3), 120.0)
        pixels[40:70, column : column + 3] = (40, 60, 160)
        return (pixels + random.normal(0, 4, pixels.shape)).clip(0, 255).astype(np.uint8)

    assert is_unchanged(frame(50), frame(50)) and is_unchanged(frame(50), frame(51))
    assert not is_unchanged(frame(50), frame(55))
    assert not is_unchanged(frame(50), frame(160)) and not is_unchanged(frame(160), frame(50))  # gone, and new
