"""Building a desk scene from a scene file's content."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from sim_bridges.desk.desk_scene import DeskScene
from sim_bridges.desk.goal_score import Goal
from sim_bridges.desk.scenes.asset_files import AssetFiles
from sim_bridges.desk.scenes.layout import is_clear, sample_pose
from sim_bridges.desk.scenes.props import camera_mount, object_prop, table_prop
from sim_bridges.desk.scenes.schema import ObjectEntry, SceneFile
from vla_core.digests import combined_digest
from vla_core.geometry import Pose
from vla_description.desk import Desk, scatter
from vla_description.parts import Prop


def build_scene(description: SceneFile, folder: Path) -> DeskScene:
    """`folder` is where the paths of its meshes and textures start."""
    files = AssetFiles(folder)
    entries = dict(zip(description.names, description.objects, strict=True))
    props = [object_prop(name, entry, files) for name, entry in entries.items()]
    furniture = (table_prop(description.table, files), *(prop for prop in props if not prop.mass))
    items = tuple(prop for prop in props if prop.mass)
    return DeskScene(
        combined_digest({"": description.model_dump_json(), **files.digests}),
        Desk(furniture, items, camera_mount(description.camera)),
        partial(_scatter, props, entries),
        tuple(
            Goal(goal.instruction, goal.objects, goal.into or goal.onto, inside=bool(goal.into))
            for goal in description.goals
        ),
    )


def _scatter(props: list[Prop], entries: Mapping[str, ObjectEntry], random: np.random.Generator) -> list[Prop]:
    posed = [prop for prop in props if entries[prop.name].position]

    def draw(item: Prop, placed: list[Prop]) -> Pose | None:
        pose = sample_pose(random, entries[item.name])
        return pose if is_clear(replace(item, pose=pose), (*posed, *placed)) else None

    return scatter([prop for prop in props if not entries[prop.name].position], draw)
