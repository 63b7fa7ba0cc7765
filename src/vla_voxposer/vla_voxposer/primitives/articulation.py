"""Moving a drawer, a door or a knob along its joint, by a grasp or a push, whichever has room for the whole way."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from vla_core.geometry import Array
from vla_core.language.subgoals import STATES, Operate
from vla_core.scene import SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_voxposer.grasping.grasp_ranking import Grasp, grasps
from vla_voxposer.motion_executor import PRESS, ExecutionFailed, MotionExecutor
from vla_voxposer.planning.collision_model import PlanningScene
from vla_voxposer.planning.poses import UP, moved, posed, shifted, unit
from vla_voxposer.primitives.articulation_contacts import STAND_OFF, leverage_cost, pushes
from vla_voxposer.primitives.pick_and_place import NoMotionFound

SPEEDS = {"drawer": 0.14, "door": 0.22, "knob": 0.09}  # m/s
OVERSHOOT = {"slide": 0.005, "hinge": 0.05}  # m or rad past the goal, to be sure of it
STROKES = 3  # for one attempt; each may go only part of the way
SAMPLES = 13
TRIED, COMPARED = 60, 6
GRAZE = 0.012  # m by which the hand may dip into the tops of loose things, if there is no other way
LEAST_SHARE = 0.25  # of what is left, for a stroke to be worth making


@dataclass(frozen=True, eq=False)
class Stroke:
    contact: Grasp
    path: Array
    cost: float


class ArticulationPrimitive:
    def __init__(self, pilot: MotionExecutor, chore: Operate) -> None:
        self._pilot, self._chore, self._tried = pilot, chore, list[Array]()

    def run(self) -> None:
        pilot, chore = self._pilot, self._chore
        for _ in range(STROKES):
            if chore.done(pilot.scene):
                return
            self.stroke()
        if not chore.done(pilot.scene):
            raise ExecutionFailed(f"The {pilot.scene[chore.part].label} is not {chore.state}.")

    def stroke(self) -> None:
        pilot = self._pilot
        pilot.say(f"moving {self._chore.part} to {self._chore.state}")
        pilot.get_clear()
        part = pilot.scene[self._chore.part]
        for sunk in (0.0, GRAZE):
            lowered = (replace(o, pose=o.pose.moved(-sunk * o.movable * UP)) for o in pilot.scene.objects)
            space = PlanningScene(pilot.spec, lowered)
            strokes = self._strokes(space, part)
            for stroke in strokes:
                contact = stroke.contact
                if route := pilot.route(space, pilot.hand(contact.opening), contact.way_out, contact.joints):
                    pilot.travel(route, contact.opening, [contact.pose, *(other.contact.pose for other in strokes)])
                    return self._make(stroke, part)
        raise NoMotionFound(f"The hand has no way to get the {part.label} {self._chore.state}.")

    def _make(self, stroke: Stroke, part: SceneObject) -> None:
        pilot, contact = self._pilot, stroke.contact
        self._tried.append(np.linalg.inv(part.pose.matrix) @ contact.pose)
        with suppress(ExecutionFailed):  # at its limit, or in the way of something: the next look tells
            pilot.follow(pilot.through([contact.pose], contact.opening))
            hooked = not contact.opening and self._chore.state == "open"
            path = shifted(stroke.path, -hooked * PRESS[pilot.spec.action_space.mode] * UP)
            pilot.follow(pilot.through(path[0 if hooked else 1 :], 0.0, SPEEDS.get(part.label, min(SPEEDS.values()))))
        back = stroke.path[-2, :3, 3] - stroke.path[-1, :3, 3]
        pilot.withdraw(contact.opening, None if contact.opening else unit(back) - pilot.tool.rotation[:, 2])

    def _strokes(self, space: PlanningScene, part: SceneObject) -> list[Stroke]:
        joint, joints = part.joint, self._pilot.joints
        assert joint
        openness, _ = STATES[self._chore.state, joint.kind]
        goal = joint.at(openness)
        sign = float(np.sign(goal - joint.position))
        motions = joint.motions(
            np.linspace(joint.position, goal + sign * OVERSHOOT[joint.kind] / (1 + 4 * openness), SAMPLES)
        )
        others = (o for o in space.objects if o.name != part.name and not (o.movable and o.is_at("in", part)))
        still, tried = PlanningScene(space.spec, others), part.pose.matrix @ np.reshape(self._tried, (-1, 4, 4))
        held = grasps(space, part, joints, lambda item, centres, _: leverage_cost(item, centres), tried)
        # A push is sure where it closes a thing; a hook behind a handle is the last resort.
        closing, found = self._chore.state == "closed", []
        ways: list[tuple[Iterator[Grasp], float]] = [(held, 0.0)]
        if part.label != "knob":
            ways.insert(0 if closing else 1, (pushes(space, part, joints, sign, not closing), 0.0 if closing else 0.8))
        for contacts, extra in ways:
            for contact in islice(contacts, TRIED):
                for turning in (1.0,) if contact.opening or joint.kind == "slide" else (0.0, 0.5, 1.0):
                    if stroke := _stroke_of(still, part, contact, motions, turning, self._pilot.hand(contact.opening)):
                        again = any(np.linalg.norm(pose - contact.pose) < 0.2 for pose in tried)
                        found.append(Stroke(contact, stroke.path, stroke.cost + extra + 0.5 * again))
                if sum(len(stroke.path) == SAMPLES for stroke in found) >= COMPARED:
                    return sorted(found, key=lambda stroke: round(stroke.cost, 6))
        return sorted(found, key=lambda stroke: round(stroke.cost, 6))


def _stroke_of(
    still: PlanningScene, part: SceneObject, contact: Grasp, motions: Array, turning: float, hand: Array
) -> Stroke | None:
    """As far as the hand and the arm can go. The hand turns with the part by the share `turning`."""
    assert part.joint
    tip = contact.pose[:3, 3] + still.spec.gripper.finger.high[2] * contact.pose[:3, 2]
    tips = moved(motions, tip[None])[:, 0]
    turns = part.joint.motions(part.joint.position + turning * _angles(part, motions))[:, :3, :3]
    path = posed(tips - turns @ (tip - contact.pose[:3, 3]), turns @ contact.pose[:3, :3])
    if not contact.opening:
        path[1:] = shifted(path[1:], STAND_OFF * unit(np.diff(tips, axis=0)))
    room = still.solids.along(hand, path, 0.0, 0.012)
    count = np.count_nonzero(room > 0)
    if count <= LEAST_SHARE * len(path):
        return None
    solved, count = still.trace(path[:count], contact.joints)
    # The part comes along, and must not swing into the arm or the palm.
    undone, own = np.linalg.inv(motions[:count]), Solids([part])
    arm = np.einsum("nij,nbj->nbi", undone[:, :3, :3], still.arm_points(solved[:count])) + undone[:, None, :3, 3]
    clear = (own.distance(arm) > still.radii).all(axis=1) & (
        own.clearance(hand, undone @ path[:count], -0.008) > -0.008
    )
    count = count if clear.all() else int(clear.argmin())
    if count <= LEAST_SHARE * len(path):
        return None
    cost = contact.cost + 0.6 * (1 - room[:count].min() / 0.012) + still.effort(contact.joints, solved[count - 1])
    return Stroke(contact, path[:count], cost + (count < len(path)) * (1 + 3 * (1 - count / len(path))))


def _angles(part: SceneObject, motions: Array) -> Array:
    """How far each motion turns a hinge; 0 for a slide."""
    assert part.joint
    across = unit(np.cross(part.joint.axis, (0.6, 0.7, 0.4)))
    turned = motions[:, :3, :3] @ across
    return np.asarray(np.arctan2(np.cross(across, turned) @ part.joint.axis, turned @ across))
