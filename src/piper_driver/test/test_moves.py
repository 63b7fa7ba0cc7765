from itertools import pairwise
from xml.etree.ElementTree import fromstring

import numpy as np
import pytest

from piper_driver.cell import CellLimits
from piper_driver.moves.moveit import corners_of, moveit_config
from piper_driver.moves.ompl_planner import SamplingPlanner
from piper_driver.moves.problem import Problem
from piper_driver.moves.time_parameterization import parameterize_path
from piper_driver.safety_envelope import SafetyEnvelope
from vla_core.control import guard
from vla_core.geometry import Pose
from vla_core.scene import Scene, SceneObject, Shape
from vla_core.shapes.signed_distance import Solids
from vla_core.status import Refused
from vla_description import piper

SPEC, ENVELOPE = piper.spec("piper", ()), SafetyEnvelope(CellLimits())
POST = SceneObject("post", "post", False, Pose((0.3, 0, 0.15)), (Shape("box", Pose(), (0.04, 0.04, 0.15)),))


def problem(start, *objects):
    return Problem(SPEC, ENVELOPE, Scene(objects), np.array(start), 0.05)


def test_a_path_goes_round_a_post_and_passes_the_guard():
    start = problem(piper.HOME).posture_at(np.array([0.25, -0.22, 0.08]), None)
    task = problem(start, POST)
    goal = task.posture_at(np.array([0.25, 0.22, 0.08]), None)
    corners = SamplingPlanner().plan(task, goal)
    assert len(corners) > 2 and all(task.is_free_between(*leg, share=0.5) for leg in pairwise(corners))
    actions = np.pad(parameterize_path(corners, SPEC), ((0, 0), (0, 1)))
    guard.check_actions(SPEC, actions, actions[0])
    tools = SPEC.chain.forward(actions[:, :6])[:, :3, 3]
    assert Solids([POST]).distance(tools).min() > 0.02
    np.testing.assert_allclose(tools[-1], (0.25, 0.22, 0.08), atol=1e-3)


def test_home_and_rest_are_a_straight_line_apart():
    assert len(SamplingPlanner().plan(problem(piper.HOME), np.array(piper.REST))) == 2


@pytest.mark.parametrize(
    ("position", "why"),
    [((0.3, 0, 0.1), "too near an object"), ((2, 0, 0.1), "does not reach"), ((0.3, 0.3, -0.05), "workspace")],
)
def test_a_place_that_cannot_be_had_is_refused_with_the_reason(position, why):
    with pytest.raises(Refused, match=why):
        problem((1.2, *piper.HOME[1:]), POST).posture_at(np.array(position, float), None)


def test_moveits_config_names_only_what_the_urdf_has():
    config = moveit_config()
    urdf, srdf = fromstring(config["robot_description"]), fromstring(config["robot_description_semantic"])
    links = {value for each in srdf.iter() for key, value in each.attrib.items() if "link" in key}
    assert links == {link.get("name") for link in urdf.iter("link")} - {"world"}
    assert {joint.get("name") for joint in srdf.iter("joint")} < {joint.get("name") for joint in urdf.iter("joint")}


def test_a_filled_in_path_is_cut_back_to_its_corners():
    corners = np.random.default_rng(0).normal(size=(4, 6))
    filled = np.vstack([*(np.linspace(*leg, 7, endpoint=False) for leg in pairwise(corners)), corners[-1]])
    np.testing.assert_allclose(corners_of(filled), corners)
