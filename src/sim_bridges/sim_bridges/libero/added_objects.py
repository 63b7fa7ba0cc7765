"""Registers the object types of LIBERO-PRO and LIBERO-Plus with LIBERO, which must have been imported."""

from functools import partial
from math import pi
from typing import Any

import libero.libero
from libero.libero.envs.base_object import OBJECTS_DICT
from robosuite.models.objects import MujocoXMLObject
from robosuite.utils.mjcf_utils import new_body

from sim_bridges.libero.assets import PRO_MODELS, PRO_TYPES, folder_with, plus_models

FREE_JOINT = {"type": "free", "damping": "0.0005"}


def register(types: list[str]) -> None:
    for kind in types:
        if kind in PRO_TYPES:
            OBJECTS_DICT[kind] = partial(_pro_object, kind)
        elif kind in plus_models():
            OBJECTS_DICT[kind] = partial(PlusObject, kind)


def _pro_object(kind: str, **options: Any) -> Any:
    """LIBERO's classes take a model's name, and look for it in one global folder."""
    own_assets = libero.libero._assets_path_cache
    libero.libero._assets_path_cache = str(folder_with(PRO_MODELS[kind]))
    try:
        return OBJECTS_DICT[PRO_TYPES[kind]](obj_name=kind, **options)
    finally:
        libero.libero._assets_path_cache = own_assets


class PlusObject(MujocoXMLObject):
    """A distractor of LIBERO-Plus."""

    def __init__(self, kind: str, name: str) -> None:
        model = plus_models()[kind]
        super().__init__(f"{folder_with(model)}/{model}", name, [dict(FREE_JOINT)], duplicate_collision_geoms=False)
        self.category_name = kind
        self.object_properties: dict[str, Any] = {"vis_site_names": {}}
        self.rotation = {"x": (-pi / 2, -pi / 2), "y": (-pi, -pi), "z": (pi, pi)}
        self.rotation_axis = None

    def _get_object_subtree(self) -> Any:
        """Some models lack the outer body that robosuite expects round the object's."""
        if (bare := self.worldbody.find("./body[@name='object']")) is None:
            return super()._get_object_subtree()
        outer = new_body("outer")
        outer.append(bare)
        self.worldbody.append(outer)
        subtree = super()._get_object_subtree()
        self.worldbody.remove(outer)
        return subtree
