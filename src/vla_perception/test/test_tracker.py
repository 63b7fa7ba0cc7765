"""The tracker, on ray-cast depth images."""

from dataclasses import replace

import numpy as np
import pytest
from tabletop import (
    BLUE,
    CUBE_M,
    GREEN,
    GREY,
    OPEN_M,
    PARKED,
    RED,
    TABLE,
    TOLERANCE_M,
    Box,
    Tabletop,
    cube,
    open_bin,
    ray_cast,
)

from vla_core.geometry import Pose
from vla_core.robot import RobotState
from vla_core.scene import SceneObject, Shape
from vla_core.shapes.signed_distance import Solids
from vla_description import piper
from vla_perception.pipeline import UNKNOWN_LABEL
from vla_perception.segmentation.self_filter import robot_body


def item_at(scene, centre):
    (item,) = (item for item in scene.objects[1:] if np.linalg.norm(item.bounds.centre - centre) < 0.01)
    return item


def name_at(scene, x, y):
    (name,) = (item.name for item in scene.objects[1:] if np.linalg.norm(item.bounds.centre[:2] - (x, y)) < 0.01)
    return name


def assert_at(item, centre):
    np.testing.assert_allclose(item.bounds.centre, centre, atol=TOLERANCE_M)


@pytest.fixture
def tabletop():
    return Tabletop(red=cube(0.0, -0.1, RED), blue=cube(0.0, 0.1, BLUE))


def test_objects_are_found_at_their_places_and_sizes(tabletop):
    table, *cubes = tabletop.observe().objects
    assert table.bounds.high[2] == pytest.approx(0, abs=0.001)
    for item, y in zip(sorted(cubes, key=lambda item: item.bounds.centre[1]), (-0.1, 0.1), strict=True):
        assert_at(item, (0, y, 0.02))
        np.testing.assert_allclose(item.bounds.size, CUBE_M, atol=2 * TOLERANCE_M)
        assert item.movable and item.label == "widget"


def test_still_objects_keep_their_names_and_exactly_their_shapes_in_spite_of_noise(tabletop):
    first = tabletop.observe()
    assert tabletop.observe() == first
    assert tabletop.observe() == first


def test_the_hand_is_not_taken_for_an_object(tabletop):
    first = tabletop.observe()
    tabletop.move_hand((0.05, 0.0, 0.1))
    assert tabletop.observe() == first


def test_a_moved_object_keeps_its_name_and_the_other_is_untouched(tabletop):
    before = tabletop.observe()
    red, blue = name_at(before, 0, -0.1), name_at(before, 0, 0.1)
    tabletop.objects["red"] = cube(0.12, 0.0, RED)
    after = tabletop.observe()
    assert after.names == before.names
    assert_at(after[red], (0.12, 0, 0.02))
    assert after[blue] == before[blue]


def test_two_objects_that_move_at_once_are_told_apart_by_colour_and_not_by_distance(tabletop):
    before = tabletop.observe()
    tabletop.objects = {"red": cube(0.1, 0.1, RED), "blue": cube(0.1, -0.1, BLUE)}
    after = tabletop.observe()
    assert_at(after[name_at(before, 0, -0.1)], (0.1, 0.1, 0.02))
    assert_at(after[name_at(before, 0, 0.1)], (0.1, -0.1, 0.02))


def test_an_object_of_another_colour_is_a_new_one(tabletop):
    before = tabletop.observe()
    tabletop.objects["red"] = cube(0.1, -0.1, GREEN)
    assert name_at(tabletop.observe(), 0.1, -0.1) not in before.names


def test_a_hidden_object_is_kept_even_into_a_new_mission(tabletop):
    before = tabletop.observe()
    red = name_at(before, 0, -0.1)
    tabletop.objects["screen"] = [Box((0.07, -0.09, 0.09), (0.02, 0.12, 0.18), GREEN)]
    _, nearest = ray_cast([TABLE, *tabletop.objects["red"], *tabletop.objects["screen"]])
    assert 1 not in nearest, "the screen must hide all of the cube"
    assert tabletop.observe(forget_missing=True)[red] == replace(before[red], evidence="occluded")
    del tabletop.objects["screen"]
    assert tabletop.observe(forget_missing=True) == before


