"""What both engines tell the bridge. Poses are 4x4 matrices in the world."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from vla_core.status import Fault

X_TO_Z = np.array([[0, 0, 1, 0], [1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1.0]])  # SAPIEN's joints move along x


def matrix(pose: Any) -> np.ndarray:
    """Of a copy: SAPIEN normalises the quaternion in place, which would change a controller's target."""
    return np.array(type(pose)(pose.p, pose.q).to_transformation_matrix(), float)


def corners(half_size: Any) -> np.ndarray:
    return np.array(np.meshgrid(*[(-1, 1)] * 3)).reshape(3, -1).T * np.array(half_size, float)


def placed(points: np.ndarray, pose: Any) -> np.ndarray:
    return np.asarray(points @ matrix(pose)[:3, :3].T + matrix(pose)[:3, 3])


class SapienHost(ABC):
    """`robot`, `tool` and the bodies are SAPIEN's own objects. The environment is never closed: that crashes it."""

    robot: Any
    tool: Any
    camera: Any
    bodies: list[tuple[str, Any, Any]]  # name, actor or link, and the joint that it moves on

    def __init__(self) -> None:
        self._begun = self._success = False

    @abstractmethod
    def begin(self, base: list[float], objects: Any, seed: int | None) -> None: ...

    @abstractmethod
    def advance(self, action: np.ndarray, concludes: bool) -> bool:
        """Without rendering. Returns whether the task is done now."""

    @abstractmethod
    def picture(self, depth: bool) -> tuple[np.ndarray, np.ndarray | None]: ...

    @abstractmethod
    def instruction(self) -> str: ...

    @abstractmethod
    def target(self) -> np.ndarray | None:
        """Of the arm's controller, from the base, if deltas are added to it."""

    @abstractmethod
    def pieces(self, body: Any) -> list[np.ndarray]:
        """The vertices of each convex part, in the body's frame."""

    @abstractmethod
    def movable(self, body: Any) -> bool: ...

    def reset(self, base: list[float], objects: Any, seed: int | None) -> dict[str, Any]:
        self.begin(base, objects, seed)
        self._begun, self._success = True, False
        joints = self.robot.get_active_joints()
        return {
            "joints": [{"name": joint.name, **self._joint(joint)} for joint in joints],
            "base": matrix(self.robot.get_root_pose()),
            "camera": [self.camera.width, self.camera.height, np.array(self.camera.get_intrinsic_matrix(), float)],
            "bodies": [
                {"name": name, "movable": self.movable(body), "pieces": self.pieces(body)}
                | ({"joint": self._joint(joint)} if joint else {})
                for name, body, joint in self.bodies
            ],
            "moment": self._moment(),
        }

    def step(self, action: np.ndarray, concludes: bool) -> dict[str, Any]:
        self._require_episode()
        self._success = bool(self.advance(action.copy(), concludes))
        return self._moment()

    def frame(self, depth: bool) -> tuple[np.ndarray, np.ndarray | None]:
        self._require_episode()
        return self.picture(depth)

    def camera_pose(self) -> np.ndarray:
        """Of its optical frame."""
        return np.asarray(np.array(self.camera.get_model_matrix(), float) * (1, -1, -1, 1))

    def _require_episode(self) -> None:
        if not self._begun:
            raise Fault("The simulator's process died in mid-episode.")

    def _joint(self, joint: Any) -> dict[str, Any]:
        frame = matrix(joint.get_child_link().pose * joint.get_pose_in_child()) @ X_TO_Z
        return {"frame": frame, "limits": np.array(joint.get_limits()[0], float), "slides": joint.type == "prismatic"}

    def _moment(self) -> dict[str, Any]:
        return {
            "positions": np.array(self.robot.get_qpos(), float),
            "velocities": np.array(self.robot.get_qvel(), float),
            "tool": matrix(self.tool.pose),
            "target": self.target(),
            "camera": self.camera_pose(),
            "poses": [matrix(body.pose) for _, body, _ in self.bodies],
            "openings": [self._position_of(joint) if joint else 0.0 for _, _, joint in self.bodies],
            "success": self._success,
            "instruction": self.instruction(),
        }

    def _position_of(self, joint: Any) -> float:
        whole = joint.get_child_link().get_articulation()
        return float(whole.get_qpos()[[each.name for each in whole.get_active_joints()].index(joint.name)])
