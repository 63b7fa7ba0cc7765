"""The arena's physics: the table, the cubes and the arm, tick by tick. MuJoCo moves only the free cubes."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache
from math import dist

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from vla_arena_core.arm import ArenaArm, orientation, tool_position
from vla_arena_core.layouts import CubeLayout
from vla_arena_core.rules import (
    ARENA_TABLE_HEIGHT_M,
    CUBE_COLOURS,
    CUBE_EDGE_M,
    PHYSICS_HZ,
    TABLE_HALF_X_M,
    TABLE_HALF_Z_M,
    layer_height,
)

SUBSTEPS_PER_TICK = 4  # MuJoCo's contacts would be too soft at 60 Hz
START_DROP_M = 0.006  # cubes start this far above the table
GRASP_AT_GRIP = 0.82
RELEASE_AT_GRIP = 0.38
# To be grasped, a cube's centre must lie within both this sphere and this box around the tool point.
GRASP_RADIUS_M = 0.04
GRASP_HALF_BOX_M = (0.028, 0.020, 0.030)  # along the fingers, up, and across
CUBE_DAMPING_PER_S = (0.28, 0.55)  # linear and angular
RIM_HEIGHT_M = 0.16
RIM_THICKNESS_M = 0.036
CUBE_FRICTION = 1.2
FLOOR_FRICTION = 0.95
TABLE_FRICTION = 1.05
RIM_FRICTION = 0.45
REST_SPEED = 1e-3  # m/s or rad/s
SLEEP_AFTER_TICKS = 4  # at rest; MuJoCo is then not stepped until a cube is grasped or released
# Along x and z. In the contest's engine, resting cubes slide at this speed wherever they lie, and scores show it.
CREEP_VELOCITY_M_S = (-0.239e-3, -0.1625e-3)
IDENTITY_WXYZ = (1.0, 0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Snapshot:
    """The world's state at one tick."""

    tick: int
    arm: ArenaArm
    cubes: list[list[float]]  # x, y, z and a quaternion as xyzw
    held: int | None


@cache
def _model() -> mujoco.MjModel:
    """The contest averages the friction of two surfaces. Here only the fixed one's counts, so it gets that mean."""
    spec = mujoco.MjSpec()
    spec.option.timestep = 1 / PHYSICS_HZ / SUBSTEPS_PER_TICK
    spec.option.gravity = (0, -9.81, 0)
    box = {
        "type": mujoco.mjtGeom.mjGEOM_BOX,
        "solref": (2.2 * spec.option.timestep, 1),
        "solimp": (0.99, 0.99, 1e-3, 0.5, 2),
    }

    def add_fixed_box(position: Sequence[float], half_size: Sequence[float], friction: float) -> None:
        mean_friction = (friction + CUBE_FRICTION) / 2
        spec.worldbody.add_geom(pos=position, size=half_size, friction=(mean_friction, 0, 0), priority=1, **box)

    add_fixed_box((0, -0.05, 0), (8, 0.1, 8), FLOOR_FRICTION)
    add_fixed_box((0, ARENA_TABLE_HEIGHT_M - 0.09, 0), (TABLE_HALF_X_M, 0.09, TABLE_HALF_Z_M), TABLE_FRICTION)
    half_height = RIM_HEIGHT_M / 2
    half_thickness = RIM_THICKNESS_M / 2
    for side in (-1, 1):
        add_fixed_box(
            (side * (TABLE_HALF_X_M - half_thickness), ARENA_TABLE_HEIGHT_M + half_height, 0),
            (half_thickness, half_height, TABLE_HALF_Z_M),
            RIM_FRICTION,
        )
        add_fixed_box(
            (0, ARENA_TABLE_HEIGHT_M + half_height, side * (TABLE_HALF_Z_M - half_thickness)),
            (TABLE_HALF_X_M, half_height, half_thickness),
            RIM_FRICTION,
        )
    for name in CUBE_COLOURS:
        body = spec.worldbody.add_body()
        body.add_freejoint()
        body.add_geom(name=name, size=(CUBE_EDGE_M / 2,) * 3, friction=(CUBE_FRICTION, 0, 0), **box)
    model = spec.compile()
    model.dof_damping = np.tile(np.repeat(CUBE_DAMPING_PER_S, 3), len(CUBE_COLOURS)) * model.dof_M0
    return model