def test_an_object_that_is_taken_away_is_remembered_until_the_next_mission(tabletop):
    before = tabletop.observe()
    red = name_at(before, 0, -0.1)
    del tabletop.objects["red"]
    assert tabletop.observe()[red] == replace(before[red], evidence="missing")
    assert tabletop.observe(forget_missing=True).names == before.names - {red}


def test_an_unnamed_obstacle_is_forgotten_as_soon_as_it_is_gone():
    tabletop = Tabletop(detector=None, red=cube(0, 0, RED))
    _, obstacle = tabletop.observe().objects
    assert obstacle.label == UNKNOWN_LABEL and not obstacle.movable
    del tabletop.objects["red"]
    assert tabletop.observe().names == {"table"}


def test_a_load_moves_with_the_hand_and_falls_to_the_table_when_let_go(tabletop):
    before = tabletop.observe()
    red = name_at(before, 0, -0.1)
    tabletop.pick_up("red", carry_to=(0.1, 0.0, 0.1))
    carried = tabletop.observe()
    assert carried.names == before.names
    assert_at(carried[red], (0.1, 0, 0.1))

    tabletop.move_fingers(OPEN_M)
    tabletop.objects["red"] = cube(0.1, 0.0, RED)
    tabletop.move_hand(PARKED)
    after = tabletop.observe()
    assert after.names == before.names
    assert_at(after[red], (0.1, 0, 0.02))
    assert after[red].evidence == "seen"


def test_closing_fingers_push_the_load_to_their_middle(tabletop):
    red = name_at(tabletop.observe(), 0, -0.1)
    tabletop.move_hand((0, -0.085, 0.02))
    tabletop.move_fingers(CUBE_M)
    tabletop.objects["red"] = cube(0, -0.085, RED)
    tabletop.move_hand((0, -0.085, 0.1), carrying="red")
    assert_at(tabletop.observe()[red], (0, -0.085, 0.1))


def test_fingers_that_close_fully_carry_nothing(tabletop):
    before = tabletop.observe()
    tabletop.move_hand((0, -0.1, 0.046))  # just over the cube
    tabletop.move_fingers(0.0)
    tabletop.move_hand(PARKED)
    assert tabletop.observe() == before


def test_a_load_that_is_let_go_over_a_bin_is_only_predicted_on_its_floor_until_it_shows():
    tabletop = Tabletop(red=cube(0.0, -0.12, RED), bin=open_bin(0.0, 0.08))
    before = tabletop.observe()
    tabletop.pick_up("red", carry_to=(0.04, 0.08, 0.25))
    tabletop.move_fingers(OPEN_M)
    tabletop.objects["red"] = cube(0.04, 0.08, RED, base=0.008)  # behind the wall that faces the camera
    tabletop.move_hand(PARKED)
    after = tabletop.observe()
    assert after.names == before.names
    red = name_at(before, 0, -0.12)
    assert_at(after[red], (0.04, 0.08, 0.028))
    assert after[red].evidence == "predicted"

    tabletop.objects["red"] = cube(-0.04, 0.08, RED, base=0.008)  # at the far wall, where its top shows
    found = tabletop.observe()[red]
    assert (found.evidence, found.shapes) == ("seen", before[red].shapes)
    np.testing.assert_allclose(found.bounds.centre, (-0.04, 0.08, 0.028), atol=2 * TOLERANCE_M)


@pytest.mark.parametrize(("final_width", "remembered"), [(OPEN_M, False), (0.0, True)], ids=["taken", "slipped"])
def test_a_load_that_vanishes_high_up_was_handed_over_only_if_the_fingers_opened(tabletop, final_width, remembered):
    red = name_at(tabletop.observe(), 0, -0.1)
    tabletop.pick_up("red", carry_to=(0.05, -0.05, 0.25))
    del tabletop.objects["red"]
    tabletop.move_fingers(final_width)
    tabletop.move_hand(PARKED)
    assert (red in tabletop.observe().names) == remembered


