"""One seeded fault in each episode, set off by the arm's own motion, so that it falls in the middle of a skill."""

import mujoco
import numpy as np

from sim_bridges.desk.score import misplaced
from sim_bridges.mujoco_world.objects import free_joint_values, mujoco_pose
from vla_core.control.servoing import CLOSED
from vla_core.geometry import Array
from vla_core.robot import InjectedFault
from vla_core.suite import EpisodeSetup
from vla_description import desk
from vla_description.parts import Prop

KINDS = ("slip", "stall", "moved", "put_back")
MOVING = 0.05  # rad/s
SLIP_STEPS, SLIP_OPENING = 8, 0.03  # the fingers give way for this many steps, by this many metres
NEAR = 0.1  # m from the tool to an item that it is about to take


class FaultInjector:
    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, setup: EpisodeSetup) -> None:
        self._model, self._data = model, data
        self._random = random = np.random.default_rng([setup.seed, setup.episode, 1])
        self._kind: str | None = KINDS[(setup.seed + setup.episode) % len(KINDS)]
        self._grasp = int(random.integers(1 + (self._kind == "put_back"), len(desk.ITEMS) + 1))  # from 1
        self._carrying = self._kind == "slip" or (self._kind != "moved" and bool(random.integers(2)))
        self._delay = int(random.integers(5, 40))  # steps of motion
        self._grasps = self._moved_for = self._slipping = 0
        self._closed, self._slack = False, 0.0

    def gripper(self, width: float) -> float:
        """The width that the fingers really go for."""
        if (width < CLOSED) != self._closed:
            self._closed, self._moved_for = not self._closed, 0
            self._grasps += self._closed
        self._slipping = max(0, self._slipping - 1)
        return max(width, self._slack) if self._slipping else width

    def strike(self) -> InjectedFault | None:
        """After each step."""
        if self._kind is None or np.abs(self._data.qvel[:6]).max() < MOVING:
            return None
        self._moved_for += 1
        due = self._grasps + (not self._closed) >= self._grasp and self._closed == self._carrying
        if not (due and self._moved_for >= self._delay and (message := getattr(self, f"_{self._kind}")())):
            return None
        kind, self._kind = self._kind, None
        return InjectedFault(kind, message, stalls=kind == "stall")

    def _stall(self) -> str:
        return f"The skill's commands stopped taking effect while the hand was {'closed' if self._closed else 'open'}."

    def _slip(self) -> str:
        if item := self._near_tool(desk.ITEMS):
            self._slipping, self._slack = SLIP_STEPS + 1, 2 * self._data.qpos[6] + SLIP_OPENING
            return f"The fingers gave way under {item.name}."
        return ""

    def _moved(self) -> str:
        loose = misplaced(self._model, self._data)
        item = self._near_tool(tuple(item for item in desk.ITEMS if item.name in loose))
        return f"{item.name} was moved as the hand came for it." if item and self._relocate(item) else ""

    def _put_back(self) -> str:
        loose, near = misplaced(self._model, self._data), self._near_tool(desk.ITEMS)
        away = [item for item in desk.ITEMS if item.name not in loose and item is not near]
        item = away[self._random.integers(len(away))] if away else None
        return f"{item.name} was put back on the desk." if item and self._relocate(item) else ""

    def _near_tool(self, items: tuple[Prop, ...]) -> Prop | None:
        tool = self._data.site("tool").xpos
        distances = [float(np.linalg.norm(self._data.body(item.name).xipos - tool)) for item in items]
        return items[int(np.argmin(distances))] if min(distances, default=NEAR) < NEAR else None

    def _relocate(self, item: Prop) -> bool:
        """To a free place on the desk, away from where it was and from the hand."""
        data, others = self._data, [other for other in desk.ITEMS if other is not item]
        taken = np.vstack(
            [desk.footprint(other, mujoco_pose(*np.split(data.joint(other.name).qpos, [3]))) for other in others]
        )
        avoided: Array = np.array([data.site("tool").xpos[:2], data.body(item.name).xipos[:2]])
        joint, pose = data.joint(item.name), desk.free_place(self._random, item, taken)
        if pose is None or np.linalg.norm(avoided - pose.xyz[:2], axis=1).min() < NEAR:
            return False
        before = joint.qpos.copy()
        joint.qpos = free_joint_values(pose)
        mujoco.mj_fwdPosition(self._model, data)
        touching = self._model.body_rootid[self._model.geom_bodyid[data.contact.geom]]
        touched = set(touching[(touching == data.body(item.name).id).any(axis=1)].ravel())
        if self._model.body("base_link").id in touched:
            joint.qpos = before
            mujoco.mj_fwdPosition(self._model, data)
            return False
        joint.qvel = 0
        return True
