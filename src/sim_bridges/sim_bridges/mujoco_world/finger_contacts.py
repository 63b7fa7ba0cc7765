"""Finger contacts: which of a scene's loose objects and jointed parts each finger touches."""

from collections.abc import Mapping, Sequence

import mujoco
import numpy as np

from vla_core.ground_truth import ObjectSamples

NEITHER = -1


class ObjectSampler:
    """Samples objects' positions and finger contacts. It is cheap enough for every step."""

    def __init__(self, model: mujoco.MjModel, names_by_body: Mapping[int, str], finger_joints: Sequence[str]) -> None:
        self._names = tuple(names_by_body.values())
        self._bodies = np.array(list(names_by_body), int)
        finger_bodies = [model.joint(joint).bodyid[0] for joint in finger_joints]
        self._object_of_geom = _indices_by_geom(model, list(names_by_body))
        self._finger_of_geom = _indices_by_geom(model, finger_bodies)
        self._is_finger = np.array(self._finger_of_geom) != NEITHER

    def sample(self, data: mujoco.MjData) -> ObjectSamples:
        pairs = data.contact.geom
        touching = set()
        for contact in self._is_finger[pairs].nonzero()[0].tolist():
            first, second = pairs[contact].tolist()
            finger, other = (first, second) if self._finger_of_geom[first] != NEITHER else (second, first)
            touching.add((self._object_of_geom[other], self._finger_of_geom[finger]))
        fingers = np.zeros(len(self._names), np.uint8)
        for index, _ in touching:
            if index != NEITHER:
                fingers[index] += 1
        return ObjectSamples(self._names, data.xipos[self._bodies], fingers)


def _indices_by_geom(model: mujoco.MjModel, bodies: Sequence[int]) -> list[int]:
    """For each geom, the index of the body that it is fixed to."""
    indices = {int(body): index for index, body in enumerate(bodies)}
    return [indices.get(body, NEITHER) for body in model.body_weldid[model.geom_bodyid].tolist()]
