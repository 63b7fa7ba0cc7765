"""Typing mistakes in a profile and in a teleoperator's file."""

import random

import pytest

from vla_core.status import Refused
from vla_policy_node.profiles.profile import Profile
from vla_policy_node.teleop.device import TeleopDeviceFile

PROFILE = """robots: desk
cameras: {}
actions:
  gripper: {open: 1, closed: 0}
  mode: joint_delta
  rate: 30
"""


def read(tmp_path, text):
    (tmp_path / "profile.yaml").write_text(text)
    return Profile.read(tmp_path / "profile.yaml")


@pytest.mark.parametrize(
    ("more", "problem"),
    [
        ("  replan: yes", "replan: .*not a yes or a no"),
        ("  clip: [0.1, 0.1]", "clip: it has no effect in the mode joint_delta"),
        ("  scale: [1, 57.3]", "metres and radians"),
        ("checkpoint: runs/try #2", "a '#' cuts"),
        ("checkpoint: 1.10", "in quotes"),
        ("instructions:\n  - Wave.\n    Nod.", "the next line joins"),
        ("instructions: [Wave hello.\n  Nod.]", "the next line joins"),
        ("instructions: [Take the pen, and wave.]", "a comma cuts"),
        ("published: {source: us, success_rates: {desk_cleanup: yes}}", "not a yes or a no"),
    ],
)
def test_a_slip_in_a_profile_is_refused(tmp_path, more, problem):
    with pytest.raises(Refused, match=problem):
        read(tmp_path, PROFILE + more)


def test_a_checkpoint_named_by_its_step_keeps_its_zeros(tmp_path):
    (tmp_path / "005000").mkdir()
    assert read(tmp_path, PROFILE + "checkpoint: 005000").checkpoint == str(tmp_path / "005000")


def test_any_profile_that_an_export_writes_is_read_back(tmp_path):
    rng = random.Random(0)
    words = ("put", "the", "pen", "in", "bin,", "#2", "and", "box.", "Then", "no")
    plain = read(tmp_path, PROFILE)
    for _ in range(100):
        sentences = [[rng.choice(["Put", "put"]), *rng.choices(words, k=rng.randint(1, 40))] for _ in range(3)]
        profile = plain.with_fields(instructions=tuple(map(" ".join, sentences)))
        assert read(tmp_path, profile.as_yaml()) == profile


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("teleoperator: {type: gamepad}\ngripper: {open: 1, closed: 0, binary: true}", "only `open` and `closed`"),
        ("teleoperator: {type: gamepad}\ngripper: {open: on, closed: off}", "not a yes or a no"),
        ("teleoperator: {type: gamepad, gain: 0,5}", "decimal point"),
    ],
)
def test_a_slip_in_a_teleoperators_file_is_refused(tmp_path, text, problem):
    (tmp_path / "leader.yaml").write_text(text)
    with pytest.raises(Refused, match=problem):
        TeleopDeviceFile.read(str(tmp_path / "leader.yaml"))
