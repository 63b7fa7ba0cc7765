"""SAPIEN 2 only logs a missing mesh, and the task runs on while its objects fall. Here that is refused."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import sapien.core as sapien
from mani_skill2_real2sim.envs.custom_scenes.base_env import CustomSceneEnv

from vla_core.status import BadSetup

LOADERS = ("add_visual_from_file", "add_nonconvex_collision_from_file", "add_multiple_collisions_from_file")
POINTER = b"version https://git-lfs"
TABLES = {"widowx": ((-0.25, 0.0), (0.33, 0.45)), "google": ((-0.295, 0.21), (0.315, 0.4))}  # centre and half size
WOOD = (0.4, 0.2, 0.08)


class MissingMesh(BadSetup):
    pass


def is_present(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as content:
        return content.read(len(POINTER)) not in (b"", POINTER)


def _require(file: Path) -> None:
    if not is_present(file):
        raise MissingMesh(f"The mesh {file} is missing, so the scene would be wrong. Fetch SimplerEnv's data in full.")


def insist_on_meshes(stand_in: bool) -> None:
    """From now on, in this process. With `stand_in`, a plain box takes the place of a missing table."""

    def checked(load: Callable[..., Any]) -> Callable[..., Any]:
        def load_present(loader: Any, filename: str, *more: Any, **options: Any) -> Any:
            _require(file := Path(filename))
            for mesh in ElementTree.parse(file).iter("mesh") if file.suffix == ".urdf" else ():
                _require(file.parent / mesh.attrib["filename"].removeprefix("package://"))
            return load(loader, filename, *more, **options)

        return load_present

    for name in LOADERS:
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
            environment.arena = _box(environment)

    CustomSceneEnv._load_arena_helper = load_or_stand_in


def _box(environment: Any) -> Any:
    centre, half = TABLES[environment.robot_uid.partition("_")[0]]
    height, builder = environment.scene_table_height, environment._scene.create_actor_builder()
    box = {"pose": sapien.Pose([*centre, height / 2]), "half_size": np.array([*half, height / 2])}
    builder.add_box_collision(**box)
    builder.add_box_visual(**box, color=WOOD)
    return builder.build_static(name="arena")
