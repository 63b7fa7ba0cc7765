"""Demonstrations that were edited by hand."""

import json

import pytest

from vla_arena import load_episode


def frame(index):
    joints = {"joint_1": 0.25, "joint_2": 0.5, "joint_3": -1.0, "joint_4": 0.0}
    action = {"gripper_state": "open", "joint_targets": joints}
    return {"t": index, "images": {}, "scene": {"joint_states": joints | {"joint_1": 0.125}}, "action": action}


DEMO = {
    "format": "vsarena-demo-v1",
    "observation_mode": "vla",
    "instruction": "Stack them.",
    "layout": {"set": "random", "seed": 5},
    "frames": [frame(0), frame(1), frame(4)],
}


def read(tmp_path, old, new):
    (tmp_path / "demo.json").write_text(json.dumps(DEMO).replace(old, new))
    return load_episode(tmp_path / "demo.json")


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("0.125", "45", "frame 0: joint_states .*radians"),
        ("0.125", "true", "frame 0: joint_states"),
        ("0.25", "90", "frame 0: joint_targets .*radians"),
        ('"t": 4', '"t": 1', "t = 1 comes after t = 1"),
        ('"seed"', '"seeed"', "Did you mean 'seed'"),
        ('"set": "random", ', "", "names no `set`"),
        ('"Stack them."', '["Stack", "them"]', "must be text"),
    ],
)
def test_a_slip_is_refused_with_its_place(tmp_path, old, new, problem):
    with pytest.raises(ValueError, match=problem):
        read(tmp_path, old, new)


def test_a_pasted_instruction_loses_its_no_break_spaces(tmp_path):
    assert read(tmp_path, "Stack them", r"Stack\u00a0them") == DEMO
