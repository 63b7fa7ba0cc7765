"""The MuJoCo model of a floor plan. Nothing in it moves but the camera."""

import mujoco
import numpy as np

from sim_bridges.house.floor_plan import FloorPlan
from sim_bridges.house.primitives import COLOURS, GeomAttributes, box
from vla_core.sites import SiteCamera

CEILING_HEIGHT_M = 2.6
SLAB_THICKNESS_M = 0.1  # of the floors and the ceiling
TILE_COLOURS = {"bathroom": (0.72, 0.78, 0.8), "kitchen": (0.7, 0.68, 0.62)}
FLOORBOARD_COLOUR = (0.62, 0.52, 0.42)
WALL_COLOUR = (0.86, 0.84, 0.8)
CEILING_COLOUR = (1, 1, 1)
LIGHT_DIRECTIONS = ((0.5, 0.3, -1), (-0.6, -0.25, -0.5), (0.2, -0.8, -0.3))
TAPER_SIDES = 24


def compile_model(plan: FloorPlan, camera: SiteCamera) -> mujoco.MjModel:
    spec = mujoco.MjSpec()
    _set_up_rendering(spec, camera)

    def slab(bounds: np.ndarray, bottom: float, top: float, rgb: tuple[float, float, float]) -> None:
        x, y = bounds.mean(axis=0)
        half_x, half_y = (bounds[1] - bounds[0]) / 2
        _add_geom(spec, spec.worldbody, box((x, y, (top + bottom) / 2), (half_x, half_y, (top - bottom) / 2), rgb))

    slab(np.array([(0, 0), plan.size]), CEILING_HEIGHT_M, CEILING_HEIGHT_M + SLAB_THICKNESS_M, CEILING_COLOUR)
    for name, bounds in plan.rooms:
        slab(bounds, -SLAB_THICKNESS_M, 0, TILE_COLOURS.get(name, FLOORBOARD_COLOUR))
    for bounds in plan.walls:
        slab(bounds, 0, CEILING_HEIGHT_M, WALL_COLOUR)
    for item in plan.items:
        x, y, yaw = item.pose
        body = spec.worldbody.add_body(pos=(x, y, item.height_m), quat=(np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)))
        for part in item.parts:
            _add_geom(spec, body, part | {"rgb": part["rgb"] or COLOURS[item.colour]})
    return spec.compile()


def _set_up_rendering(spec: mujoco.MjSpec, camera: SiteCamera) -> None:
    """The camera, the lights, and settings that suit a software rasteriser."""
    visual = spec.visual
    visual.global_.offwidth = camera.width
    visual.global_.offheight = camera.height
    visual.quality.numslices = 16
    visual.quality.numstacks = 10
    visual.quality.numquads = 1
    visual.quality.offsamples = 0
    visual.headlight.ambient = (0.42,) * 3
    visual.headlight.diffuse = (0.15,) * 3
    visual.headlight.specular = (0,) * 3
    spec.stat.extent = 10.0  # m, the unit of the two clipping distances
    visual.map.znear = 0.005
    visual.map.zfar = 10.0
    lamp = {"diffuse": (0.27,) * 3, "specular": (0.08,) * 3, "castshadow": False}
    for direction in LIGHT_DIRECTIONS:
        spec.worldbody.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, dir=direction, **lamp)
    spec.worldbody.add_camera(name=camera.name, fovy=camera.fovy_deg)


def _add_geom(spec: mujoco.MjSpec, body: mujoco.MjsBody, part: GeomAttributes) -> None:
    part = dict(part)
    if circles := part.pop("taper", None):
        angles = np.linspace(0, 2 * np.pi, TAPER_SIDES, endpoint=False)
        points = [(radius * np.cos(angle), radius * np.sin(angle), z) for z, radius in circles for angle in angles]
        part["meshname"] = spec.add_mesh(name=f"taper{len(spec.meshes)}", uservert=np.ravel(points)).name
    kind = getattr(mujoco.mjtGeom, f"mjGEOM_{part.pop('type').upper()}")
    body.add_geom(type=kind, rgba=(*part.pop("rgb"), 1), contype=0, conaffinity=0, **part)
