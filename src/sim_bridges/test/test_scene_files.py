import re
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

from sim_bridges.desk.robot import DeskRobot
from vla_core.status import Refused
from vla_core.suite import EpisodeSetup, load_suite
from vla_description import piper

EXAMPLE = Path(__file__).parents[3] / "config/scenes/example.yaml"
CUBE = {"label": "cube", "box": [0.04, 0.04, 0.04], "position": [0.3, 0.0]}
BALL = {"label": "ball", "sphere": 0.04, "position": [0.3, 0.1]}
BIN = {"label": "bin", "container": [0.1, 0.06], "fixed": True, "position": [0.3, -0.25]}
GOAL = {"instruction": "Put the cube in the bin.", "objects": ["cube"], "into": "bin"}
# A box of 100 by 100 by 20 mm in two groups, whose top face shows the whole texture
SLAB_OBJ = """
v 0 0 0\nv 100 0 0\nv 100 100 0\nv 0 100 0\nv 0 0 20\nv 100 0 20\nv 100 100 20\nv 0 100 20
vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1
o sides
f 1/1 4/1 3/1 2/1\nf 1/1 2/1 6/1 5/1\nf 2/1 3/1 7/1 6/1\nf 3/1 4/1 8/1 7/1\nf 4/1 1/1 5/1 8/1
o top
f 5/1 6/2 7/3 8/4
"""


@pytest.fixture
def robot():
    with closing(DeskRobot()) as robot:
        yield robot


def write(folder, **scene):
    path = folder / "desk.yaml"
    path.write_text(yaml.safe_dump(scene))
    return str(path)


def drop(robot, name, xyz):
    robot.data.joint(name).qpos[:3] = xyz
    for _ in range(15):
        robot.apply(np.array([*piper.HOME, 0.1]))


def test_the_example_has_a_task_for_each_goal_and_a_seeded_layout(robot):
    suite = load_suite(str(EXAMPLE))
    assert suite.instructions[1] == "Put all the blocks in the basket."
    scenes = []
    for episode in (0, 1, 0):
        robot.reset(suite.setup(1, episode, 0))
        scenes.append(robot.scene())
    assert scenes[0]["mug"].pose == scenes[2]["mug"].pose != scenes[1]["mug"].pose
    assert scenes[1]["tray"].pose.xyz == (0.16, -0.36, 0)
    assert 0.25 <= scenes[1]["phone"].pose.xyz[0] <= 0.4
    assert scenes[1]["yellow_wedge"].shapes[0].half_size == pytest.approx((0.035, 0.0175, 0.0175))
    assert robot.instruction() == suite.instructions[1]


def test_a_goal_needs_its_object_in_its_place_and_nothing_else_moved(robot, tmp_path):
    robot.reset(EpisodeSetup(write(tmp_path, objects=[CUBE, BALL, BIN], goals=[GOAL])))
    assert not robot.succeeded()
    drop(robot, "cube", (0.3, -0.17, 0.01))  # beside it, against its wall
    assert not robot.succeeded()
    drop(robot, "cube", (0.3, -0.25, 0.02))
    assert robot.succeeded()
    drop(robot, "ball", (0.3, 0.15, 0))
    assert not robot.succeeded()


def test_what_lies_across_a_rim_is_on_the_container_and_not_in_it(robot, tmp_path):
    lid = CUBE | {"box": [0.14, 0.14, 0.01], "position": [0.3, -0.25, 0.06]}
    on_top = {"instruction": "Cover the bin.", "objects": "cube", "onto": "bin"}
    scene = write(tmp_path, objects=[lid, BIN], goals=[GOAL, on_top])
    for task, expected in enumerate((False, True)):
        robot.reset(EpisodeSetup(scene, task))
        assert robot.succeeded() == expected


