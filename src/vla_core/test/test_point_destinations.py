import pytest

from vla_core.geometry import Pose
from vla_core.language.point_destinations import destination_at, offset_point
from vla_core.language.spatial_relations import Destination, is_at
from vla_core.scene import Scene, SceneObject, Shape
from vla_core.status import Refused


def block(name, xy, side, height, bottom=0.0, movable=True):
    shape = Shape("box", Pose(), (side / 2, side / 2, height / 2))
    return SceneObject(name, name, movable, Pose((*xy, bottom + height / 2)), (shape,))


TABLE = block("table", (0, 0), 1.0, 0.04, bottom=-0.04, movable=False)
STAND = block("stand", (0.3, 0.3), 0.2, 0.1, movable=False)
CUBE = block("cube", (0, 0), 0.04, 0.04)
SCENE = Scene((TABLE, STAND, CUBE, block("die", (-0.2, 0), 0.02, 0.02)))


def test_right_is_plus_y_and_front_is_plus_x():
    assert offset_point(CUBE, right=0.1) == (0, 0.1, 0)
    assert offset_point(CUBE, right=-0.1, front=0.05) == (0.05, -0.1, 0)


@pytest.mark.parametrize(
    ("point", "support", "height"),
    [((0.1, 0.1), "table", 0), ((0.1, 0.1, 0.3), "table", 0), ((0.3, 0.3), "stand", 0.1)],
)
def test_a_point_drops_onto_the_surface_under_it(point, support, height):
    assert destination_at(point, SCENE, ["cube"]) == Destination("at", support, point=(*point[:2], height))


@pytest.mark.parametrize(
    ("point", "why"),
    [((10, 0), "nothing under"), ((0.3, 0.3, 0), "stand .* in the way"), ((-0.2, 0), "die .* in the way")],
)
def test_a_point_off_the_table_or_taken_by_an_object_is_refused(point, why):
    with pytest.raises(Refused, match=why):
        destination_at(point, SCENE, ["cube"])


def test_a_point_with_too_little_room_gives_way_a_little_and_then_stays():
    touching_the_stand = (0.185, 0.3)  # its side is at x = 0.2, and the cube is 4 cm wide
    destination = destination_at(touching_the_stand, SCENE, ["cube"])
    assert 0.165 < destination.point[0] <= 0.175 and destination.point[1] == 0.3
    assert destination_at(destination.point, SCENE, ["cube"]).point == pytest.approx(destination.point, abs=0.006)


def test_a_short_move_does_not_give_way_to_where_the_object_stands_already():
    beside_the_stand = block("cube", (0.17, 0.3), 0.04, 0.04)
    with pytest.raises(Refused, match="in the way"):
        destination_at((0.199, 0.3, 0), Scene((TABLE, STAND, beside_the_stand)), ["cube"])
    with pytest.raises(Refused, match="at least"):
        offset_point(CUBE, right=0.01)


@pytest.mark.parametrize(
    ("point", "radius", "expected"),
    [((0, 0.01, 0), 0, True), ((0, 0.03, 0), 0, False), ((0, 0.1, 0), 0.1, True), ((0, 0, -0.1), 0, False)],
)
def test_an_object_is_at_a_point_only_if_it_stands_there(point, radius, expected):
    assert is_at(CUBE, Destination("at", "table", point=point, radius=radius), SCENE) is expected