def test_masks_name_objects_and_tell_apart_two_that_touch():
    tabletop = Tabletop(masks=True, left=cube(0, -0.02, RED), right=cube(0, 0.02, RED))
    scene = tabletop.observe()
    assert_at(scene["left"], (0, -0.02, 0.02))
    assert_at(scene["right"], (0, 0.02, 0.02))
    tabletop.objects["left"] = cube(0.1, 0.1, RED)
    assert_at(tabletop.observe()["left"], (0.1, 0.1, 0.02))


def test_things_of_one_colour_that_touch_or_stack_are_separate_and_rest_on_their_supports():
    book = [Box((0, 0.08, 0.015), (0.1, 0.12, 0.03), RED)]
    scene = Tabletop(
        left=cube(0, -0.12, RED), right=cube(0, -0.08, RED), book=book, top=cube(0, 0.08, RED, 0.03)
    ).observe()
    assert len(scene.objects) == 5
    for centre in ((0, -0.12, 0.02), (0, -0.08, 0.02), (0, 0.08, 0.015)):
        assert item_at(scene, centre).bounds.low[2] == pytest.approx(0, abs=0.002)
    assert item_at(scene, (0, 0.08, 0.05)).bounds.low[2] == pytest.approx(0.03, abs=0.003)


def test_a_mask_that_overshoots_takes_in_neither_the_table_nor_the_edge_of_what_stands_before_it():
    tabletop = Tabletop(post=[Box((0.1, 0.03, 0.08), (0.03, 0.05, 0.16), BLUE)], red=cube(-0.03, 0, RED))
    tabletop.mask_overshoot_px = 1
    _, *objects = tabletop.observe().objects
    assert len(objects) == 2
    assert min(item.bounds.size.max() for item in objects) < CUBE_M + TOLERANCE_M


def test_a_thing_of_two_colours_is_one_object():
    scene = Tabletop(toy=[Box((0, 0, 0.01), (0.1, 0.1, 0.02), BLUE), *cube(0, 0, RED, base=0.02)]).observe()
    _, toy = scene.objects
    assert toy.bounds.high[2] == pytest.approx(0.06, abs=TOLERANCE_M)


def test_a_bins_floor_that_has_a_mask_of_its_own_is_no_object_but_a_thing_in_the_bin_is():
    *walls, floor = open_bin(0, 0, height=0.04)
    scene = Tabletop(walls=walls, floor=[floor], red=cube(-0.03, 0, RED, base=0.008)).observe()
    assert len(scene.objects) == 3
    assert item_at(scene, (-0.03, 0, 0.028)).bounds.low[2] == pytest.approx(0.008, abs=0.004)


def test_a_fixture_starts_no_track_and_supports_what_stands_on_it():
    shelf = SceneObject("shelf", "shelf", False, Pose((0, 0, 0.04)), (Shape("box", Pose(), (0.06, 0.08, 0.04)),))
    tabletop = Tabletop(places=[shelf], shelf=[Box((0, 0, 0.04), (0.12, 0.16, 0.08), BLUE)], red=cube(0, 0, RED, 0.08))
    _, _, red = tabletop.observe().objects
    assert red.bounds.low[2] == pytest.approx(0.08, abs=0.002)


def test_a_card_that_depth_does_not_show_is_tracked_by_its_colour():
    tabletop = Tabletop(card=[Box((0, -0.1, 0.0005), (0.06, 0.09, 0.001), BLUE)], red=cube(0, 0.12, RED))
    first = tabletop.observe()
    card = name_at(first, 0, -0.1)
    assert tabletop.observe() == first
    tabletop.objects["card"] = [Box((0.08, 0.0, 0.0005), (0.06, 0.09, 0.001), BLUE)]
    assert name_at(tabletop.observe(), 0.08, 0.0) == card
    del tabletop.objects["card"]
    assert tabletop.observe()[card].evidence == "missing"


