"""Episode grids of SimplerEnv's tasks, as its own evaluation scripts lay them out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

Build = dict[str, Any]  # `gym.make`'s arguments, with the environment's name as `id`


@dataclass(frozen=True)
class Episode:
    """One point of a grid: the environment to make, and where the robot and the objects start."""

    build: Build  # a worker builds one environment in its life
    base: tuple[float, float, float] = (0.0, 0.0, 0.0)  # x, y, and the turn from facing -x
    objects: int | tuple[float, float] = 0  # the number of their layout, or where one of them starts
    drawn: bool = False  # the environment draws its object, so each episode needs a seed of its own


GOOGLE_ARGUMENTS = {
    "robot": "google_robot_static",
    "control_freq": 3,
    "sim_freq": 513,
    "control_mode": "arm_pd_ee_delta_pose_align_interpolate_by_planner"
    "_gripper_pd_joint_target_delta_pos_interpolate_by_planner",
}
WIDOWX_ARGUMENTS = {
    "robot": "widowx",
    "control_freq": 5,
    "sim_freq": 500,
    "control_mode": "arm_pd_ee_target_delta_pose_align2_gripper_pd_joint_pos",
}
TABLE_SCENE = "google_pick_coke_can_1_v4"
ARM_COLOURS = (
    None,
    "recolor_tabletop_visual_matching_1",
    "recolor_tabletop_visual_matching_2",
    "recolor_cabinet_visual_matching_1",
)
TABLE_VARIANTS: tuple[Build, ...] = (
    {},
    *({"scene_name": f"Baked_sc1_staging_objaverse_cabinet{number}_h870"} for number in (1, 2)),
    *({"scene_name": f"{TABLE_SCENE}_alt_background{number}"} for number in ("", "_2")),
    *({f"slightly_{light}_lighting": True} for light in ("darker", "brighter")),
)
CABINET_VARIANTS: tuple[Build, ...] = (
    {},
    *({"scene_name": f"modern_{room}_no_roof"} for room in ("bedroom", "office")),
    *({"light_mode": light} for light in ("brighter", "darker")),
    *({"station_name": f"mk_station{number}"} for number in (2, 3)),
)
CABINET_VIEWS = {  # by the photograph behind each
    "a0": (0.644, -0.179, -0.03),
    "a1": (0.765, -0.182, -0.02),
    "a2": (0.889, -0.203, -0.06),
    "b0": (0.652, 0.009, 0.0),
    "b1": (0.752, 0.009, 0.0),
    "b2": (0.851, 0.035, 0.0),
    "c0": (0.665, 0.224, 0.0),
    "c1": (0.765, 0.222, -0.025),
    "c2": (0.865, 0.222, -0.025),
}
ALTERNATIVE_CAMERAS = ("AltGoogleCamera", "AltGoogleCamera2")
BRIDGE_LAYOUTS = 24
MOVE_NEAR_LAYOUTS = 60


def _position_grid(xs: tuple[float, float, int], ys: tuple[float, float, int]) -> list[tuple[float, float]]:
    """A grid of positions. Each axis is given as its first value, its last and their number."""
    return list(product(np.linspace(*xs).tolist(), np.linspace(*ys).tolist()))


def _visual_matching(photograph: str, camera: str = "overhead_camera") -> Build:
    """The arguments for visual matching, which lays a real photograph behind the simulated objects."""
    return {"rgb_overlay_path": f"real_inpainting/{photograph}.png", "rgb_overlay_cameras": [camera]}


def bridge(variants: bool, name: str, sink: bool = False) -> Iterator[Episode]:
    """The WidowX tasks, which have no variants."""
    if variants:
        return
    build = WIDOWX_ARGUMENTS | {"id": name, "scene_name": "bridge_table_1_v2" if sink else "bridge_table_1_v1"}
    build |= _visual_matching("bridge_sink" if sink else "bridge_real_eval_1", "3rd_view_camera")
    if sink:
        build["robot"] = "widowx_sink_camera_setup"
    base = (0.127, 0.06, 0.0) if sink else (0.147, 0.028, 0.0)
    for number in range(BRIDGE_LAYOUTS):
        yield Episode(build, base, number)


def pick(variants: bool, poses: tuple[str, ...], thing: str = "OpenedCokeCan") -> Iterator[Episode]:
    appearances: list[Build] = [
        _visual_matching("google_coke_can_real_eval_1") | {"urdf_version": colour} for colour in ARM_COLOURS
    ]
    if variants:
        crowded = {"id": f"GraspSingle{thing}DistractorInScene-v0"}
        others = [crowded, crowded | {"distractor_config": "more"}]
        others += [{"id": f"GraspSingle{thing}{camera}InScene-v0"} for camera in ALTERNATIVE_CAMERAS]
        appearances = [*TABLE_VARIANTS, *others] if thing == "OpenedCokeCan" else []
    for appearance, pose, position in product(appearances, poses, _position_grid((-0.35, -0.12, 5), (-0.02, 0.42, 5))):
        build = GOOGLE_ARGUMENTS | {"id": f"GraspSingle{thing}InScene-v0", "scene_name": TABLE_SCENE}
        if pose:
            build[pose] = True
        yield Episode(build | appearance, (0.35, 0.20, 0.0), position, drawn=not pose)


def move_near(variants: bool, version: int) -> Iterator[Episode]:
    matched = _visual_matching("google_move_near_real_eval_1") | {"id": f"MoveNearGoogleBakedTexInScene-v{version}"}
    appearances: list[Build] = [matched | {"urdf_version": colour} for colour in ARM_COLOURS]
    if variants:
        appearances = [
            *TABLE_VARIANTS,
            {"no_distractor": True},
            *({"id": f"MoveNear{camera}InScene-v0"} for camera in ALTERNATIVE_CAMERAS),
        ]
    build = GOOGLE_ARGUMENTS | {"id": "MoveNearGoogleInScene-v0", "scene_name": TABLE_SCENE}
    for appearance, number in product(appearances, range(MOVE_NEAR_LAYOUTS)):
        yield Episode(build | appearance, (0.35, 0.21, -0.09), number)


def _cabinets(variants: bool, name: str, drawers: tuple[str, ...], near_only: bool) -> Iterator[Episode]:
    """`name` has a field for the drawer. With `near_only`, the robot starts only in the row nearest the cabinet."""
    for drawer in drawers:
        environment = name.format(drawer.capitalize()) + "DrawerCustomInScene-v0"
        build = GOOGLE_ARGUMENTS | {"id": environment, "shader_dir": "rt"}
        if variants:
            build["scene_name"] = "frl_apartment_stage_simple"
            bases = _position_grid((0.65, 0.85, 1 if near_only else 3), (-0.2, 0.2, 3))
            for appearance, (x, y) in product(CABINET_VARIANTS, bases):
                yield Episode(build | appearance, (x, y, 0.0), (0.0, 0.0))
            continue
        build |= {"scene_name": "dummy_drawer", "station_name": "mk_station_recolor", "light_mode": "simple"}
        for colour, (view, base) in product(ARM_COLOURS, CABINET_VIEWS.items()):
            if view.endswith("0") or not near_only:
                arm = {"urdf_version": colour, "disable_bad_material": True}
                yield Episode(build | _visual_matching(f"open_drawer_{view}") | arm, base, (0.0, 0.0))


def drawer(variants: bool, verb: str, drawers: tuple[str, ...]) -> Iterator[Episode]:
    return _cabinets(variants, verb.capitalize() + "{}", drawers, near_only=False)


def into_drawer(variants: bool, drawers: tuple[str, ...], apple: bool = False) -> Iterator[Episode]:
    for view in _cabinets(variants, "PlaceIntoClosed{}", drawers, near_only=True):
        if apple:
            chosen = replace(view, build=view.build | {"model_ids": "apple" if variants else "baked_apple_v2"})
        else:
            chosen = replace(view, drawn=True)
        for position in _position_grid((-0.08, -0.02, 3), (-0.02, 0.08, 3)):
            yield replace(chosen, objects=position)