class World:
    """One episode's simulation. A held cube follows the tool point, upright, and collides with nothing."""

    def __init__(self, layout: CubeLayout) -> None:
        self.arm = ArenaArm()
        self.tick = 0
        self.held: int | None = None  # the index of the cube in the gripper
        self.creep_enabled = True
        self._model = copy(_model())
        self._data = mujoco.MjData(self._model)
        self._poses = self._data.qpos.reshape(-1, 7)  # views into MuJoCo's state, with a row for each cube
        self._velocities = self._data.qvel.reshape(-1, 6)
        self._poses[:] = [(x, layer_height(0) + START_DROP_M, z, *IDENTITY_WXYZ) for x, z in layout.positions]
        self._ticks_at_rest = 0

    @property
    def is_at_rest(self) -> bool:
        """Whether the free cubes have stopped moving, apart from their creep."""
        return self._ticks_at_rest >= SLEEP_AFTER_TICKS

    def snapshot(self) -> Snapshot:
        poses_xyzw = self._poses[:, [0, 1, 2, 4, 5, 6, 3]]
        return Snapshot(self.tick, self.arm, poses_xyzw.tolist(), self.held)

    def step(self, targets: Sequence[float], closed: bool) -> None:
        self.arm = self.arm.after(targets, closed)
        self.tick += 1
        if self.held is None and self.arm.grip >= GRASP_AT_GRIP:
            self._set_held(self._cube_between_jaws())
        elif self.arm.grip <= RELEASE_AT_GRIP:
            self._set_held(None)
        awake = not self.is_at_rest
        if awake:
            mujoco.mj_step(self._model, self._data, SUBSTEPS_PER_TICK)
        if self.creep_enabled:
            self._creep()
        if self.held is not None:
            self._poses[self.held] = (*tool_position(self.arm.joints), *IDENTITY_WXYZ)
            self._velocities[self.held] = 0
        if awake:
            self._ticks_at_rest = self._ticks_at_rest + 1 if np.abs(self._velocities).max() < REST_SPEED else 0

    def _creep(self) -> None:
        """Cubes creep until they are near the rim."""
        for pose in self._poses:
            if (
                pose[0] > CUBE_EDGE_M - TABLE_HALF_X_M + RIM_THICKNESS_M
                and pose[2] > CUBE_EDGE_M - TABLE_HALF_Z_M + RIM_THICKNESS_M
            ):
                pose[0] += CREEP_VELOCITY_M_S[0] / PHYSICS_HZ
                pose[2] += CREEP_VELOCITY_M_S[1] / PHYSICS_HZ

    def _cube_between_jaws(self) -> int | None:
        joints = self.arm.joints
        centres = self._poses[:, :3].tolist()
        point = tool_position(joints)
        for distance, cube in sorted((dist(centre, point), cube) for cube, centre in enumerate(centres)):
            if distance < GRASP_RADIUS_M:
                hand = Rotation.from_quat(orientation(joints[0], sum(joints[1:])))
                offset_in_hand = hand.apply(np.subtract(centres[cube], point), inverse=True)
                if np.all(np.abs(offset_in_hand) <= GRASP_HALF_BOX_M):
                    return cube
        return None

    def _set_held(self, cube: int | None) -> None:
        if cube != self.held:
            self.held = cube
            self._ticks_at_rest = 0
            for index, name in enumerate(CUBE_COLOURS):
                geom = self._model.geom(name)
                geom.contype = geom.conaffinity = index != cube
