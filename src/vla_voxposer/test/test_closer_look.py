"""The closer look, with an arm whose only camera that sees into a deep box is on its hand."""

from dataclasses import replace

import numpy as np
import pytest
from kinematic_arm import KinematicArm
from made_up_scenes import PIPER, block, distance, hand_distance, open_box

from vla_core.language.spatial_relations import Destination
from vla_core.scene import Scene
from vla_core.spec import CameraSpec
from vla_core.status import Failed
from vla_description import piper
from vla_voxposer.motion_executor import MotionExecutor, NoMotionFound
from vla_voxposer.primitives.closer_look import look_for
from vla_voxposer.primitives.pick_and_place import PickAndPlace

MOUNT = piper.TOOL.inverse() @ piper.WRIST_CAMERA.pose
BOX = open_box("box", (0.2, -0.25), (0.14, 0.14, 0.1))
CUBE_IN_BOX = block("cube", (0.2, -0.25), (0.03,) * 3, bottom=0.006)


class WristCameraArm(KinematicArm):
    """The cube has the evidence `unseen` until it is near the optical axis with no wall of the box before it."""

    spec = replace(PIPER, cameras=(CameraSpec("wrist", 64, 48, 65, 30, mount=MOUNT),))
    unseen = "predicted"
    can_see = True

    def look(self):
        state, scene = super().look()
        camera = self.tool @ MOUNT
        cube = scene["cube"]
        x, y, z = camera.local(cube.centroid)
        is_in_sight = distance(BOX, np.linspace(camera.position, cube.centroid, 200)).min() > 0
        if self.can_see and is_in_sight and np.hypot(x, y) < z / 2:
            self.unseen = "seen"
        return state, Scene((*scene.without("cube").objects, replace(cube, evidence=self.unseen)))


def test_a_predicted_object_in_a_deep_box_is_brought_into_view_without_touching_the_box():
    arm = WristCameraArm(BOX, CUBE_IN_BOX)
    executor = MotionExecutor(arm)
    assert executor.scene["cube"].evidence == "predicted"
    look_for(executor, "cube")
    assert executor.scene["cube"].evidence == "seen"
    poses = np.array([waypoint.pose.matrix for waypoint in arm.waypoints])
    assert np.min(hand_distance(BOX, poses, arm.width)) > 0.005


@pytest.mark.parametrize(("spec", "evidence"), [(WristCameraArm.spec, "seen"), (PIPER, "predicted")])
def test_nothing_moves_for_an_object_that_is_seen_or_with_no_camera_on_the_hand(spec, evidence):
    arm = WristCameraArm(BOX, CUBE_IN_BOX)
    arm.spec = spec
    arm.unseen = evidence
    look_for(MotionExecutor(arm), "cube")
    assert not arm.waypoints


def test_an_object_that_stays_missing_after_a_closer_look_is_not_reached_for():
    arm = WristCameraArm(BOX, CUBE_IN_BOX)
    arm.unseen = "missing"
    arm.can_see = False
    with pytest.raises(Failed, match="no longer show the cube"):
        PickAndPlace(MotionExecutor(arm), "cube", Destination("on", "table")).pick()
    assert min(waypoint.pose.xyz[2] for waypoint in arm.waypoints) > CUBE_IN_BOX.bounds.high[2]


class MisjudgingArm(KinematicArm):
    """Until the hand has moved, the cube seems too wide for it."""

    spec = WristCameraArm.spec

    def look(self):
        state, scene = super().look()
        too_wide = block("cube", scene["cube"].centroid[:2], (0.12, 0.12, 0.04))
        return state, scene if self.waypoints else Scene((*scene.without("cube").objects, too_wide))


def test_an_object_with_no_grasp_is_measured_again_only_if_its_shapes_come_from_cameras():
    arm = MisjudgingArm(block("cube", (0.3, 0.15), (0.04,) * 3))
    with pytest.raises(NoMotionFound, match="no grasp"):
        PickAndPlace(MotionExecutor(arm), "cube", None).pick()
    assert not arm.waypoints

    arm.uses_cameras = True
    PickAndPlace(MotionExecutor(arm), "cube", None).pick()
    assert arm.held == "cube"
