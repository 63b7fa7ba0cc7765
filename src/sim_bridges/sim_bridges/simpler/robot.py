"""The SimplerEnv and ManiSkill bridge: a Robot whose simulator runs in a worker process."""

from typing import Any

from sim_bridges.simpler.arms import ARMS
from sim_bridges.simpler.installation_check import explain_start_failure
from sim_bridges.simpler.objects import SceneBuilder
from sim_bridges.simpler.tasks import python_for, suite_tasks
from vla_core.cancellation import Cancellation
from vla_core.geometry import Array, Pose
from vla_core.ipc.workers import WorkerProcess
from vla_core.robot import Frame, Robot, RobotState
from vla_core.scene import Scene
from vla_core.status import BadSetup, Fault
from vla_core.suite import MAX_SEED, EpisodeSetup

ENGINE_HOSTS = {
    "simpler": "sim_bridges.simpler.hosts.simpler_env:SimplerHost",
    "maniskill": "sim_bridges.simpler.hosts.maniskill:ManiskillHost",
}
EPISODES_PER_WORKER = 12  # SAPIEN 2 crashes after about 15
ENGINE_TIMEOUT_S = 110.0  # for a reset, a step or a frame
SEED_STRIDE = 10_007  # between the episodes' seeds of two consecutive run seeds


class SimplerRobot(Robot):
    """Starts a worker for each environment, and replaces it after a few episodes, before SAPIEN would crash."""

    def __init__(self, stand_in: bool = False) -> None:
        self._stand_in = stand_in
        self._worker: WorkerProcess | None = None
        self._fresh_setup: EpisodeSetup | None = None  # the episode that is laid out, until its first step
        self._engine = ""
        self._build: dict[str, Any] = {}
        self._episodes_left = 0
        self._concludes = False  # whether the next step ends a subtask

    def reset(self, setup: EpisodeSetup) -> None:
        if setup == self._fresh_setup:
            return
        try:
            self._reset(setup)
        except BadSetup as problem:
            raise BadSetup(explain_start_failure(problem, self._engine)) from None
        except Fault:  # a crash between episodes costs nothing
            self._reset(setup)

    def _reset(self, setup: EpisodeSetup) -> None:
        task = suite_tasks(setup.suite)[setup.task]
        episode = task.episodes[setup.episode]
        if self._engine != task.engine or self._build != episode.build or not self._episodes_left:
            self.close()
            self._engine = task.engine
            self._build = episode.build
            self._episodes_left = EPISODES_PER_WORKER
            arguments = {"build": episode.build, "stand_in": self._stand_in}
            self._worker = WorkerProcess(python_for(task.engine), ENGINE_HOSTS[task.engine], arguments)
        self._episodes_left -= 1
        # SimplerEnv's own loop gives no seed, which leaves every episode with the same one.
        seed = (setup.seed * SEED_STRIDE + setup.episode) % (MAX_SEED + 1) if setup.seed or episode.drawn else None
        model = self._call("reset", base=episode.base, objects=episode.objects, seed=seed)
        self._arm = ARMS[task.robot]
        self._snapshot = model["snapshot"]
        self.spec = self._arm.spec(model)
        self._scene_builder = SceneBuilder(model["bodies"], self._snapshot, self.spec.chain.base)
        self._fresh_setup = setup
        self._concludes = False

    def apply(self, action: Array) -> None:
        concludes = self._concludes
        self._concludes = False
        self._fresh_setup = None
        self._snapshot = self._call("step", action=action, concludes=concludes)

    def conclude(self) -> None:
        self._concludes = True

    def instruction(self) -> str:
        return str(self._snapshot["instruction"])

    def state(self) -> RobotState:
        return self._arm.state(self._snapshot, self.spec)

    def frame(self, camera: str, depth: bool = False) -> Frame:
        return Frame(*self._call("frame", depth=depth))

    def camera_pose(self, camera: str) -> Pose:
        return Pose.from_matrix(self._snapshot["camera"])

    def scene(self) -> Scene:
        return self._scene_builder.scene(self._snapshot)

    def succeeded(self) -> bool:
        return bool(self._snapshot["success"])

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None
        self._fresh_setup = None
        self._episodes_left = 0

    def _call(self, method: str, **arguments: Any) -> Any:
        if not self._worker:
            raise Fault("The simulator's process died in mid-episode.")
        try:
            return self._worker.call(method, arguments, ENGINE_TIMEOUT_S, Cancellation())
        except Fault:
            self.close()
            raise
