"""A plan as a MuJoCo model. Nothing in it moves but the camera."""

import mujoco
import numpy as np

from sim_bridges.house.floor_plan import FloorPlan
from sim_bridges.house.furnishings import COLOURS, THINGS, Part, box
from vla_core.sites import CAMERA

CEILING = 2.6
FLOORS = {"bathroom": (0.72, 0.78, 0.8), "kitchen": (0.7, 0.68, 0.62)}
BOARDS, PLASTER = (0.62, 0.52, 0.42), (0.86, 0.84, 0.8)
LIGHTS = ((0.5, 0.3, -1), (-0.6, -0.25, -0.5), (0.2, -0.8, -0.3))
SIDES = 24  # of a taper


def compiled(plan: FloorPlan) -> mujoco.MjModel:
    spec = mujoco.MjSpec()
    view = spec.visual
    view.global_.offwidth, view.global_.offheight = CAMERA.width, CAMERA.height
    view.quality.numslices, view.quality.numstacks, view.quality.numquads, view.quality.offsamples = 16, 10, 1, 0
    view.headlight.ambient, view.headlight.diffuse, view.headlight.specular = (0.42,) * 3, (0.15,) * 3, (0,) * 3
    spec.stat.extent, view.map.znear, view.map.zfar = 10.0, 0.005, 10.0
    for direction in LIGHTS:
        lamp = {"diffuse": (0.27,) * 3, "specular": (0.08,) * 3, "castshadow": False}
        spec.worldbody.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, dir=direction, **lamp)
    spec.worldbody.add_camera(name=CAMERA.name, fovy=CAMERA.fovy_deg)

    def slab(bounds: np.ndarray, bottom: float, top: float, rgb: tuple[float, float, float]) -> None:
        (x, y), (a, b) = bounds.mean(axis=0), (bounds[1] - bounds[0]) / 2
        _add(spec, spec.worldbody, box((x, y, (top + bottom) / 2), (a, b, (top - bottom) / 2), rgb))

    slab(np.array([(0, 0), plan.size]), CEILING, CEILING + 0.1, (1, 1, 1))
    for name, bounds in plan.rooms:
        slab(bounds, -0.1, 0, FLOORS.get(name, BOARDS))
    for bounds in plan.walls:
        slab(bounds, 0, CEILING, PLASTER)
    for item in plan.items:
        x, y, yaw = item.stand
        body = spec.worldbody.add_body(pos=(x, y, 0), quat=(np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)))
        for part in THINGS[item.name]:
            _add(spec, body, part | {"rgb": part["rgb"] or COLOURS[item.colour]})
    return spec.compile()


def _add(spec: mujoco.MjSpec, body: mujoco.MjsBody, part: Part) -> None:
    part = dict(part)
    if circles := part.pop("taper", None):
        angles = np.linspace(0, 2 * np.pi, SIDES, endpoint=False)
        points = [(radius * np.cos(angle), radius * np.sin(angle), z) for z, radius in circles for angle in angles]
        part["meshname"] = spec.add_mesh(name=f"taper{len(spec.meshes)}", uservert=np.ravel(points)).name
    kind = getattr(mujoco.mjtGeom, f"mjGEOM_{part.pop('type').upper()}")
    body.add_geom(type=kind, rgba=(*part.pop("rgb"), 1), contype=0, conaffinity=0, **part)
