"""The table, the cubes and the arm, tick by tick. Only free cubes collide, and only they need MuJoCo."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from math import dist

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from vla_arena_core.arm import ArenaArm, orientation, tool
from vla_arena_core.layouts import CubeLayout
from vla_arena_core.rules import CUBES, EDGE, PHYSICS_HZ, TABLE_TOP, TABLE_X, TABLE_Z, height_of

SUBSTEPS = 4  # in a tick; MuJoCo's contacts would be too soft at 60 Hz
DROP = 0.006  # at the start
GRASPS, RELEASES = 0.82, 0.38  # values of the grip
GRASP_RADIUS, GRASP_BOX = 0.04, (0.028, 0.020, 0.030)  # along the fingers, up, and across
DAMPING = (0.28, 0.55)  # linear and angular, a second
RIM_HEIGHT, RIM_THICKNESS = 0.16, 0.036
STILL, SLEEP_AFTER = 1e-3, 4  # m/s or rad/s, and ticks
# m/s along x and z. In the contest's engine, resting cubes slide at this speed wherever they lie, and scores show it.
CREEP = (-0.239e-3, -0.1625e-3)
UPRIGHT = (1.0, 0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Snapshot:
    tick: int
    arm: ArenaArm
    cubes: list[list[float]]  # x, y, z and a quaternion as xyzw
    held: int | None


@cache
def _model() -> mujoco.MjModel:
    """The contest averages the friction of two surfaces. Here the fixed one's counts, so it is given that mean."""
    spec = mujoco.MjSpec()
    spec.option.timestep, spec.option.gravity = 1 / PHYSICS_HZ / SUBSTEPS, (0, -9.81, 0)
    box = {
        "type": mujoco.mjtGeom.mjGEOM_BOX,
        "solref": (2.2 * spec.option.timestep, 1),
        "solimp": (0.99, 0.99, 1e-3, 0.5, 2),
    }

    def fixed(position: Sequence[float], half: Sequence[float], friction: float) -> None:
        spec.worldbody.add_geom(pos=position, size=half, friction=((friction + 1.2) / 2, 0, 0), priority=1, **box)

    fixed((0, -0.05, 0), (8, 0.1, 8), 0.95)
    fixed((0, TABLE_TOP - 0.09, 0), (TABLE_X, 0.09, TABLE_Z), 1.05)
    up, thick = RIM_HEIGHT / 2, RIM_THICKNESS / 2
    for side in (-1, 1):
        fixed((side * (TABLE_X - thick), TABLE_TOP + up, 0), (thick, up, TABLE_Z), 0.45)
        fixed((0, TABLE_TOP + up, side * (TABLE_Z - thick)), (TABLE_X, up, thick), 0.45)
    for name in CUBES:
        body = spec.worldbody.add_body()
        body.add_freejoint()
        body.add_geom(name=name, size=(EDGE / 2,) * 3, friction=(1.2, 0, 0), **box)
    model = spec.compile()
    model.dof_damping = np.tile(np.repeat(DAMPING, 3), len(CUBES)) * model.dof_M0
    return model


class World:
    def __init__(self, layout: CubeLayout) -> None:
        self.arm, self.tick = ArenaArm(), 0
        self.held: int | None = None
        self._model = copy(_model())
        self._data = mujoco.MjData(self._model)
        self._poses, self._speeds = self._data.qpos.reshape(-1, 7), self._data.qvel.reshape(-1, 6)
        self._poses[:] = [(x, height_of(0) + DROP, z, *UPRIGHT) for x, z in layout.spots]
        self._still_for = 0

    def snapshot(self) -> Snapshot:
        return Snapshot(self.tick, self.arm, self._poses[:, [0, 1, 2, 4, 5, 6, 3]].tolist(), self.held)

    def step(self, targets: Sequence[float], closed: bool) -> None:
        self.arm, self.tick = self.arm.after(targets, closed), self.tick + 1
        if self.held is None and self.arm.grip >= GRASPS:
            self._hold(self._between_jaws())
        elif self.arm.grip <= RELEASES:
            self._hold(None)
        awake = self._still_for < SLEEP_AFTER
        if awake:
            mujoco.mj_step(self._model, self._data, SUBSTEPS)
        for pose in self._poses:
            if pose[0] > EDGE - TABLE_X + RIM_THICKNESS and pose[2] > EDGE - TABLE_Z + RIM_THICKNESS:
                pose[0] += CREEP[0] / PHYSICS_HZ
                pose[2] += CREEP[1] / PHYSICS_HZ
        if self.held is not None:
            self._poses[self.held], self._speeds[self.held] = (*tool(self.arm.joints), *UPRIGHT), 0
        if awake:
            self._still_for = self._still_for + 1 if np.abs(self._speeds).max() < STILL else 0

    def _between_jaws(self) -> int | None:
        joints, centres = self.arm.joints, self._poses[:, :3].tolist()
        point = tool(joints)
        for away, cube in sorted((dist(centre, point), cube) for cube, centre in enumerate(centres)):
            if away < GRASP_RADIUS:
                hand = Rotation.from_quat(orientation(joints[0], sum(joints[1:])))
                if np.all(np.abs(hand.apply(np.subtract(centres[cube], point), inverse=True)) <= GRASP_BOX):
                    return cube
        return None

    def _hold(self, cube: int | None) -> None:
        if cube != self.held:
            self.held, self._still_for = cube, 0
            for index, name in enumerate(CUBES):
                geom = self._model.geom(name)
                geom.contype = geom.conaffinity = index != cube
