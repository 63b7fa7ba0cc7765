"""Fault injection: one seeded fault in each episode, triggered by the arm's motion so that it falls inside a skill."""

import mujoco
import numpy as np

from sim_bridges.desk.score import misplaced_items
from sim_bridges.mujoco_world.objects import bodies_touching, free_joint_values, mujoco_pose
from vla_core.control.servoing import GRIPPER_CLOSED_M
from vla_core.geometry import Array
from vla_core.robot import InjectedFault
from vla_core.suite import EpisodeSetup
from vla_description import desk
from vla_description.parts import Prop

FAULT_KINDS = ("slip", "stall", "moved", "put_back")
FAULT_DELAY_STEPS = (5, 40)  # the range of the steps of motion between the gripper's last change and the fault
MIN_MOTION_RAD_S = 0.05
SLIP_STEPS = 8  # for which the fingers give way
SLIP_OPENING_M = 0.03
NEAR_TOOL_M = 0.1  # from the tool to an item that it holds or is about to take


class FaultInjector:
    """Chooses an episode's fault and the grasp that it disturbs, and injects it when the arm gets there."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, setup: EpisodeSetup) -> None:
        self._model = model
        self._data = data
        self._random = np.random.default_rng([setup.seed, setup.episode, 1])
        self._kind = FAULT_KINDS[(setup.seed + setup.episode) % len(FAULT_KINDS)]
        earliest_grasp = 2 if self._kind == "put_back" else 1  # an item must have been put away first
        self._target_grasp = int(self._random.integers(earliest_grasp, len(desk.ITEMS) + 1))
        if self._kind in ("slip", "moved"):
            self._while_carrying = self._kind == "slip"
        else:
            self._while_carrying = bool(self._random.integers(2))
        self._delay_steps = int(self._random.integers(*FAULT_DELAY_STEPS))
        self._injected = False
        self._closed = False
        self._grasp_count = 0
        self._motion_steps = 0  # since the gripper last opened or closed
        self._slip_steps_left = 0
        self._slip_width = 0.0

    def filter_width(self, width: float) -> float:
        """Before each step: the width that the fingers are really sent to, for the commanded one."""
        closed = width < GRIPPER_CLOSED_M
        if closed != self._closed:
            self._closed = closed
            self._motion_steps = 0
            if closed:
                self._grasp_count += 1
        self._slip_steps_left = max(0, self._slip_steps_left - 1)
        return max(width, self._slip_width) if self._slip_steps_left else width

    def inject_if_due(self) -> InjectedFault | None:
        """After each step. A fault that finds no item to act on is tried again after the next."""
        if self._injected or np.abs(self._data.qvel[:6]).max() < MIN_MOTION_RAD_S:
            return None
        self._motion_steps += 1
        current_grasp = self._grasp_count if self._closed else self._grasp_count + 1
        in_phase = current_grasp >= self._target_grasp and self._closed == self._while_carrying
        if not in_phase or self._motion_steps < self._delay_steps:
            return None
        injectors = {"slip": self._slip, "stall": self._stall, "moved": self._move_item, "put_back": self._put_back}
        message = injectors[self._kind]()
        if not message:
            return None
        self._injected = True
        return InjectedFault(self._kind, message, stalls=self._kind == "stall")

    def _stall(self) -> str:
        return f"The skill's commands stopped taking effect while the hand was {'closed' if self._closed else 'open'}."

    def _slip(self) -> str:
        item = self._item_near_tool(desk.ITEMS)
        if not item:
            return ""
        self._slip_steps_left = SLIP_STEPS + 1
        self._slip_width = 2 * self._data.qpos[6] + SLIP_OPENING_M
        return f"The fingers gave way under {item.name}."

    def _move_item(self) -> str:
        misplaced = misplaced_items(self._model, self._data)
        item = self._item_near_tool(tuple(item for item in desk.ITEMS if item.name in misplaced))
        if item and self._relocate(item):
            return f"{item.name} was moved as the hand came for it."
        return ""

    def _put_back(self) -> str:
        misplaced = misplaced_items(self._model, self._data)
        near_tool = self._item_near_tool(desk.ITEMS)
        put_away = [item for item in desk.ITEMS if item.name not in misplaced and item is not near_tool]
        if not put_away:
            return ""
        item = put_away[self._random.integers(len(put_away))]
        return f"{item.name} was put back on the desk." if self._relocate(item) else ""

    def _item_near_tool(self, items: tuple[Prop, ...]) -> Prop | None:
        tool = self._data.site("tool").xpos
        distances = [float(np.linalg.norm(self._data.body(item.name).xipos - tool)) for item in items]
        return items[int(np.argmin(distances))] if distances and min(distances) < NEAR_TOOL_M else None

    def _relocate(self, item: Prop) -> bool:
        """Try one random free place on the desk, away from where the item was and from the arm."""
        data = self._data
        taken = np.vstack([self._footprint(other) for other in desk.ITEMS if other is not item])
        avoided: Array = np.array([data.site("tool").xpos[:2], data.body(item.name).xipos[:2]])
        pose = desk.sample_free_pose(self._random, item, taken)
        if pose is None or np.linalg.norm(avoided - pose.xyz[:2], axis=1).min() < NEAR_TOOL_M:
            return False
        joint = data.joint(item.name)
        before = joint.qpos.copy()
        joint.qpos = free_joint_values(pose)
        mujoco.mj_fwdPosition(self._model, data)
        if self._model.body("base_link").id in bodies_touching(self._model, data, item.name):
            joint.qpos = before
            mujoco.mj_fwdPosition(self._model, data)
            return False
        joint.qvel = 0
        return True

    def _footprint(self, item: Prop) -> Array:
        qpos = self._data.joint(item.name).qpos
        return desk.footprint(item, mujoco_pose(qpos[:3], qpos[3:]))
