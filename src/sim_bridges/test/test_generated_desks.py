from contextlib import closing

import numpy as np
import pytest
import yaml

from sim_bridges.desk.robot import DeskRobot
from sim_bridges.desk.scenes.generator import KIND_SETS, generate_desk
from vla_core.suite import EpisodeSetup
from vla_description.catalogue import KINDS


def test_the_two_suites_share_no_kind_and_cover_the_catalogue():
    development, held_out = ({*kinds.objects, *(place.model for place in kinds.places)} for kinds in KIND_SETS.values())
    assert not development & held_out
    assert development | held_out == set(KINDS)


@pytest.mark.parametrize("suite", KIND_SETS)
def test_a_desk_starts_at_rest_with_its_goal_undone_and_its_file_gives_the_same_desk(suite, tmp_path):
    file = tmp_path / "desk.yaml"
    file.write_text(yaml.safe_dump(generate_desk(suite, seed=5, episode=2)))
    with closing(DeskRobot()) as robot:
        robot.reset(EpisodeSetup(str(file)))
        from_file = robot.scene()
        robot.reset(EpisodeSetup(suite, episode=3, seed=5))
        assert robot.scene().names != from_file.names
        robot.reset(EpisodeSetup(suite, episode=2, seed=5))
        assert robot.scene() == from_file
        assert sum(item.label in robot.instruction() for item in from_file.objects) == 2
        assert all(np.linalg.norm(robot.data.joint(o.name).qvel[:3]) < 0.01 for o in from_file.objects if o.movable)
        assert not robot.succeeded()
