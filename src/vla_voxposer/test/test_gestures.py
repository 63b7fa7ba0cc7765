"""The hand-over, the wave and a move into a zone."""

import numpy as np
from kinematic_arm import KinematicArm
from made_up_scenes import can

from vla_core.geometry import Bounds
from vla_voxposer.motion_executor import MotionExecutor
from vla_voxposer.planning.value_maps import Zone
from vla_voxposer.primitives.move_to_zone import MoveToZone, move_to_zone
from vla_voxposer.primitives.pick_and_place import PickAndPlace
from vla_voxposer.primitives.wave import wave


def test_a_load_is_held_out_slowly_and_let_go_only_after_the_confirmation():
    arm = KinematicArm(can("tin", (0.28, -0.1), 0.02, 0.06))
    primitive = PickAndPlace(MotionExecutor(arm), "tin", None)
    primitive.pick()
    arm.waypoints.clear()
    primitive.hand_over()
    np.testing.assert_allclose(arm.tool.position, (0.7 * 0.65, 0, 0.3), atol=1e-3)
    assert arm.confirmations == ["tin"] and arm.held is None
    assert max(waypoint.speed for waypoint in arm.waypoints) <= 0.225


def test_a_wave_swings_to_both_sides_and_ends_where_it_began():
    arm = KinematicArm()
    start = arm.tool.matrix
    wave(MotionExecutor(arm))
    x, y, _ = np.array([waypoint.pose.xyz for waypoint in arm.waypoints]).T
    azimuths = np.degrees(np.arctan2(y, x))
    np.testing.assert_allclose([azimuths.min(), azimuths.max()], [-14, 14], atol=0.1)
    np.testing.assert_allclose(arm.tool.matrix, start, atol=1e-9)


def test_the_hand_goes_to_the_middle_of_a_zone_and_points_as_asked():
    arm = KinematicArm()
    middle = (0.3, 0.1, 0.1)
    move_to_zone(MotionExecutor(arm), MoveToZone(Zone(Bounds(middle, middle), 0.04), rotation=(0, 0, -2)))
    np.testing.assert_allclose(arm.tool.position, middle, atol=1e-6)
    np.testing.assert_allclose(arm.tool.rotation[:, 2], (0, 0, -1), atol=1e-6)
