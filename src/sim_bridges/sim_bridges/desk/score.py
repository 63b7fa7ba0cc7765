"""Success check for the desk, from the containers' true dimensions and the contacts."""

import mujoco
import numpy as np

from sim_bridges.mujoco_world.objects import bodies_touching
from vla_description import desk

DESTINATIONS = {"bottle": desk.BOX, "can": desk.BIN, "ball": desk.BIN, "pen": desk.HOLDER}  # by a label's last word
MAX_RESTING_SPEED_M_S = 0.05


def misplaced_items(model: mujoco.MjModel, data: mujoco.MjData) -> list[str]:
    """The names of the items that do not rest in their container, free of the arm."""
    held = bodies_touching(model, data, "base_link")
    misplaced = []
    for item in desk.ITEMS:
        container = DESTINATIONS[item.label.split()[-1]]
        body = data.body(item.name)
        x, y, z = container.pose.local(body.xipos)
        from_axis = [np.hypot(x, y)] if len(container.half_widths) == 1 else np.abs([x, y])
        inside = np.less(from_axis, container.half_widths).all() and 0 < z < container.height
        moving = np.linalg.norm(data.joint(item.name).qvel[:3]) > MAX_RESTING_SPEED_M_S
        if not inside or moving or body.id in held:
            misplaced.append(item.name)
    return misplaced
