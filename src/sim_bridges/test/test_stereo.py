import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from sim_bridges.mujoco_world.stereo import StereoSensor

FOVY_DEG = 43
BASELINE_M = 0.055


def measure(depth, sensor=0, frame=0):
    return StereoSensor(FOVY_DEG, BASELINE_M, [sensor]).measure(depth.astype(np.float32), frame)


def wall(rows=480):
    return np.ones((rows, rows * 4 // 3))


def test_a_flat_wall_at_a_metre_is_wrong_by_millimetres_at_any_image_size():
    small, large = measure(wall()), measure(wall(960))[::2, ::2]
    read = (small > 0) & (large > 0)
    assert 0.002 < small[read].std() < 0.008
    assert np.corrcoef(small[read], large[read])[0, 1] > 0.95


def test_the_warp_belongs_to_the_sensor_and_a_frame_repeats():
    def warp(**seeds):
        depth = measure(wall(240), **seeds)
        return gaussian_filter(np.where(depth > 0, depth, 1), 15).ravel()

    assert np.array_equal(measure(wall(240)), measure(wall(240)))
    assert not np.array_equal(measure(wall(240)), measure(wall(240), frame=1))
    assert np.corrcoef(warp(), warp(frame=1))[0, 1] > 0.9
    assert np.corrcoef(warp(), warp(sensor=1))[0, 1] < 0.6


def test_a_small_step_becomes_a_ramp():
    depth = wall()
    depth[:, 320:] = 0.92
    profile = np.median(measure(depth), axis=0)
    assert 5 <= np.count_nonzero((profile > 0.93) & (profile < 0.99)) <= 9


def test_a_large_step_stays_sharp_and_casts_a_shadow_to_its_left_only():
    depth = wall()
    depth[:, 300:400] = 0.6
    measured = measure(depth)
    holes = np.count_nonzero(measured == 0, axis=0) / len(depth)
    focal_px = 240 / np.tan(np.radians(FOVY_DEG / 2))
    assert holes[250:310].sum() == pytest.approx(focal_px * BASELINE_M * (1 / 0.6 - 1), abs=3)
    assert holes[390:450].sum() < 2
    assert not np.any((measured > 0.65) & (measured < 0.95))
