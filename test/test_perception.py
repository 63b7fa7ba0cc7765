"""Scenes from cameras: the tracker against the simulator's truth, and whole runs."""

import json
import os
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np
import pytest
from graphs import live, records, summary

from sim_bridges.desk.robot import DeskRobot
from vla_core.lexicon import UNKNOWN_LABEL
from vla_core.shapes.signed_distance import Solids
from vla_core.status import Code
from vla_core.suite import EpisodeSetup
from vla_interfaces.srv import Observe
from vla_perception.naming.open_set import Label
from vla_perception.pipeline import PerceptionPipeline
from vla_perception.segmentation.depth_views import DepthView
from vla_ros.clients import BlockingServiceClient
from vla_ros.convert import scene_from
from vla_ros.remote_robot import ObservationClient
from vla_runs.bag_reader import open_bag

EXAMPLE_SCENE = Path(__file__).resolve().parents[1] / "config/scenes/example.yaml"
needs_models = pytest.mark.skipif("VLA_MODELS_PYTHON" not in os.environ, reason="`vla setup models`")


@pytest.fixture(scope="module")
def robot():
    robot = DeskRobot(noisy_depth=True)
    yield robot
    robot.close()


def seen(robot, pipeline, forget_missing=False):
    views = [DepthView(each, robot.camera_pose(each.name), robot.frame(each.name, True)) for each in robot.spec.cameras]
    pipeline.update(robot.state(), views, forget_missing)
    return pipeline.scene()


def nearest(scene, item):
    return min(scene.objects, key=lambda other: np.linalg.norm(other.bounds.centre - item.bounds.centre))


def calls_everything_a_thing(subjects, queries):
    return [Label(queries[0].phrase if subject.crops and queries else "") for subject in subjects]


@pytest.mark.parametrize("seed", [200, 202])  # layouts in which depth alone shows most of each pen
def test_noisy_depth_places_every_object_and_nothing_is_movable_without_a_name(robot, seed):
    robot.reset(EpisodeSetup("desk_cleanup", seed=seed))
    scene = seen(robot, PerceptionPipeline(robot.spec, calls_everything_a_thing))
    for item in robot.scene().without("desk", "tray", "screwdriver").objects:
        # One end of a pen may be hidden, so it is the middle that was found that must lie in the object.
        assert not item.movable or Solids([item]).distance(nearest(scene, item).bounds.centre) < 0
        if item.label != "pen":
            np.testing.assert_allclose(nearest(scene, item).bounds.centre, item.bounds.centre, atol=0.02)
    assert len(scene.objects) <= len(robot.scene().objects) + 1  # a pen whose middle is hidden
    assert {(item.label, item.movable) for item in scene.objects} == {("table", False), (UNKNOWN_LABEL, False)}


def test_a_white_ball_is_an_obstacle_though_the_white_boxes_floor_lies_at_the_tables_level(robot):
    robot.reset(EpisodeSetup("desk_cleanup", seed=201))
    obstacles = Solids(seen(robot, PerceptionPipeline(robot.spec)).without("table").objects)
    assert obstacles.distance(robot.scene()["paper_ball_1"].bounds.centre) < 0


def test_an_object_that_is_moved_keeps_its_name_and_the_others_their_very_shapes(robot):
    robot.reset(EpisodeSetup("desk_cleanup", seed=200))
    pipeline = PerceptionPipeline(robot.spec, calls_everything_a_thing, ["take the widget"])
    seen(robot, pipeline)
    before = seen(robot, pipeline)
    name = nearest(before, robot.scene()["can"]).name
    robot.data.joint("can").qpos[:2] = (0.5, 0.2)
    mujoco.mj_forward(robot.model, robot.data)
    after = seen(robot, pipeline)
    np.testing.assert_allclose(after[name].bounds.centre, robot.scene()["can"].bounds.centre, atol=0.005)
    assert [item.name for item in after.objects] == [item.name for item in before.objects]
    assert sum(item != before[item.name] for item in after.objects) <= 2  # one may have stood behind it


def test_a_lost_object_is_remembered_until_the_next_mission(robot):
    robot.reset(EpisodeSetup("desk_cleanup", seed=200))
    pipeline = PerceptionPipeline(robot.spec, calls_everything_a_thing, ["take the widget"])
    can = nearest(seen(robot, pipeline), robot.scene()["can"])
    robot.data.joint("can").qpos[0] = 3.0
    mujoco.mj_forward(robot.model, robot.data)
    assert seen(robot, pipeline)[can.name] == replace(can, evidence="missing")
    assert can.name not in [item.name for item in seen(robot, pipeline, forget_missing=True).objects]


def test_on_a_track_with_cameras_the_robot_keeps_its_scene_to_itself(tmp_path):
    with live(tmp_path, track="masks", clock="lockstep", record=False) as graph:
        status = BlockingServiceClient(graph.node, Observe, "observe")(scene=True).status
        assert status.code == Code.REFUSED and "perceive" in status.message
        graph.node.declare_parameter("perceived", True)
        assert ObservationClient(graph.node).look()[1]["bottle"].label == "blue water bottle"


@pytest.mark.slow
def test_libero_object_from_depth_and_masks(vla, tmp_path):
    vla(
        "eval",
        "libero_object",
        "--policy=voxposer",
        "--track=masks",
        "--tasks=3",
        "--episodes=2",
        "--workers=1",
        "--out=r",
    )
    assert summary(tmp_path / "r")["successes"] == 2
    assert json.loads((tmp_path / "r/run.json").read_text())["track"] == "masks"


@needs_models
@pytest.mark.slow
def test_real_models_move_what_was_asked_for_and_nothing_for_what_is_absent(vla, tmp_path):
    options = ["--scene", EXAMPLE_SCENE, "--track", "vision"]
    said = vla("mission", "put the red block in the basket", *options, "--out", "r")
    (record,) = records(tmp_path / "r")
    with open_bag(tmp_path / "r" / record["bag"]) as bag:
        *_, last = bag.messages("/scene")
    truth = scene_from(last)
    in_basket = [item.label for item in truth.objects if item.movable and item.is_at("in", truth["basket"])]
    assert in_basket == ["red block"], said
    manifest = json.loads((tmp_path / "r/run.json").read_text())
    assert manifest["authors"]["objects"] == "facebook/sam2.1-hiera-small and google/siglip2-large-patch16-256"

    said = vla("mission", "put the banana in the basket", *options, "--out", "absent", status=2)
    assert "no 'banana'" in said and records(tmp_path / "absent")[0]["steps"] == 0


@needs_models
def test_a_model_that_cannot_be_loaded_is_named_and_nothing_runs(vla, tmp_path):
    (tmp_path / "empty").mkdir()
    options = [
        "--track",
        "vision",
        "--segmenter",
        f"sam:{tmp_path / 'empty'}",
        "--namer",
        f"siglip:{tmp_path / 'empty'}",
    ]
    said = vla("mission", "clean the desk", *options, "--out", "r", status=2)
    assert "Cannot load the model" in said and "Traceback" not in said
    assert not (tmp_path / "r/bags").exists()
