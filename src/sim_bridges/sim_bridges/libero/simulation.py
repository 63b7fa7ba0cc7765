"""One LIBERO task, stepped and reset with stock results but without stock's repeated work."""

from contextlib import suppress

import mujoco
import numpy as np

from sim_bridges.libero.tasks import LiberoTask
from sim_bridges.libero.upstream import restore_colours, stock_environment
from vla_core.geometry import Array
from vla_core.status import BadSetup

SUBSTEPS = 25
SETTLING_STEPS = 10
SETTLE = np.array([0, 0, 0, 0, 0, 0, -1.0])
RESET_IN_MODEL = ("body_pos", "body_quat", "site_rgba")
PLACEMENT_TRIES = 20


class Simulation:
    def __init__(self, task: LiberoTask) -> None:
        self.task = task
        self._wrapper = stock_environment(task.bddl, use_camera_obs=False, has_offscreen_renderer=False)
        self.env = self._wrapper.env
        self.model, self.data = self.env.sim.model._model, self.env.sim.data._data
        self._starts = task.start_states()
        if self._starts is not None and self._starts.shape[1] != 1 + self.model.nq + self.model.nv:
            raise BadSetup(f"{task.states} does not fit the scene of {task.bddl}.")
        restore_colours(self.model)
        self.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_SENSOR  # nothing reads the wrist's force sensor
        self._pristine = {name: getattr(self.model, name).copy() for name in RESET_IN_MODEL}
        self.env.hard_reset = False
        self.env._observables = {}  # stock's own observations, which nothing reads either
        # Stock rebuilds the scene on reset, which lists these samplers again. Their draws move the fixtures.
        self.env.object_property_initializers *= 2
        # Stock samples joints after one substep, and frames from before it. Setting a start state advances its
        # sampling clock, which makes that the last substep but one.
        self._sampled = SUBSTEPS - (1 if self._starts is None else 2)
        self.seen = mujoco.MjData(self.model)
        self.qpos, self.qvel = self.data.qpos.copy(), self.data.qvel.copy()

    def reset(self, episode: int, seed: int) -> None:
        from sim_bridges.libero.controller import LeanController  # robosuite must be configured first

        robot = self.env.robots[0]
        robot.gripper.current_action = np.zeros(robot.gripper.dof)
        self._wrapper.seed(seed)
        self._place_objects()
        if self._starts is not None:
            self._wrapper.set_init_state(self._starts[episode])
        self._controller = LeanController(self.model, self.data, robot)
        for _ in range(SETTLING_STEPS):
            self.step(SETTLE)

    def step(self, action: Array) -> None:
        model, data, controller = self.model, self.data, self._controller
        # Stock lights the stove after it has taken the step's frames, so that waits until the next step here.
        self.env._post_process()
        for substep in range(SUBSTEPS):
            mujoco.mj_step1(model, data)
            if substep:
                controller.update()
            else:
                controller.begin(action)
            if substep == self._sampled:
                self.seen.qpos = data.qpos
            mujoco.mj_step2(model, data)
            if substep == self._sampled:
                self.qpos, self.qvel = data.qpos.copy(), data.qvel.copy()
        self.success = bool(self.env._check_success())
        mujoco.mj_kinematics(model, self.seen)
        mujoco.mj_comPos(model, self.seen)
        mujoco.mj_camlight(model, self.seen)

    def _place_objects(self) -> None:
        """Stock tries again too, but for ever, and on any error."""
        from robosuite.utils.errors import RandomizationError

        for _ in range(PLACEMENT_TRIES):
            for name, values in self._pristine.items():
                getattr(self.model, name)[:] = values
            with suppress(RandomizationError):
                self.env.reset()
                return
        raise BadSetup(f"The objects of {self.task.bddl} do not fit in their regions.")
