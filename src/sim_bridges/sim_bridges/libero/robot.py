"""LIBERO's Panda as a Robot."""

import numpy as np

from sim_bridges.libero import panda
from sim_bridges.libero.simulation import Simulation
from sim_bridges.libero.tasks import suite_tasks
from sim_bridges.mujoco_world.cameras import Cameras
from sim_bridges.mujoco_world.objects import read_object, solid_geoms
from vla_core.geometry import Array, Pose
from vla_core.robot import Frame, Robot, RobotState
from vla_core.scene import Scene
from vla_core.suite import EpisodeSetup

COLLISION_GROUP = 0


class LiberoRobot(Robot):
    simulation: Simulation

    def __init__(self) -> None:
        self._loaded = False

    def reset(self, setup: EpisodeSetup) -> None:
        task = suite_tasks(setup.suite)[setup.task]
        if self._loaded and task == self.simulation.task:
            self.simulation.reset(setup.episode, setup.seed)
            return
        self.close()
        self.simulation = Simulation(task)
        self.simulation.reset(setup.episode, setup.seed)
        model = self.simulation.model
        self.spec = panda.panda_spec(model, self.simulation.seen)
        self._cameras = Cameras(model, dict(zip(panda.CAMERAS, self.spec.cameras, strict=True)), (COLLISION_GROUP,))
        joints = [model.joint(name).id for name in self.spec.joint_names]
        self._positions, self._velocities = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        self._loaded = True

    def apply(self, action: Array) -> None:
        self.simulation.step(action)

    def state(self) -> RobotState:
        positions, velocities = self.simulation.qpos[self._positions], self.simulation.qvel[self._velocities]
        return RobotState(
            positions, velocities, panda.tool_pose(self.simulation.seen), float(positions[-2] - positions[-1])
        )

    def frame(self, camera: str, depth: bool = False) -> Frame:
        return self._cameras.render(self.simulation.seen, camera, depth)

    def camera_pose(self, camera: str) -> Pose:
        return self._cameras.pose(self.simulation.seen, camera)

    def scene(self) -> Scene:
        """Sorted by name: the task file lists the objects of interest first."""
        env, model, data = self.simulation.env, self.simulation.model, self.simulation.seen
        listed = {model.body(item.root_body).id: item for item in (*env.objects, *env.fixtures)}
        robot = model.body_rootid[model.body(panda.HAND).id]
        objects = []
        for root in np.unique(model.body_rootid):
            geoms = solid_geoms(model, root)
            if root == robot or not len(geoms):
                continue
            if root in listed:
                name, label = listed[root].name, listed[root].name.rstrip("_0123456789")
            else:
                name = label = model.body(root).name if root else "room"
            objects.append(read_object(model, data, geoms, name, label.replace("_", " ")))
        return Scene(tuple(sorted(objects, key=lambda item: item.name)))

    def succeeded(self) -> bool:
        return self.simulation.success

    def close(self) -> None:
        if self._loaded:
            self._loaded = False
            self._cameras.close()
