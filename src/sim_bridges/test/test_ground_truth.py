import os

import mujoco
import pytest

from sim_bridges.libero.robot import LiberoRobot
from sim_bridges.mujoco_world.finger_contacts import ObjectSampler
from vla_core.ground_truth import GoalCondition
from vla_core.suite import EpisodeSetup

# The left finger has two geoms, and both touch `held`.
HAND = """
<mujoco><worldbody>
  <body pos="0 0.029 0"><joint name="left" type="slide"/><geom size="0.01"/>
    <body pos="0.002 0 0"><geom size="0.01"/></body></body>
  <body pos="0 -0.029 0"><joint name="right" type="slide"/><geom size="0.01"/></body>
  <body name="held"><freejoint/><geom size="0.02"/></body>
  <body name="brushed" pos="0 0.058 0"><freejoint/><geom size="0.02"/></body>
  <body name="apart" pos="0.039 0 0"><freejoint/><geom size="0.02"/></body>
</worldbody></mujoco>
"""


def test_each_finger_that_touches_an_object_counts_once():
    model = mujoco.MjModel.from_xml_string(HAND)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    names = {model.body(name).id: name for name in ("held", "brushed", "apart")}
    samples = ObjectSampler(model, names, ("left", "right")).sample(data)
    assert dict(zip(samples.names, samples.fingers.tolist(), strict=True)) == {"held": 2, "brushed": 1, "apart": 0}
    assert samples.positions[1].tolist() == [0, 0.058, 0]


@pytest.mark.skipif("VLA_LIBERO_ASSETS" not in os.environ, reason="LIBERO is not set up: `vla setup test`")
def test_a_libero_condition_names_the_object_or_the_part_that_has_to_move():
    robot = LiberoRobot()
    robot.reset(EpisodeSetup("libero_10", task=3, seed=7))
    assert robot.goal_conditions() == [
        GoalCondition("close white_cabinet_1_bottom_region", ("white_cabinet_1_drawer_3",), False),
        GoalCondition("in akita_black_bowl_1 white_cabinet_1_bottom_region", ("akita_black_bowl_1",), False),
    ]
    robot.close()
