from dataclasses import replace

import numpy as np
import pytest

from vla_core.colours import colours_of
from vla_core.geometry import Pose
from vla_core.phrases import PhraseResolver, matching
from vla_core.scene import Scene, SceneObject, Shape
from vla_core.status import Refused

PAINTS = {
    "red": (210, 30, 30),
    "orange": (250, 130, 20),
    "yellow": (240, 210, 40),
    "green": (30, 150, 60),
    "blue": (30, 70, 200),
    "purple": (120, 50, 180),
    "pink": (250, 150, 200),
    "brown": (110, 75, 45),
    "black": (25, 25, 28),
    "grey": (100, 100, 100),
    "silver": (160, 160, 165),
    "white": (245, 245, 240),
}


def shaded(paint, count=200):
    return np.linspace(0.6, 1, count)[:, None] * paint


@pytest.mark.parametrize("cast", [(1, 1, 1), (1, 0.95, 0.85), (0.85, 0.95, 1)], ids=["neutral", "lamp", "daylight"])
@pytest.mark.parametrize("name", PAINTS)
def test_a_paint_keeps_its_name_in_shade_and_under_a_colour_cast(name, cast):
    assert colours_of(shaded(PAINTS[name]) * cast)[0] == name


def test_colours_come_by_their_share_and_a_small_patch_is_left_out():
    patches = [shaded(PAINTS["yellow"], 70), shaded(PAINTS["white"], 120), shaded(PAINTS["red"], 10)]
    assert colours_of(np.vstack(patches)) == ("white", "yellow")
    assert colours_of(np.empty((0, 3))) == ()


def test_teal_is_both_green_and_blue_and_a_speckled_white_is_grey():
    assert set(colours_of(shaded((20, 160, 160)))) == {"green", "blue"}
    speckles = np.random.default_rng(0).uniform(120, 240, (200, 1)).repeat(3, axis=1)
    assert colours_of(speckles)[0] == "grey"


def scene(**colours):
    """Objects 30 cm apart from left to right, labelled by their names."""
    shapes = (Shape("box", Pose(), (0.03, 0.03, 0.03)),)
    items = (
        SceneObject(name, name.rstrip("_123"), True, Pose((0, 0.3 * n, 0)), shapes) for n, name in enumerate(colours)
    )
    return Scene(tuple(replace(item, colours=tuple(colours[item.name].split())) for item in items))


SCENE = scene(
    pen_1="blue",
    pen_2="green",
    mug_1="silver",
    mug_2="silver yellow",
    mug_3="red silver",
    bowl_1="black",
    cube="white",
    bowl_2="grey silver",
    plate="white red",
    juice="orange",
)


@pytest.mark.parametrize(
    ("phrase", "names"),
    [
        ("the green pen", ["pen_2"]),
        ("the pens", ["pen_1", "pen_2"]),
        ("the red pen", []),
        ("the white mug", ["mug_1"]),
        ("the yellow and white mug", ["mug_2"]),
        ("the yellow mug", ["mug_2"]),
        ("the red cup", ["mug_3"]),
        ("the black mug", []),
        ("the black cube", []),
        ("the white bowl", []),
        ("the black bowl", ["bowl_1"]),
        ("the gray bowl", ["bowl_2"]),
        ("the right black bowl", ["bowl_2"]),
        ("the black bowl nearest to the plate", ["bowl_2"]),
        ("both black bowls", ["bowl_1", "bowl_2"]),
        ("the green thing", ["pen_2"]),
        ("the orange juice", []),
    ],
)
def test_a_colour_picks_out_its_object_and_a_wrong_hue_never_does(phrase, names):
    assert [item.name for item in matching(SCENE, phrase)] == names


def test_a_refusal_says_which_colours_there_are():
    with pytest.raises(Refused, match="Of that kind it holds: blue pen, green pen"):
        PhraseResolver(SCENE).one("the red pen")


def test_no_phrase_means_an_object_that_has_no_name():
    unnamed = Scene((replace(SCENE["cube"], label="unknown object", movable=False),))
    assert not matching(unnamed, "the object") and not matching(unnamed, "the unknown object")
