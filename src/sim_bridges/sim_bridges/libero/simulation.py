"""One LIBERO task, stepped and reset with stock results but without stock's repeated work."""

from contextlib import suppress

import mujoco
import numpy as np

from sim_bridges.libero.scene_loading import global_generator_restored, load_scene
from sim_bridges.libero.tasks import LiberoTask
from sim_bridges.libero.upstream import restore_colours
from vla_core.geometry import Array
from vla_core.status import BadSetup

SUBSTEPS = 25
SETTLING_STEPS = 10
SETTLING_ACTION = np.array([0, 0, 0, 0, 0, 0, -1.0])
MAX_PLACEMENT_ATTEMPTS = 20
MAIN_CAMERA = "agentview"


class LiberoSimulation:
    """One task's physics.

    `qpos`, `qvel` and the data `seen` hold the state that stock's observations would show after the last step.
    """

    def __init__(self, task: LiberoTask, dark_textures: bool = False) -> None:
        self.task = task  # may be replaced by another with the same scene and start states
        self._wrapper, self.assets, self._initial_fields = load_scene(task.bddl)
        self.env = self._wrapper.env
        self.model = self.env.sim.model._model
        self.data = self.env.sim.data._data
        self._start_states = task.start_states()
        if self._start_states is not None and self._start_states.shape[1] != 1 + self.model.nq + self.model.nv:
            raise BadSetup(f"{task.states} does not fit the scene of {task.bddl}.")
        if not dark_textures:
            restore_colours(self.model)
        self.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_SENSOR  # nothing reads the wrist's force sensor
        self._usual_arm_start = self.env.robots[0].init_qpos
        self.env.hard_reset = False
        self.env._observables = {}  # stock's own observations, which nothing reads either
        # Stock rebuilds the scene on reset, which lists these samplers again. Their draws move the fixtures.
        self.env.object_property_initializers *= 2
        # Stock samples joints after one substep, and frames from before it. Setting a start state advances its
        # sampling clock, which makes that the last substep but one.
        self._observed_substep = SUBSTEPS - (1 if self._start_states is None else 2)
        self.seen = mujoco.MjData(self.model)

    def reset(self, episode: int, seed: int, settling_steps: int = SETTLING_STEPS) -> None:
        from sim_bridges.libero.controller import OperationalSpaceController  # robosuite must be configured first

        robot = self.env.robots[0]
        robot.gripper.current_action = np.zeros(robot.gripper.dof)
        robot.init_qpos = np.array(self.task.arm_start or self._usual_arm_start)
        with global_generator_restored():
            self._wrapper.seed(seed)
            self._place_objects()
            self.generator_state = np.random.get_state()  # as the reset leaves it
        if self.task.viewpoint:
            camera = self.model.camera(MAIN_CAMERA)
            camera.pos, camera.quat = self.task.viewpoint.camera_pose(camera.pos, camera.quat)
        if self._start_states is not None:
            self._wrapper.set_init_state(self._start_states[episode])
        self._controller = OperationalSpaceController(self.model, self.data, robot)
        self.steps = 0  # with those of settling
        self.seen.qpos = self.data.qpos
        self._observe_state()
        self._finish_observation()
        for _ in range(settling_steps):
            self.step(SETTLING_ACTION)

    def use_absolute_actions(self) -> None:
        """Until the next reset, an action holds the grip site's position and rotation vector in the world."""
        self.env.robots[0].controller.use_delta = False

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
                self._observe_state()
        self.steps += 1
        self._finish_observation()

    def _observe_state(self) -> None:
        self.qpos = self.data.qpos.copy()
        self.qvel = self.data.qvel.copy()

    def _finish_observation(self) -> None:
        self.success = bool(self.env._check_success())
        mujoco.mj_kinematics(self.model, self.seen)
        mujoco.mj_comPos(self.model, self.seen)
        mujoco.mj_camlight(self.model, self.seen)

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
