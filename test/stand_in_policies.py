"""Policy servers for the Piper that each turn one joint, so that a bag shows which of them ran."""

from contextlib import contextmanager

import numpy as np
import yaml

from vla_policy_node.stand_in import serving

TURN_RAD = 0.004  # a step


@contextmanager
def turning_policy(file, joint, limit_rad=0.4):
    """Writes its profile to `file`, and yields that file's name."""

    def reply(sent):
        rows = np.tile([*sent["state"][:6], 0.1], (15, 1))
        rows[:, joint] = np.minimum(rows[:, joint] + TURN_RAD * np.arange(1, 16), limit_rad)
        return {"actions": rows}

    with serving(reply) as address:
        profile = {
            "robots": ["desk", "piper_emulated"],
            "checkpoint": address,
            "cameras": {"main": {"key": "main", "size": [32, 24]}},
            "state": {"key": "state", "parts": "joints"},
            "actions": {"mode": "joint_position", "rate": 30, "gripper": {"open": 0.1, "closed": 0}},
        }
        file.write_text(yaml.safe_dump(profile))
        yield file.name
