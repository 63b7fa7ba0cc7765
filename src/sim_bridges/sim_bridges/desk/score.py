"""The simulator's judgement of a clean desk, from the containers' true dimensions and the contacts."""

import mujoco
import numpy as np

from sim_bridges.desk.suite import SKILLS
from vla_core.suite import EpisodeSetup
from vla_description import desk

DESTINATIONS = {"bottle": desk.BOX, "can": desk.BIN, "ball": desk.BIN, "pen": desk.HOLDER}
AT_REST = 0.05  # m/s


def fulfilled(model: mujoco.MjModel, data: mujoco.MjData, setup: EpisodeSetup) -> bool:
    """A skill needs one item of its kind in place, and a clean desk every item."""
    wrong = misplaced(model, data)
    if setup.suite != "desk_skills":
        return not wrong
    return any(item.label.endswith(list(SKILLS)[setup.task]) and item.name not in wrong for item in desk.ITEMS)


def misplaced(model: mujoco.MjModel, data: mujoco.MjData) -> list[str]:
    """Items that do not rest in their container, free of the arm."""
    touching = model.body_rootid[model.geom_bodyid[data.contact.geom]]
    held = touching[(touching == model.body("base_link").id).any(axis=1)]
    wrong = []
    for item in desk.ITEMS:
        container, body = DESTINATIONS[item.label.split()[-1]], data.body(item.name)
        x, y, z = container.pose.local(body.xipos)
        across = [np.hypot(x, y)] if len(container.half_widths) == 1 else np.abs([x, y])
        inside = np.less(across, container.half_widths).all() and 0 < z < container.height
        moving = np.linalg.norm(data.joint(item.name).qvel[:3]) > AT_REST
        if not inside or moving or body.id in held:
            wrong.append(item.name)
    return wrong
