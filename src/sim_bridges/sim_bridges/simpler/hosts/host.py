"""The worker's side of the bridge, which both engines share. Poses are 4x4 matrices in the world."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from vla_core.status import Fault

X_TO_Z = np.array([[0, 0, 1, 0], [1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1.0]])  # SAPIEN's joints move along x


def pose_matrix(pose: Any) -> np.ndarray:
    """Of a copy: SAPIEN normalises the quaternion in place, which would change a controller's target."""
    return np.array(type(pose)(pose.p, pose.q).to_transformation_matrix(), float)


def box_corners(half_size: Any) -> np.ndarray:
    return np.array(np.meshgrid(*[(-1, 1)] * 3)).reshape(3, -1).T * np.array(half_size, float)


def transform_points(points: np.ndarray, pose: Any) -> np.ndarray:
    return np.asarray(points @ pose_matrix(pose)[:3, :3].T + pose_matrix(pose)[:3, 3])


class SapienHost(ABC):
    """Serves `reset`, `step` and `frame` from an environment. That is never closed, since closing crashes it.

    `robot`, `tool`, `camera` and the bodies are SAPIEN's own objects.
    """

    robot: Any
    tool: Any
    camera: Any
    bodies: list[tuple[str, Any, Any]]  # name, actor or link, and the joint that it moves on

    def __init__(self) -> None:
        self._begun = False
        self._success = False

    @abstractmethod
    def reset_environment(self, base: list[float], objects: Any, seed: int | None) -> None: ...

    @abstractmethod
    def step_environment(self, action: np.ndarray, concludes: bool) -> bool:
        """Without rendering. Returns whether the task is done now."""

    @abstractmethod
    def render(self, depth: bool) -> tuple[np.ndarray, np.ndarray | None]: ...

    @abstractmethod
    def instruction(self) -> str: ...

    @abstractmethod
    def target(self) -> np.ndarray | None:
        """Of the arm's controller, from the base, if deltas are added to it."""

    @abstractmethod
    def convex_pieces(self, body: Any) -> list[np.ndarray]:
        """The vertices of each convex part, in the body's frame."""

    @abstractmethod
    def movable(self, body: Any) -> bool: ...

    def reset(self, base: list[float], objects: Any, seed: int | None) -> dict[str, Any]:
        self.reset_environment(base, objects, seed)
        self._begun = True
        self._success = False
        joints = self.robot.get_active_joints()
        return {
            "joints": [{"name": joint.name, **self._joint(joint)} for joint in joints],
            "base": pose_matrix(self.robot.get_root_pose()),
            "camera": [self.camera.width, self.camera.height, np.array(self.camera.get_intrinsic_matrix(), float)],
            "bodies": [self._body(name, body, joint) for name, body, joint in self.bodies],
            "snapshot": self._snapshot(),
        }

    def step(self, action: np.ndarray, concludes: bool) -> dict[str, Any]:
        self._require_episode()
        self._success = bool(self.step_environment(action.copy(), concludes))
        return self._snapshot()

    def frame(self, depth: bool) -> tuple[np.ndarray, np.ndarray | None]:
        self._require_episode()
        return self.render(depth)

    def camera_pose(self) -> np.ndarray:
        """Of its optical frame."""
        return np.asarray(np.array(self.camera.get_model_matrix(), float) * (1, -1, -1, 1))

    def _require_episode(self) -> None:
        if not self._begun:
            raise Fault("The simulator's process died in mid-episode.")

    def _body(self, name: str, body: Any, joint: Any) -> dict[str, Any]:
        description = {"name": name, "movable": self.movable(body), "pieces": self.convex_pieces(body)}
        if joint:
            description["joint"] = self._joint(joint)
        return description

    def _joint(self, joint: Any) -> dict[str, Any]:
        frame = pose_matrix(joint.get_child_link().pose * joint.get_pose_in_child()) @ X_TO_Z
        return {"frame": frame, "limits": np.array(joint.get_limits()[0], float), "slides": joint.type == "prismatic"}

    def _snapshot(self) -> dict[str, Any]:
        """All that changes in a step, but for the frame."""
        return {
            "positions": np.array(self.robot.get_qpos(), float),
            "velocities": np.array(self.robot.get_qvel(), float),
            "tool": pose_matrix(self.tool.pose),
            "target": self.target(),
            "camera": self.camera_pose(),
            "poses": [pose_matrix(body.pose) for _, body, _ in self.bodies],
            "openings": [self._position_of(joint) if joint else 0.0 for _, _, joint in self.bodies],
            "success": self._success,
            "instruction": self.instruction(),
        }

    def _position_of(self, joint: Any) -> float:
        articulation = joint.get_child_link().get_articulation()
        names = [active.name for active in articulation.get_active_joints()]
        return float(articulation.get_qpos()[names.index(joint.name)])
