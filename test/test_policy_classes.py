"""A policy that is a class in a file, through the command line."""

import numpy as np
import pytest
from graphs import records

SOURCE = '''
import time
import numpy as np

class Mine:
    profile = """
robots: desk
cameras:
  main: {key: colour, depth_key: depth, intrinsics_key: K, pose_key: pose, size: [160, 120], orientation: mirrored}
state: {key: joints, parts: [joints, gripper_width]}
actions: {mode: joint_position, rate: 30, gripper: {open: 0.1, closed: 0}}
"""

    def __init__(self):
        time.sleep(LOADING_S)

    def infer(self, seen):
        time.sleep(INFERENCE_S)
        rows, columns = np.indices(seen["depth"].shape)
        rays = np.stack([columns, rows, np.ones_like(rows)], axis=-1) @ np.linalg.inv(seen["K"]).T
        np.save("points.npy", (rays * seen["depth"][..., None]) @ seen["pose"][:3, :3].T + seen["pose"][:3, 3])
        return np.tile(seen["joints"], (30, 1))
'''
SWEEP = ("eval", "desk_skills", "--tasks", 1, "--episodes", 1, "--policy", "mine.py:Mine", "--out", "run")


def write_policy(folder, loading_s=0, inference_s=0):
    (folder / "mine.py").write_text(f"LOADING_S = {loading_s}\nINFERENCE_S = {inference_s}\n{SOURCE}")


def test_its_depth_puts_the_desk_where_it_is(vla, tmp_path):
    write_policy(tmp_path)
    vla(*SWEEP, "--max-steps", 3)
    heights = np.load(tmp_path / "points.npy")[..., 2]
    assert np.mean(np.abs(heights) < 0.005) > 0.3


@pytest.mark.slow
def test_a_slow_model_reports_its_loading_and_runs_in_real_time_if_allowed(vla, tmp_path):
    write_policy(tmp_path, loading_s=12, inference_s=1.5)
    said = vla(*SWEEP, "--max-steps", 240, "--clock", "realtime", "--max-chunk-age", 30)
    assert f"Loading {tmp_path}/mine.py:Mine (1" in said
    assert records(tmp_path / "run")[0]["reason"].startswith("The step budget ran out")