def test_the_segmenter_runs_again_only_for_something_new(tabletop):
    tabletop.observe()
    tabletop.objects["red"] = cube(0.12, 0.0, RED)
    tabletop.objects["crumb"] = [Box((-0.1, 0, 0.004), (0.006, 0.006, 0.008), GREEN)]
    assert len(tabletop.observe().objects) == 3
    assert tabletop.segmenter_calls == 1

    tabletop.objects["green"] = cube(0.0, 0.14, GREEN)  # against the blue one
    assert_at(item_at(tabletop.observe(), (0, 0.14, 0.02)), (0, 0.14, 0.02))
    tabletop.observe()
    assert tabletop.segmenter_calls == 2


def test_a_part_of_the_robot_that_its_spec_leaves_out_starts_no_track(tabletop):
    first = tabletop.observe()
    tabletop.move_hand((0.0, 0.0, 0.1))
    tabletop.robot_parts = [Box((0.045, 0, 0.17), (0.05, 0.05, 0.03), BLUE)]  # a camera on the hand
    assert tabletop.observe().names == first.names


def test_the_base_of_a_folded_arm_is_the_robots_own():
    spec = piper.spec("piper", ())
    joints = np.array(piper.REST)
    state = RobotState(joints, np.zeros(6), Pose.from_matrix(spec.chain.forward(joints)), 0.0)
    assert Solids(robot_body(spec, state)).distance(np.array([0.04, 0.04, 0.01])) < 0


def test_an_object_is_fitted_again_when_its_hidden_half_shows():
    screen = [Box((0.07, 0.05, 0.09), (0.02, 0.1, 0.18), GREEN)]
    tabletop = Tabletop(bar=[Box((0, 0, 0.015), (0.03, 0.14, 0.03), RED)], screen=screen)
    half = min(tabletop.observe().objects[1:], key=lambda item: item.bounds.size[2])
    assert half.bounds.size[1] < 0.08
    del tabletop.objects["screen"]
    assert tabletop.observe()[half.name].bounds.size[1] == pytest.approx(0.14, abs=2 * TOLERANCE_M)


def test_a_load_that_bounces_away_and_tips_over_is_found_with_its_name_and_shapes():
    tabletop = Tabletop(carton=[Box((0, -0.1, 0.045), (CUBE_M, CUBE_M, 0.09), RED)], blue=cube(0, 0.12, BLUE))
    before = item_at(tabletop.observe(), (0, -0.1, 0.045))
    tabletop.pick_up("carton", carry_to=(-0.05, 0.0, 0.12))
    tabletop.move_fingers(OPEN_M)
    tabletop.objects["carton"] = [Box((0.12, -0.05, 0.02), (CUBE_M, 0.09, CUBE_M), RED)]
    tabletop.move_hand(PARKED)
    after = tabletop.observe()[before.name]
    assert (after.evidence, after.shapes) == ("seen", before.shapes)
    assert_at(after, (0.12, -0.05, 0.02))


def test_a_load_that_slides_in_the_fingers_is_followed():
    tabletop = Tabletop(bar=[Box((0, -0.1, 0.02), (0.12, CUBE_M, CUBE_M), RED)])
    bar = name_at(tabletop.observe(), 0, -0.1)
    tabletop.pick_up("bar", carry_to=(0.0, 0.0, 0.1))
    tabletop.objects["bar"] = [Box((0.035, 0, 0.1), (0.12, CUBE_M, CUBE_M), RED)]
    assert_at(tabletop.observe()[bar], (0.035, 0, 0.1))
    tabletop.move_hand((0.0, 0.05, 0.12), carrying="bar")
    assert_at(tabletop.observe()[bar], (0.035, 0.05, 0.12))


