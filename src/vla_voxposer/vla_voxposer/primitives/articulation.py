"""Articulation: moving a drawer, door or knob along its joint, by a grasp or a push, whichever has room all the way.

A joint that is known exactly is followed in one motion, and one that cameras have estimated is followed by feel.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from vla_core.geometry import Array, vector3
from vla_core.language.subgoals import Operate, is_in_state
from vla_core.scene import Articulation, SceneObject
from vla_core.status import Failed
from vla_voxposer.motion_executor import ExecutionFailed, MotionExecutor, NoMotionFound
from vla_voxposer.planning.collision_model import PlanningScene
from vla_voxposer.planning.poses import UP, translated, unit
from vla_voxposer.planning.transit import Route
from vla_voxposer.primitives.articulation_following import FollowedStroke, follow_joint
from vla_voxposer.primitives.articulation_strokes import STROKE_LIMITS, Stroke, StrokePlanner
from vla_voxposer.primitives.closer_look import closer_look

STROKE_SPEEDS_M_S = {"drawer": 0.14, "door": 0.22, "knob": 0.09}  # any other part is moved at the slowest
CLOSING_OVERRUN_M = 0.06  # past where an estimated joint should be closed, within which its stop is felt for
MIN_TURNED_SHARE = 0.4  # of its stroke; a knob that stops sooner was turned the wrong way


class ArticulationPrimitive:
    """Brings one part to the state that a subgoal asks for, and remembers which contacts it has tried."""

    def __init__(self, executor: MotionExecutor, subgoal: Operate) -> None:
        self._executor = executor
        self._subgoal = subgoal
        self._tried_contacts: list[Array] = []  # in the part's frame
        self._closing = subgoal.state in ("closed", "off")
        self._last_followed: FollowedStroke | None = None  # along an estimated joint
        self._blocked_turn: Array | None = None  # the axis about which a knob would not turn

    def run(self) -> None:
        self._look_at_part()
        for _ in range(STROKE_LIMITS.max_strokes):
            if self._is_finished():
                return
            self.stroke()
            self._look_at_part()
        if not self._subgoal.done(self._executor.scene):
            raise ExecutionFailed(f"The {self._executor.scene[self._subgoal.part].label} is not {self._subgoal.state}.")

    def stroke(self) -> None:
        """Make the cheapest stroke that the hand can get to."""
        executor = self._executor
        state = self._subgoal.state
        executor.begin_phase(f"moving {self._subgoal.part} to {state}")
        executor.withdraw_if_cramped()
        part = self._part_to_move()
        plan = self._plan_stroke(part)
        if plan is None:
            raise NoMotionFound(f"The hand has no way to get the {part.label} {state}.")
        stroke, route, considered = plan
        executor.follow_route(route, stroke.contact.opening, considered)
        self._execute(stroke, part)

    def is_feasible(self) -> bool:
        """Whether there is a stroke that the hand can get to. Nothing moves."""
        return self._plan_stroke(self._part_to_move()) is not None

    def _plan_stroke(self, part: SceneObject) -> tuple[Stroke, Route, list[Array]] | None:
        """A stroke, the route to its approach, and the contacts that were considered."""
        executor = self._executor
        tried = part.pose.matrix @ np.reshape(self._tried_contacts, (-1, 4, 4))
        for graze in (0.0, STROKE_LIMITS.graze_m):
            scene = PlanningScene(executor.spec, _with_loose_objects_lowered(executor.scene.objects, graze))
            strokes = StrokePlanner(scene, part, self._subgoal.state, executor.joints, tried).plan()
            for stroke in strokes:
                contact = stroke.contact
                hand = executor.hand_cloud(contact.opening)
                if route := executor.plan_to_approach(scene, hand, contact.retreat, contact.joints):
                    return stroke, route, [contact.pose, *(other.contact.pose for other in strokes)]
        return None

    def _look_at_part(self) -> None:
        """Neither a stroke nor a claim may rest on a position from before the part was last moved."""
        executor = self._executor
        name = self._subgoal.part
        part = executor.scene[name]
        closer_look(executor, part.outline, lambda: executor.scene[name].evidence == "seen", transparent=(name,))
        if executor.scene[name].evidence == "missing":
            raise Failed(f"The cameras no longer show where the {part.label} is.")

    def _is_finished(self) -> bool:
        """Cameras show neither the last millimetres of a joint nor its far limit, so those are found by feel."""
        scene = self._executor.scene
        followed = self._last_followed
        if not self._subgoal.done(scene):
            return False
        if followed is None or followed.stopped:
            return True
        joint = scene[self._subgoal.part].joint
        assert joint
        return not self._closing and is_in_state(replace(joint, uncertainty=0.0), self._subgoal.state)

    def _part_to_move(self) -> SceneObject:
        """A knob that would not turn one way is turned the other. Its grip looks the same after half a turn."""
        part = self._executor.scene[self._subgoal.part]
        joint = part.joint
        assert joint
        if self._blocked_turn is None or self._turn_axis(joint) @ self._blocked_turn < 0:
            return part
        position = np.pi - joint.position if self._closing else -joint.position
        return replace(part, joint=replace(joint, axis=vector3(np.negative(joint.axis)), position=position))

    def _turn_axis(self, joint: Articulation) -> Array:
        return np.negative(joint.axis) if self._closing else np.array(joint.axis)

    def _execute(self, stroke: Stroke, part: SceneObject) -> None:
        executor = self._executor
        contact = stroke.contact
        self._tried_contacts.append(np.linalg.inv(part.pose.matrix) @ contact.pose)
        is_grasp = contact.opening > 0
        is_hook = not is_grasp and self._subgoal.state == "open"
        # A hook is pressed down behind the handle before it pulls.
        path = translated(stroke.path, -executor.press_depth * UP) if is_hook else stroke.path
        speed = STROKE_SPEEDS_M_S.get(part.label, min(STROKE_SPEEDS_M_S.values()))
        with suppress(ExecutionFailed):  # the part is at its limit, or blocked: the next observation tells which
            executor.move_through([contact.pose], contact.opening)
            if part.joint and part.joint.uncertainty:
                self._follow_by_feel(part, path, speed, is_grasp)
            else:
                executor.move_through(path if is_hook else path[1:], 0.0, speed)
        if is_grasp:
            executor.withdraw(contact.opening)
        else:
            backwards = unit(stroke.path[-2, :3, 3] - stroke.path[-1, :3, 3])
            executor.withdraw(contact.opening, backwards - executor.tool.rotation[:, 2])

    def _follow_by_feel(self, part: SceneObject, path: Array, speed: float, is_grasp: bool) -> None:
        assert part.joint
        self._last_followed = FollowedStroke(share=0.0, stopped=False)
        self._executor.move_through(path[:1], 0.0)
        goes_all_the_way = len(path) == STROKE_LIMITS.path_poses
        overrun = CLOSING_OVERRUN_M if self._closing and goes_all_the_way else 0.0
        self._last_followed = followed = follow_joint(self._executor, path, speed, is_grasp, overrun)
        if part.label == "knob" and followed.stopped and followed.share < MIN_TURNED_SHARE:
            self._blocked_turn = self._turn_axis(part.joint)


def _with_loose_objects_lowered(objects: Sequence[SceneObject], depth: float) -> list[SceneObject]:
    return [replace(item, pose=item.pose.moved(-depth * UP)) if item.movable else item for item in objects]
