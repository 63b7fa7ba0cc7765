"""One LIBERO task, stepped and reset with stock results but without stock's repeated work."""

import copy
from contextlib import suppress

import mujoco
import numpy as np

from sim_bridges.libero.tasks import Task
from sim_bridges.libero.upstream import restore_colours, stock_environment
from vla_core.geometry import Array

SUBSTEPS = 25
SETTLING_STEPS = 10
SETTLE = np.array([0, 0, 0, 0, 0, 0, -1.0])
RESET_IN_MODEL = ("body_pos", "body_quat", "site_rgba")


class Simulation:
    def __init__(self, task: Task) -> None:
        self.task = task
        self._wrapper = stock_environment(task.bddl, use_camera_obs=False, has_offscreen_renderer=False)
        self.env = self._wrapper.env
        self.model, self.data = self.env.sim.model._model, self.env.sim.data._data
        self._starts = task.start_states()
        restore_colours(self.model)
        self._pristine = {name: getattr(self.model, name).copy() for name in RESET_IN_MODEL}
        self.env.hard_reset = False
        # Stock rebuilds the scene on reset, which lists these samplers again. Their draws move the fixtures.
        self.env.object_property_initializers *= 2
        # Stock observes one substep before a step ends: joints after that substep, frames from before it.
        self.seen = mujoco.MjData(self.model)
        self.qpos, self.qvel = self.data.qpos.copy(), self.data.qvel.copy()

    def reset(self, episode: int, seed: int) -> None:
        from robosuite.utils.errors import RandomizationError

        for name, values in self._pristine.items():
            getattr(self.model, name)[:] = values
        robot = self.env.robots[0]
        robot.gripper.current_action = np.zeros(robot.gripper.dof)
        self._wrapper.seed(seed)
        while True:  # stock's own retry loop also swallows every other error, for ever
            with suppress(RandomizationError):
                self.env.reset()
                break
        self._wrapper.set_init_state(self._starts[episode])
        # The controller asks for a forward pass that mj_step1 has just made.
        robot.controller.sim = copy.copy(self.env.sim)
        robot.controller.sim.forward = lambda: None
        for _ in range(SETTLING_STEPS):
            self.step(SETTLE)

    def step(self, action: Array) -> None:
        model, data, robot = self.model, self.data, self.env.robots[0]
        # Stock lights the stove after it has taken the step's frames, so that waits until the next step here.
        self.env._post_process()
        for substep in range(SUBSTEPS):
            mujoco.mj_step1(model, data)
            if substep == 0:
                robot.controller.set_goal(action[:-1])
            robot.control(action, policy_step=False)
            if substep == SUBSTEPS - 2:
                self.seen.qpos = data.qpos
            mujoco.mj_step2(model, data)
            if substep == SUBSTEPS - 2:
                self.qpos, self.qvel = data.qpos.copy(), data.qvel.copy()
        self.success = bool(self.env._check_success())
        mujoco.mj_kinematics(model, self.seen)
        mujoco.mj_comPos(model, self.seen)
        mujoco.mj_camlight(model, self.seen)
