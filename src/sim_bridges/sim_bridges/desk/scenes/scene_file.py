"""Reading a scene file, and checking that its desk can be simulated."""

from pathlib import Path

import mujoco

from sim_bridges.desk.desk_scene import DeskScene
from sim_bridges.desk.scenes.builder import build_scene
from sim_bridges.desk.scenes.schema import SceneFile
from vla_core.config.files import read_yaml
from vla_core.status import Refused
from vla_core.suite import EpisodeSetup
from vla_description import piper
from vla_description.mjcf import desk_mjcf

MAX_SCENE_BYTES = 256 * 1024
MAX_OVERLAP_M = 0.002


def read_scene(path: Path) -> DeskScene:
    description = SceneFile.parse(read_yaml(path, MAX_SCENE_BYTES), str(path))
    try:
        scene = build_scene(description, path.parent)
        _check_start(scene, EpisodeSetup(str(path)))
    except Refused as refused:
        raise Refused(f"{path}: {refused}") from None
    return scene


def _check_start(scene: DeskScene, setup: EpisodeSetup) -> None:
    """Objects that overlap would fly apart at the first step."""
    try:
        model = mujoco.MjModel.from_xml_string(*desk_mjcf(scene.desk))
    except ValueError as error:
        cause = str(error).splitlines()[0].removeprefix("Error: ")
        raise Refused(f"MuJoCo cannot build the scene: {cause}.") from None
    data = mujoco.MjData(model)
    data.qpos[: len(piper.HOME)] = piper.HOME
    for name, values in scene.layout(setup).items():
        data.joint(name).qpos = values
    mujoco.mj_fwdPosition(model, data)
    for geoms, distance in zip(data.contact.geom, data.contact.dist, strict=True):
        if distance < -MAX_OVERLAP_M:
            names = (model.body(root).name for root in model.body_rootid[model.geom_bodyid[geoms]])
            first, second = ("the arm" if name == "base_link" else f"'{name}'" for name in names)
            raise Refused(
                f"At the start, {first} and {second} overlap by {-1000 * distance:.0f} mm. "
                "Move one, or raise it with a z in its `position`."
            )
