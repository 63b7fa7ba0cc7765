"""Start check: whether an episode's first state is as its task file's `:init` says."""

from itertools import product
from typing import Any

import mujoco
import numpy as np

REGION_MARGIN_M = 0.05  # objects slide or topple a little as they settle
MAX_GAP_M = 0.005  # a resting object may be out of contact for an instant
MAX_SPEED_M_S = 0.05


def start_problems(scene: Any) -> list[str]:
    """A sentence for each thing that is amiss in LIBERO's environment, once it has settled."""
    conditions = scene.parsed_problem["initial_state"]
    problems = [f"({' '.join(condition)}) does not hold" for condition in conditions if not _holds(scene, condition)]
    problems += [f"{name} is still moving" for name in scene.objects_dict if _speed(scene, name) > MAX_SPEED_M_S]
    if scene._check_success():
        problems.append("the goal is already met")
    return problems


def _holds(scene: Any, condition: list[str]) -> bool:
    if len(condition) == 2:
        return bool(scene._eval_predicate(condition))
    _, name, support = condition
    if name in scene.fixtures_dict:  # placed by the reset, not by the stored state
        return True
    region = scene.parsed_problem["regions"].get(support)
    body = scene.get_object(region["target"] if region else support)
    if body is not None:
        return _touches(scene, scene.objects_dict[name], body)
    position = scene.sim.data.body_xpos[scene.obj_body_id[name]][:2] - scene.workspace_offset[:2]
    return any(_distance(position, rectangle) <= REGION_MARGIN_M for rectangle in region["ranges"])


def _touches(scene: Any, first: Any, second: Any) -> bool:
    model = scene.sim.model._model
    pairs = product(*([model.geom(name).id for name in body.contact_geoms] for body in (first, second)))
    gaps = (mujoco.mj_geomDistance(model, scene.sim.data._data, *pair, 2 * MAX_GAP_M, None) for pair in pairs)
    return any(gap <= MAX_GAP_M for gap in gaps)


def _distance(position: np.ndarray, rectangle: list[float]) -> float:
    return float(np.linalg.norm(position - np.clip(position, rectangle[:2], rectangle[2:])))


def _speed(scene: Any, name: str) -> float:
    return float(np.linalg.norm(scene.sim.data.get_joint_qvel(scene.objects_dict[name].joints[-1])[:3]))
