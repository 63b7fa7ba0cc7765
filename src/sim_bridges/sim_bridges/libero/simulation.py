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
SETTLING_ACTION = np.array([0, 0, 0, 0, 0, 0, -1.0])
MUTABLE_MODEL_FIELDS = ("body_pos", "body_quat", "site_rgba")  # the model's fields that an episode changes
MAX_PLACEMENT_ATTEMPTS = 20


class LiberoSimulation:
    """One task's physics.

    `qpos`, `qvel` and the data `seen` hold the state that stock's observations would show after the last step.
    """

    def __init__(self, task: LiberoTask) -> None:
        self.task = task
        self._wrapper = stock_environment(task.bddl, use_camera_obs=False, has_offscreen_renderer=False)
        self.env = self._wrapper.env
        self.model = self.env.sim.model._model
        self.data = self.env.sim.data._data
        self._start_states = task.start_states()
        if self._start_states is not None and self._start_states.shape[1] != 1 + self.model.nq + self.model.nv:
            raise BadSetup(f"{task.states} does not fit the scene of {task.bddl}.")
        restore_colours(self.model)
        self.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_SENSOR  # nothing reads the wrist's force sensor
        self._initial_fields = {name: getattr(self.model, name).copy() for name in MUTABLE_MODEL_FIELDS}
        self.env.hard_reset = False
        self.env._observables = {}  # stock's own observations, which nothing reads either
        # Stock rebuilds the scene on reset, which lists these samplers again. Their draws move the fixtures.
        self.env.object_property_initializers *= 2
        # Stock samples joints after one substep, and frames from before it. Setting a start state advances its
        # sampling clock, which makes that the last substep but one.
        self._observed_substep = SUBSTEPS - (1 if self._start_states is None else 2)
        self.seen = mujoco.MjData(self.model)
        self.qpos = self.data.qpos.copy()
        self.qvel = self.data.qvel.copy()

    def reset(self, episode: int, seed: int) -> None:
        from sim_bridges.libero.controller import OperationalSpaceController  # robosuite must be configured first

        robot = self.env.robots[0]
        robot.gripper.current_action = np.zeros(robot.gripper.dof)
        self._wrapper.seed(seed)
        self._place_objects()
        if self._start_states is not None:
            self._wrapper.set_init_state(self._start_states[episode])
        self._controller = OperationalSpaceController(self.model, self.data, robot)
        for _ in range(SETTLING_STEPS):
            self.step(SETTLING_ACTION)

    def step(self, action: Array) -> None:
        model = self.model
        data = self.data
        controller = self._controller
        # Stock lights the stove after it has taken the step's frames, so that waits until the next step here.
        self.env._post_process()
        for substep in range(SUBSTEPS):
            mujoco.mj_step1(model, data)
            if substep:
                controller.update()
            else:
                controller.begin(action)
            if substep == self._observed_substep:
                self.seen.qpos = data.qpos
            mujoco.mj_step2(model, data)
            if substep == self._observed_substep:
                self.qpos = data.qpos.copy()
                self.qvel = data.qvel.copy()
        self.success = bool(self.env._check_success())
        mujoco.mj_kinematics(model, self.seen)
        mujoco.mj_comPos(model, self.seen)
        mujoco.mj_camlight(model, self.seen)

    def _place_objects(self) -> None:
        """Stock tries again too, but for ever, and on any error."""
        from robosuite.utils.errors import RandomizationError

        for _ in range(MAX_PLACEMENT_ATTEMPTS):
            for name, values in self._initial_fields.items():
                getattr(self.model, name)[:] = values
            with suppress(RandomizationError):
                self.env.reset()
                return
        raise BadSetup(f"The objects of {self.task.bddl} do not fit in their regions.")
