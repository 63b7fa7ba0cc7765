from math import sqrt

import pytest

from vla_arena_core.scores import completion, spatial_accuracy


def tower():
    return [[0.48, height, 0.22, 0, 0, 0, 1] for height in (0.7475, 0.8025, 0.8575)]


def test_a_tower_is_complete_only_when_no_cube_is_held():
    assert completion(tower(), held=None) == 1
    assert completion(tower(), held=2) == pytest.approx(2 / 3)


@pytest.mark.parametrize(("offset", "credit"), [(0.037, 1), (0.055, 0.45), (0.275, 0.25), (0.6, 0)])
def test_a_cube_outside_its_slot_earns_partial_credit(offset, credit):
    cubes = tower()
    cubes[2][0] -= offset
    assert completion(cubes, held=None) == pytest.approx((2 + credit) / 3)


def test_spatial_accuracy_weighs_position_and_tilt():
    cubes = tower()
    cubes[1][0] -= 0.175
    cubes[2][3:] = [sqrt(0.5), 0, 0, sqrt(0.5)]  # on its side
    assert spatial_accuracy(cubes) == pytest.approx((1 + 0.65 + 0.7) / 3)