def test_a_mesh_shows_its_texture_upright_to_the_files_own_camera_and_is_part_of_the_content(robot, tmp_path):
    (tmp_path / "slab.obj").write_text(SLAB_OBJ)
    texture = np.zeros((8, 8, 3), np.uint8)
    texture[:4] = (255, 0, 0)
    texture[4:] = (0, 0, 255)
    Image.fromarray(texture).save(tmp_path / "slab.png")
    slab = {"label": "slab", "mesh": "slab.obj", "texture": "slab.png", "scale": 0.001, "position": [0.55, 0.3]}
    camera = {"position": [0.55, 0.29, 0.3], "look_at": [0.55, 0.3, 0], "fovy": 30}  # +y is up in its image
    scene = write(tmp_path, objects=[slab], camera=camera)
    robot.reset(EpisodeSetup(scene))
    frame = robot.frame("main", depth=True)
    assert robot.spec.cameras[0].fovy_deg == 30
    assert frame.depth[240, 320] == pytest.approx(0.28, abs=0.002)
    assert (frame.rgb[160, 320].argmax(), frame.rgb[320, 320].argmax()) == (0, 2)

    contents = {load_suite(scene).content}
    Image.fromarray(texture[::-1]).save(tmp_path / "slab.png")
    contents.add(load_suite(scene).content)
    (tmp_path / "slab.obj").write_text(SLAB_OBJ.replace(" 20", " 30"))
    contents.add(load_suite(scene).content)
    assert len(contents) == 3


def test_a_mesh_can_collide_as_a_container(robot, tmp_path):
    (tmp_path / "slab.obj").write_text(SLAB_OBJ)
    tray = {"label": "bin", "mesh": "slab.obj", "scale": 0.001, "collision": "container", "position": [0.3, -0.25]}
    robot.reset(EpisodeSetup(write(tmp_path, objects=[CUBE, tray], goals=[GOAL])))
    drop(robot, "cube", (0.3, -0.25, 0.03))
    assert robot.succeeded()


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        ([CUBE | {"box": [40, 40, 40]}], "The unit is metres"),
        ([CUBE | {"colour": "gren"}], "Did you mean 'green'"),
        ([CUBE | {"colour": None}], "It has no value"),
        ([CUBE | {"sphere": 0.1}], "not box and sphere"),
        ([CUBE | {"position": [1.5, 0]}], "off the table"),
        ([CUBE | {"position": [0, 0]}], "the arm"),
        ([CUBE, BALL | {"position": [0.31, 0]}], "overlap by"),
        ([CUBE, BALL | {"name": "cube"}, BIN | {"name": "cube"}], "'cube' is taken"),
        ([BALL], "names 'cube', which is not an object"),
        ([CUBE | {"fixed": True}], "which is fixed"),
        ([CUBE, {"model": "mugg"}], "Did you mean 'mug'"),
        ([CUBE, {"label": "toy", "mesh": "absent.obj"}], "Cannot read"),
        ([CUBE, {"label": "toy", "mesh": "broken.stl"}], "broken.stl cannot be read"),
        ([CUBE, {"label": "toy", "mesh": "flat.obj"}], "flat.obj is flat"),
        ([CUBE, {"label": "toy", "mesh": "slab.obj"}], "scale: 0.001"),
        ([CUBE, {"label": "toy", "mesh": "slab.obj", "texture": "slab.obj"}], "PNG or JPEG"),
        ([CUBE, {"label": "toy", "sphere": 0.04, "region": {"x": [0.3, 0.3], "y": [0, 0]}}], "no room for 'toy'"),
    ],
)
def test_a_mistake_is_refused_with_its_file_and_cause(tmp_path, objects, message):
    (tmp_path / "slab.obj").write_text(SLAB_OBJ)
    (tmp_path / "flat.obj").write_text(SLAB_OBJ.replace(" 20", " 0"))
    (tmp_path / "broken.stl").write_text("not a mesh")
    scene = write(tmp_path, objects=[*objects, *([] if len(objects) > 2 else [BIN])], goals=[GOAL])
    with pytest.raises(Refused, match=re.escape(message)) as refused:
        load_suite(scene)
    assert scene in str(refused.value)
