"""Joints that cameras have estimated, operated by an arm that cannot move what it holds except along the true joint."""

from dataclasses import replace

import numpy as np
import pytest
from kinematic_arm import KinematicArm
from made_up_scenes import PIPER, door, drawer, knob, yaw
from scipy.spatial.transform import Rotation

from vla_core.geometry import vector3
from vla_core.language.subgoals import Operate
from vla_core.scene import Scene
from vla_core.status import Failed
from vla_voxposer.motion_executor import MotionExecutor
from vla_voxposer.primitives.articulation import ArticulationPrimitive

MAX_STRAIN_M = 0.006  # between where a stiff arm is told to be and where the part lets it be


def with_joint(part, **changes):
    return replace(part, joint=replace(part.joint, **changes))


class ConstrainedArm(KinematicArm):
    """It is shown `estimate(part)` for the true part, and records how far it was commanded against that."""

    def __init__(self, part, estimate):
        super().__init__(part)
        self._name = part.name
        self._estimate = estimate
        self.strains = [0.0]

    @property
    def part(self):
        return self.objects[self._name]

    def look(self):
        state, scene = super().look()
        return state, Scene((*scene.without(self._name).objects, self._estimate(self.part)))

    def _move_to(self, goal):
        start = self.tool
        before = self.part
        if self.held:
            self.tool = goal
            self.objects[self._name] = self._moved(before, start)
            self.tool = self.part.pose @ before.pose.inverse() @ start
            self._joints = PIPER.chain.inverse(self.tool.matrix, self._joints)
        else:
            super()._move_to(goal)
            if self.width == 0 and self.part.joint.position == 0 and self._name in self.first_touches:
                shut_by = before.joint.position * -np.array(before.joint.axis)
                if (goal.position - start.position) @ before.joint.axis < 0:  # a drawer that is shut stops the hand
                    self.tool = start.moved(shut_by)
        turn = Rotation.from_matrix(goal.rotation @ self.tool.rotation.T).magnitude()
        self.strains.append(max(np.linalg.norm(goal.position - self.tool.position), 0.12 * turn))

    def operate(self, state):
        ArticulationPrimitive(MotionExecutor(self), Operate(self._name, state)).run()
        return self.part.joint.position


def test_a_drawer_is_followed_along_its_true_axis_to_its_true_stop_without_force():
    def estimate(part):
        return with_joint(part, axis=vector3(yaw(0.25) @ part.joint.axis), upper=0.11, uncertainty=0.008)

    arm = ConstrainedArm(drawer(0.08, 0.0), estimate)
    assert arm.operate("open") == pytest.approx(0.08)
    assert max(arm.strains) < MAX_STRAIN_M
    assert np.median([strain for strain in arm.strains if strain]) < 0.0005  # 1.2 mm without steering


def test_a_drawer_that_seems_less_open_than_it_is_is_pushed_fully_shut():
    def estimate(part):
        return with_joint(part, position=max(0.0, part.joint.position - 0.02), uncertainty=0.008)

    arm = ConstrainedArm(drawer(0.1, 0.06), estimate)
    assert arm.operate("closed") == 0.0
    assert max(arm.strains) < MAX_STRAIN_M


def test_a_knob_that_does_not_turn_one_way_is_turned_the_other():
    def estimate(part):
        return with_joint(part, axis=part.joint.axis if part.joint.position > 0.25 else (0, 0, 1), uncertainty=0.25)

    arm = ConstrainedArm(with_joint(knob(), axis=(0.0, 0.0, -1.0)), estimate)
    assert arm.operate("on") > 0.6
    assert max(arm.strains) < MAX_STRAIN_M


def test_a_part_that_the_cameras_have_lost_is_not_reached_for():
    arm = ConstrainedArm(door(0.9), lambda part: replace(with_joint(part, uncertainty=0.06), evidence="missing"))
    with pytest.raises(Failed, match="no longer show where the door is"):
        arm.operate("closed")
    assert arm.waypoints == []


@pytest.mark.parametrize(
    ("position", "uncertainty", "closed"), [(0.004, 0.0, False), (0.004, 0.008, True), (0.012, 0.008, False)]
)
def test_closed_is_judged_within_what_can_be_measured(position, uncertainty, closed):
    part = with_joint(drawer(0.1, position), uncertainty=uncertainty)
    assert Operate(part.name, "closed").done(Scene((part,))) == closed
