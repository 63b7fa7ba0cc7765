"""The contract between the robot node and a simulator or an arm."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from vla_core.geometry import Array, Pose
from vla_core.ground_truth import GoalCondition, ObjectSamples
from vla_core.scene import Scene
from vla_core.spec import RobotSpec
from vla_core.status import Refused, Status
from vla_core.suite import EpisodeSetup


@dataclass(frozen=True, eq=False)
class RobotState:
    """The measured state of the arm and its gripper."""

    joint_positions: Array  # in the order of the spec's joint_names
    joint_velocities: Array
    tool_pose: Pose
    gripper_width: float
    tool_target: Pose | None = None  # of its controller, where deltas accumulate
    joint_efforts: Array = field(default_factory=lambda: np.empty(0))  # N m, on a robot that measures them
    measured_at: float | None = None  # s on the wall's clock; a simulator gives none


@dataclass(frozen=True, eq=False)
class Frame:
    """A camera image, upright and unmirrored."""

    rgb: NDArray[np.uint8]
    depth: NDArray[np.float32] | None = None  # m along the optical axis; 0 where there is no reading
    captured_at: float | None = None  # s on the wall's clock; a simulator gives none


@dataclass(frozen=True, eq=False)
class Masks:
    """A segmentation: which object each pixel shows. Only a simulator knows."""

    owners: NDArray[np.uint8]  # indices into `names`
    depth: NDArray[np.float32]
    names: tuple[str, ...]  # the first is empty, for the robot and the background
    labels: tuple[str, ...]
    colours: tuple[tuple[str, ...], ...] = ()  # for each name, as in `SceneObject`; empty if the simulator gives none


@dataclass(frozen=True)
class InjectedFault:
    """Something that a simulator did on purpose, to test recovery."""

    kind: str
    message: str
    stalls: bool = False  # the controller is to ignore the skill from here on


@dataclass(frozen=True)
class Latch:
    """The state of a guard that hardware has of its own."""

    cause: str  # of its hold; empty while it takes commands
    releases: int
    aperture: float = field(compare=False)  # m that the fingers are going for
    leader_action: Array | None = field(default=None, compare=False)  # of a leader arm that drives the robot itself


class Robot(ABC):
    """A simulator or an arm. It registers under `vla.robots`, and if simulated must pass `RobotConformance`.

    It is built with the options that its suite declares, if they were asked for. It is called from one thread, and
    reset before anything else is asked.
    """

    spec: RobotSpec
    urdf = ""  # for RViz, if the robot has one
    has_threadsafe_cameras = False  # if true, other threads ask for its frames and camera poses, and no step waits

    @abstractmethod
    def reset(self, setup: EpisodeSetup) -> None:
        """Lay the scene out and let it settle, with the gripper open. The result depends on `setup` alone."""

    @abstractmethod
    def apply(self, action: Array) -> None:
        """Follow one action for one control period."""

    @abstractmethod
    def state(self) -> RobotState: ...

    @abstractmethod
    def frame(self, camera: str, depth: bool = False) -> Frame:
        """Render now; a simulator renders at no other time."""

    def snapshot(self) -> Callable[[str], Frame]:
        """A function that gives a camera's present frame at any later time. A simulator may render only then."""
        return {camera.name: self.frame(camera.name) for camera in self.spec.cameras}.__getitem__

    def reduced_frame(self, camera: str, min_height: int) -> Frame:
        """Colour in at least that many rows, for a caller that shrinks it. A simulator may save time with fewer."""
        return self.frame(camera)

    def detailed_frame(self, camera: str, min_height: int) -> Frame:
        """Colour and depth for perception: the same view in at least that many rows, if the camera has them."""
        return self.frame(camera, depth=True)

    def masks(self, camera: str) -> Masks:
        raise Refused(f"The robot '{self.spec.name}' has no masks of its objects.")

    @abstractmethod
    def camera_pose(self, camera: str) -> Pose:
        """The optical frame in the world: z forward, x right, y down."""

    @abstractmethod
    def scene(self) -> Scene: ...

    @abstractmethod
    def succeeded(self) -> bool:
        """The benchmark's own check. It goes to the bag, never to a skill, planner or verifier."""

    def scores(self) -> dict[str, float]:
        """The benchmark's further scores. They too go to the bag only."""
        return {}

    def goal_conditions(self) -> list[GoalCondition]:
        """The parts of the benchmark's goal. With `object_samples`, the evaluator finds why an episode failed."""
        return []

    def object_samples(self) -> ObjectSamples | None:
        """Asked for after each step of a scored episode, and kept from every node until the episode is over."""
        return None

    def start_problems(self) -> list[str]:
        """How the episode's first state differed from its task's description. This too goes to the bag only."""
        return []

    def begin(self) -> bool:
        """An episode is about to open. A world that runs by itself is joined only now. True if the scene is new."""
        return False

    def ending(self) -> Status | None:
        """After an `apply`: EPISODE_OVER if the benchmark itself has ended the episode, or RESTARTED."""
        return None

    def instruction(self) -> str:
        """What the benchmark asks for now, where that differs from episode to episode, or changes within one."""
        return ""

    def conclude(self) -> None:  # noqa: B027
        """The policy holds that the next action carries its instruction out. A benchmark may then give another."""

    def injected(self) -> InjectedFault | None:
        """The fault that the last `apply` set off. Like `succeeded`, it goes to the bag only."""
        return None

    def latched(self) -> Latch | None:
        """Hardware with a guard of its own serves `stop` and `resume` itself. Actions answer the latest call."""
        return None

    def latch(self, cause: str) -> None:  # noqa: B027
        """Have that guard hold until it is released."""

    def limit_grip(self, effort: float) -> None:  # noqa: B027
        """For a gripper whose effort can be set: the most N m for the grips that follow, or 0 for its own."""

    def keep_alive(self) -> None:  # noqa: B027
        """Steps are about to pause, or do. Tell that guard that the last action stands."""

    def close(self) -> None:  # noqa: B027
        """Free what it holds, such as a renderer."""
