"""A robot whose simulator runs in a worker. Workers wear out, so each is replaced after a few episodes."""

from typing import Any

from sim_bridges.simpler.arms import ARMS
from sim_bridges.simpler.installation_check import explained
from sim_bridges.simpler.objects import Objects
from sim_bridges.simpler.tasks import python_for, suite_tasks
from vla_core.cancellation import Cancellation
from vla_core.geometry import Array, Pose
from vla_core.ipc.workers import WorkerProcess
from vla_core.robot import Frame, Robot, RobotState
from vla_core.scene import Scene
from vla_core.status import BadSetup, Fault
from vla_core.suite import MAX_SEED, EpisodeSetup

HOSTS = {
    "simpler": "sim_bridges.simpler.hosts.simpler_env:SimplerHost",
    "maniskill": "sim_bridges.simpler.hosts.maniskill:ManiskillHost",
}
EPISODES = 12  # SAPIEN 2 crashes after about 15
PATIENCE = 110.0  # s for a reset, a step or a frame


class SimplerRobot(Robot):
    def __init__(self, stand_in: bool = False) -> None:
        self._stand_in = stand_in
        self._worker: WorkerProcess | None = None
        self._untouched: EpisodeSetup | None = None
        self._built: tuple[str, dict[str, Any]] = "", {}
        self._episodes_left, self._concludes = 0, False

    def reset(self, setup: EpisodeSetup) -> None:
        if setup == self._untouched:
            return
        try:
            self._reset(setup)
        except BadSetup as problem:
            raise BadSetup(explained(problem, self._built[0])) from None
        except Fault:  # a crash between episodes costs nothing
            self._reset(setup)

    def _reset(self, setup: EpisodeSetup) -> None:
        task = suite_tasks(setup.suite)[setup.task]
        episode = task.episodes[setup.episode]
        if self._built != (task.engine, episode.build) or not self._episodes_left:
            self.close()
            self._built, self._episodes_left = (task.engine, episode.build), EPISODES
            arguments = {"build": episode.build, "stand_in": self._stand_in}
            self._worker = WorkerProcess(python_for(task.engine), HOSTS[task.engine], arguments)
        self._episodes_left -= 1
        # SimplerEnv's own loop gives no seed, which leaves every episode with the same one.
        seed = (setup.seed * 10_007 + setup.episode) % (MAX_SEED + 1) if setup.seed or episode.drawn else None
        model = self._call("reset", base=episode.base, objects=episode.objects, seed=seed)
        self._arm, self._moment = ARMS[task.robot], model["moment"]
        self.spec = self._arm.spec(model)
        self._objects = Objects(model["bodies"], self._moment, self.spec.chain.base)
        self._untouched, self._concludes = setup, False

    def apply(self, action: Array) -> None:
        concludes, self._concludes, self._untouched = self._concludes, False, None
        self._moment = self._call("step", action=action, concludes=concludes)

    def conclude(self) -> None:
        self._concludes = True

    def instruction(self) -> str:
        return str(self._moment["instruction"])

    def state(self) -> RobotState:
        return self._arm.state(self._moment, self.spec)

    def frame(self, camera: str, depth: bool = False) -> Frame:
        return Frame(*self._call("frame", depth=depth))

    def camera_pose(self, camera: str) -> Pose:
        return Pose.from_matrix(self._moment["camera"])

    def scene(self) -> Scene:
        return self._objects.scene(self._moment)

    def succeeded(self) -> bool:
        return bool(self._moment["success"])

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker, self._untouched, self._episodes_left = None, None, 0

    def _call(self, method: str, **arguments: Any) -> Any:
        if not self._worker:
            raise Fault("The simulator's process died in mid-episode.")
        try:
            return self._worker.call(method, arguments, PATIENCE, Cancellation())
        except Fault:
            self.close()
            raise
