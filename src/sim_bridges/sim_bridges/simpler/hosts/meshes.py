"""Missing-mesh check. SAPIEN 2 only logs a missing mesh, and the task would run on while its objects fall."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import sapien.core as sapien
from mani_skill2_real2sim.envs.custom_scenes.base_env import CustomSceneEnv

from vla_core.status import BadSetup

MESH_LOADERS = ("add_visual_from_file", "add_nonconvex_collision_from_file", "add_multiple_collisions_from_file")
LFS_POINTER_PREFIX = b"version https://git-lfs"
# The centre and the half size of the box that stands in for each robot's table.
STAND_IN_TABLES_M = {"widowx": ((-0.25, 0.0), (0.33, 0.45)), "google": ((-0.295, 0.21), (0.315, 0.4))}
STAND_IN_COLOUR = (0.4, 0.2, 0.08)


class MissingMesh(BadSetup):
    """A mesh file is absent, is empty, or is only a Git LFS pointer."""


def is_present(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as content:
        return content.read(len(LFS_POINTER_PREFIX)) not in (b"", LFS_POINTER_PREFIX)


def _require(file: Path) -> None:
    if not is_present(file):
        raise MissingMesh(f"The mesh {file} is missing, so the scene would be wrong. Fetch SimplerEnv's data in full.")


def install_mesh_checks(stand_in: bool) -> None:
    """Patch SAPIEN's loaders in this process. With `stand_in`, a plain box takes the place of a missing table."""

    def checked(load: Callable[..., Any]) -> Callable[..., Any]:
        def load_present(loader: Any, filename: str, *more: Any, **options: Any) -> Any:
            file = Path(filename)
            _require(file)
            if file.suffix == ".urdf":
                for mesh in ElementTree.parse(file).iter("mesh"):
                    _require(file.parent / mesh.attrib["filename"].removeprefix("package://"))
            return load(loader, filename, *more, **options)

        return load_present

    for name in MESH_LOADERS:
        setattr(sapien.ActorBuilder, name, checked(getattr(sapien.ActorBuilder, name)))
    sapien.URDFLoader.load = checked(sapien.URDFLoader.load)
    load_arena = CustomSceneEnv._load_arena_helper

    def load_or_stand_in(environment: Any, add_collision: bool = True) -> None:
        try:
            load_arena(environment, add_collision)
        except MissingMesh as missing:
            if not add_collision:  # a room behind a cabinet
                raise
            if not stand_in:
                raise BadSetup(f"{missing} Or add --stand-in, for a plain box in the table's place.") from None
            environment.arena = _stand_in_table(environment)

    CustomSceneEnv._load_arena_helper = load_or_stand_in


def _stand_in_table(environment: Any) -> Any:
    centre, half = STAND_IN_TABLES_M[environment.robot_uid.partition("_")[0]]
    height = environment.scene_table_height
    builder = environment._scene.create_actor_builder()
    box = {"pose": sapien.Pose([*centre, height / 2]), "half_size": np.array([*half, height / 2])}
    builder.add_box_collision(**box)
    builder.add_box_visual(**box, color=STAND_IN_COLOUR)
    return builder.build_static(name="arena")