def test_an_object_that_stays_behind_is_found_there_although_the_fingers_have_stalled(tabletop):
    red = name_at(tabletop.observe(), 0, -0.1)
    tabletop.move_hand((0, -0.1, 0.02))
    tabletop.move_fingers(CUBE_M)
    tabletop.move_hand((0.0, 0.0, 0.15))
    assert_at(tabletop.observe()[red], (0, -0.1, 0.02))
    tabletop.move_hand(PARKED)
    assert_at(tabletop.observe()[red], (0, -0.1, 0.02))


def test_a_card_that_depth_does_not_show_is_found_once_it_is_uncovered():
    screen = [Box((0.08, 0, 0.08), (0.04, 0.12, 0.16), RED)]
    tabletop = Tabletop(screen=screen, card=[Box((-0.02, 0, 0.001), (0.04, 0.05, 0.002), BLUE)])
    assert len(tabletop.observe().objects) == 2
    del tabletop.objects["screen"]
    assert name_at(tabletop.observe(forget_missing=True), -0.02, 0)
    tabletop.observe()
    assert tabletop.segmenter_calls == 2


@pytest.mark.parametrize(
    ("second_centre", "count"), [((0, 0.03, 0.006), 1), ((0.02, -0.03, 0.006), 2)], ids=["in line", "side by side"]
)
def test_two_short_bars_that_meet_in_line_are_one_object(second_centre, count):
    size = (0.012, 0.06, 0.012)
    tabletop = Tabletop(barrel=[Box((0, -0.03, 0.006), size, BLUE)], cap=[Box(second_centre, size, RED)])
    assert len(tabletop.observe().objects[1:]) == count


def test_a_cup_whose_inside_has_a_mask_of_its_own_is_one_object():
    *walls, floor = open_bin(0, 0, height=0.12)
    lining = [Box((0.94 * wall.centre[0], 0.94 * wall.centre[1], 0.06), wall.size, GREY) for wall in walls]
    lining = [replace(wall, size=tuple(min(side, 0.13) for side in wall.size)) for wall in lining]
    (cup,) = Tabletop(outside=[*walls, floor], inside=lining).observe().objects[1:]
    assert_at(cup, (0, 0, 0.06))


def test_a_flat_thing_keeps_its_own_colour_over_later_looks(monkeypatch):
    monkeypatch.setattr("tabletop.TABLE", replace(TABLE, colour=(180, 140, 90)))
    tabletop = Tabletop(detector=None, pen=[Box((0, 0, 0.003), (0.008, 0.12, 0.006), GREEN)])
    assert [tabletop.observe().objects[1].colours for _ in range(3)] == [("green",)] * 3


@pytest.mark.parametrize("destination", ["bin", "out of sight"])
def test_a_load_that_is_not_found_does_not_become_a_far_thing_with_one_of_its_colours(destination):
    body = Box((0, -0.15, 0.015), (CUBE_M, CUBE_M, 0.03), RED)
    lid = Box((0, -0.15, 0.035), (CUBE_M, CUBE_M, 0.01), BLUE)
    tabletop = Tabletop(can=[body, lid], bin=open_bin(0.0, 0.12))
    can = name_at(tabletop.observe(), 0, -0.15)
    tabletop.pick_up("can", carry_to=(0.04, 0.12 if destination == "bin" else 0.0, 0.15))
    tabletop.move_fingers(OPEN_M)
    del tabletop.objects["can"]
    tabletop.objects["other"] = cube(-0.1, -0.2, BLUE if destination == "bin" else RED)
    tabletop.move_hand(PARKED)
    after = tabletop.observe()
    assert after[can].evidence != "seen"
    assert name_at(after, -0.1, -0.2) != can


def test_a_moved_object_is_never_placed_inside_the_table():
    tabletop = Tabletop(pen=[Box((0, 0, 0.006), (0.012, 0.12, 0.012), BLUE)])
    table, pen = tabletop.observe().objects
    for x in np.linspace(0.02, 0.1, 5):
        tabletop.objects["pen"] = [Box((x, 0, 0.004), (0.012, 0.12, 0.012), BLUE)]  # as if depth were 2 mm long
        assert tabletop.observe()[pen.name].bounds.low[2] > table.bounds.high[2] - 2e-4
