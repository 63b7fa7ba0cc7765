"""LIBERO-Plus's arenas, added objects and arm poses, which its sources define as thousands of generated classes."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sim_bridges.libero.files import read_constant, read_source

BASE_PROBLEM = re.compile(r"libero_\w+?_manipulation")  # each arena's name begins with that of one of LIBERO's


@dataclass(frozen=True)
class Arena:
    """A room with other lights or textures. Its paths are relative to a folder of assets."""

    base_problem: str
    scene_xml: str
    floor_texture: str
    wall_texture: str

    @property
    def files(self) -> list[str]:
        return [self.scene_xml, f"textures/{self.floor_texture}", f"textures/{self.wall_texture}"]


def find_arena(folder: Path, problem: str) -> Arena | None:
    """None for LIBERO's own, and for one that LIBERO-Plus does not define."""
    base = BASE_PROBLEM.match(problem)
    if base is None or base[0] == problem:
        return None
    source = folder / "envs" / "problems" / f"{base[0]}.py"
    classes = _classes(source) if source.is_file() else {}
    if problem not in classes:
        return None
    inherited_and_own = classes[base[0]] + classes[problem]
    settings = dict(re.findall(r'"(scene_xml|floor_style|wall_style)":\s*"(.+?)"', inherited_and_own))
    return Arena(
        base[0],
        settings["scene_xml"],
        _styles(folder, "FLOOR_STYLE")[settings["floor_style"]],
        _styles(folder, "WALL_STYLE")[settings["wall_style"]],
    )


@cache
def added_objects(folder: Path) -> dict[str, str]:
    """Each type's model, relative to a folder of assets. LIBERO spells the class `Apple_12` as `apple__1_2`."""
    source = read_source(folder / "envs" / "objects" / "custom_objects.py")
    models = re.findall(r'class (\w+)\(CustomObjects\):.*?"assets/(.+?)"', source, re.DOTALL)
    return {re.sub(r"(?!^)([A-Z\d])", r"_\1", name).lower(): model for name, model in models}


@cache
def arm_starts(folder: Path) -> dict[int, tuple[float, ...]]:
    """Joint angles in rad, by the number in a variant's name. The arm on the ground has the same."""
    source = read_source(folder / "envs" / "robots" / "mounted_panda.py")
    poses = re.findall(r"class MountedPanda(\d+)\(.*?np\.array\(\[(.*?)\]", source, re.DOTALL)
    return {int(number): tuple(map(float, angles.split(","))) for number, angles in poses}


@cache
def _classes(source: Path) -> dict[str, str]:
    """The text of each class up to the end of its constructor, by its name in lower case."""
    definitions = read_source(source).split("\nclass ")[1:]
    return {text.partition("(")[0].lower(): text.partition("super()")[0] for text in definitions}


@cache
def _styles(folder: Path, name: str) -> dict[str, str]:
    return dict(read_constant(folder / "envs" / "arenas" / "style.py", name))
