"""A fake of the Arm contract: a Piper with no dynamics, which moves whatever its fingers grip or run into."""

from dataclasses import replace

import numpy as np
from made_up_scenes import HOME, PIPER, TABLE, distance, finger_points
from scipy.spatial.transform import Rotation

from vla_core.geometry import Pose
from vla_core.robot import RobotState
from vla_core.scene import Scene

STEP_M = 0.003
PUSHING_DEPTH_M = 5e-4  # fingers that reach this far into an object move it


class KinematicArm:
    spec = PIPER
    uses_cameras = False

    def __init__(self, *objects, stuck=()):
        """The table is added. The objects that `stuck` names do not yield."""
        self.objects = {item.name: item for item in (TABLE, *objects)}
        self.tool = Pose.from_matrix(PIPER.chain.forward(HOME))
        self.width = PIPER.gripper.max_width
        self.held = None
        self.waypoints = []
        self.first_touches = {}  # the position of the tool when it first moved each object
        self.confirmations = []  # the name of what was held at each
        self._joints = HOME
        self._stuck = stuck

    def look(self):
        positions = np.append(self._joints, [self.width / 2, -self.width / 2])
        state = RobotState(positions, np.zeros(len(positions)), self.tool, self.width)
        return state, Scene(tuple(self.objects.values()))

    def follow(self, waypoints):
        for waypoint in waypoints:
            self.waypoints.append(waypoint)
            self._set_width(waypoint.gripper_width)
            self._move_to(waypoint.pose)

    def await_confirmation(self):
        self.confirmations.append(self.held)

    def _yielding(self):
        free = (item for item in self.objects.values() if item.name not in self._stuck)
        return [item for item in free if item.movable or item.joint]

    def _set_width(self, width):
        if self.held and width <= self.width:
            return
        self.held = None
        offsets = np.linspace(-self.width / 2, self.width / 2, 201)
        between_pads = self.tool.apply(np.column_stack(np.broadcast_arrays(0.0, offsets, 0.004)))
        for item in self._yielding():
            inside = offsets[distance(item, between_pads) < 0]
            if len(inside) and np.ptp(inside) > width:
                self.held = item.name
                self.width = float(np.ptp(inside))
                return
        self.width = width

    def _move_to(self, goal):
        start = self.tool
        turn = Rotation.from_matrix(goal.rotation @ start.rotation.T).as_rotvec()
        steps = int(np.linalg.norm(goal.position - start.position) / STEP_M) + 1
        for share in np.arange(1, steps + 1) / steps:
            position = start.position + share * (goal.position - start.position)
            self._step_to(Pose.of(position, Rotation.from_rotvec(share * turn).as_matrix() @ start.rotation))
        self._joints = PIPER.chain.inverse(goal.matrix, self._joints)
        assert np.abs(PIPER.chain.forward(self._joints) - goal.matrix).max() < 0.02, "A waypoint is out of reach."

    def _step_to(self, tool):
        before = self.tool
        self.tool = tool
        for item in self._yielding():
            if item.name == self.held or self._pushes(item, before):
                self.first_touches.setdefault(item.name, before.position)
                self.objects[item.name] = self._moved(item, before)

    def _pushes(self, item, before):
        """Whether a sideways step has taken a point of the fingers deeper into the object."""
        if np.allclose(self.tool.xyz[:2], before.xyz[:2]):
            return False
        fingers = finger_points(self.width)
        depths_before, depths = -distance(item, np.array([before.apply(fingers), self.tool.apply(fingers)]))
        return (depths > np.maximum(depths_before + 1e-6, PUSHING_DEPTH_M)).any()

    def _moved(self, item, before):
        gripped = item.name == self.held
        offset = self.tool.position - before.position
        joint = item.joint
        if not joint:
            pose = self.tool @ before.inverse() @ item.pose if gripped else item.pose.moved(offset * (1, 1, 0))
            return replace(item, pose=pose)
        if joint.kind == "slide":
            travel = offset @ joint.axis
        elif gripped:
            travel = Rotation.from_matrix(self.tool.rotation @ before.rotation.T).as_rotvec() @ joint.axis
        else:
            tangent = np.cross(joint.axis, before.position - joint.anchor)
            travel = offset @ tangent / (tangent @ tangent)
        position = float(np.clip(joint.position + travel, joint.lower, joint.upper))
        motion = Pose.from_matrix(joint.motions(np.array([position]))[0])
        return replace(item, pose=motion @ item.pose, joint=replace(joint, position=position))
