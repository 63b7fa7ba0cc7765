"""Stroke planning: a contact with a drawer, door or knob, and the tool's path as the part moves along its joint."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from vla_core.geometry import Array
from vla_core.language.subgoals import target_openness
from vla_core.scene import Articulation, SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_voxposer.grasping.antipodal_grasps import AntipodalGrasps
from vla_voxposer.grasping.grasp_ranking import Grasp, ranked_grasps
from vla_voxposer.planning.body_points import hand_cloud
from vla_voxposer.planning.collision_model import PlanningScene, leading_count
from vla_voxposer.planning.poses import make_poses, transform_each, transform_points, translated, unit
from vla_voxposer.planning.ranking import cost_key
from vla_voxposer.primitives.articulation_contacts import FINGERTIP_SAMPLING, fingertip_contacts, leverage_cost


@dataclass(frozen=True)
class StrokeLimits:
    """Thresholds and budgets of the search for strokes."""

    max_strokes: int = 3  # in one attempt; each may go only part of the way
    path_poses: int = 13
    min_share: float = 0.25  # of the way that is left, for a stroke to be worth making
    slide_overshoot_m: float = 0.005  # past the closed position, to be sure of it
    hinge_overshoot_rad: float = 0.05
    overshoot_falloff: float = 4.0  # the overshoot is divided by 1 plus this times the goal's openness
    max_contacts: int = 60  # of each kind
    compared_strokes: int = 6  # the search ends with so many that go all the way
    door_turn_shares: tuple[float, ...] = (0.0, 0.5, 1.0)  # of a door's turn, that a pushing hand may turn with it
    max_part_penetration_m: float = 0.008  # of the hand into the part that it moves
    graze_m: float = 0.012  # by which the hand may dip into the tops of loose objects, if there is no other way
    repeated_within: float = 0.2  # the Frobenius norm of the difference from a pose that has been tried


@dataclass(frozen=True)
class StrokeCosts:
    """Weights of the terms of a stroke's cost, which has no unit. Those of its contact and last posture are added."""

    tight: float = 0.6  # at no clearance, falling linearly to 0 over the margin
    margin_m: float = 0.012
    incomplete: float = 1.0
    remaining: float = 3.0  # times the share of the way that is not made
    hooking: float = 0.8  # for opening with a fingertip rather than a grasp
    repeated: float = 0.5


STROKE_LIMITS = StrokeLimits()
STROKE_COSTS = StrokeCosts()


@dataclass(frozen=True, eq=False)
class Stroke:
    """A contact with a part, and the tool poses that move the part from there."""

    contact: Grasp
    path: Array
    cost: float


class StrokePlanner:
    """Plans strokes that take a part to `state`, for an arm at `joints`. `tried` are the poses of earlier contacts."""

    def __init__(self, scene: PlanningScene, part: SceneObject, state: str, joints: Array, tried: Array) -> None:
        assert part.joint
        self._scene = scene
        self._part = part
        self._joint = part.joint
        self._closing = state == "closed"
        self._joints = joints
        self._tried = tried
        self._joint_sign, positions = _joint_trajectory(part.joint, state)
        self._part_motions = part.joint.motions(positions)
        self._part_solids = Solids([part])
        self._static_scene = PlanningScene(scene.spec, (item for item in scene.objects if not self._moves_along(item)))

    def plan(self) -> list[Stroke]:
        """The cheapest first."""
        strokes: list[Stroke] = []
        for contact, penalty in self._contacts():
            for turn_share in self._turn_shares(contact):
                if stroke := self._stroke(contact, turn_share):
                    strokes.append(replace(stroke, cost=stroke.cost + penalty + self._repetition_cost(contact)))
            complete = sum(len(stroke.path) == STROKE_LIMITS.path_poses for stroke in strokes)
            if complete >= STROKE_LIMITS.compared_strokes:
                break
        return sorted(strokes, key=lambda stroke: cost_key(stroke.cost))

    def _moves_along(self, item: SceneObject) -> bool:
        return item.name == self._part.name or (item.movable and item.is_at("in", self._part))

    def _contacts(self) -> Iterator[tuple[Grasp, float]]:
        """Each with a penalty for its kind. A push is sure where it closes a part; a hook is the last resort."""
        grasps = ranked_grasps(self._scene, self._part, self._joints, _grasp_leverage_cost, self._tried)
        fingertips = fingertip_contacts(
            self._scene, self._part, self._joints, self._joint_sign, hooking=not self._closing
        )
        if self._part.label == "knob":
            kinds = [(grasps, 0.0)]
        elif self._closing:
            kinds = [(fingertips, 0.0), (grasps, 0.0)]
        else:
            kinds = [(grasps, 0.0), (fingertips, STROKE_COSTS.hooking)]
        for contacts, penalty in kinds:
            for contact in islice(contacts, STROKE_LIMITS.max_contacts):
                yield contact, penalty

    def _turn_shares(self, contact: Grasp) -> tuple[float, ...]:
        """A grasp turns with the part, whereas a fingertip may roll on it."""
        return (1.0,) if contact.opening or self._joint.kind == "slide" else STROKE_LIMITS.door_turn_shares

    def _repetition_cost(self, contact: Grasp) -> float:
        repeated = any(np.linalg.norm(pose - contact.pose) < STROKE_LIMITS.repeated_within for pose in self._tried)
        return STROKE_COSTS.repeated if repeated else 0.0

    def _stroke(self, contact: Grasp, turn_share: float) -> Stroke | None:
        """As far as the hand and the arm can go; None if that is too little."""
        weights = STROKE_COSTS
        scene = self._static_scene
        hand = hand_cloud(scene.spec.gripper, contact.opening)
        path = self._tool_path(contact, turn_share)
        too_few = STROKE_LIMITS.min_share * len(path)
        clearances = scene.solids.along(hand, path, 0.0, weights.margin_m)
        count = int(np.count_nonzero(clearances > 0))
        if count <= too_few:
            return None
        solved, count = scene.solve_path(path[:count], contact.joints)
        count = leading_count(self._clear_of_part(hand, path[:count], solved[:count]))
        if count <= too_few:
            return None
        cost = (
            contact.cost
            + weights.tight * (1 - clearances[:count].min() / weights.margin_m)
            + scene.posture_cost(contact.joints, solved[count - 1])
        )
        if count < len(path):
            cost += weights.incomplete + weights.remaining * (1 - count / len(path))
        return Stroke(contact, path[:count], cost)

    def _tool_path(self, contact: Grasp, turn_share: float) -> Array:
        """The fingertips stay on one point of the part, and the hand turns with the part by the share."""
        position = contact.pose[:3, 3]
        tip = position + self._scene.spec.gripper.finger.high[2] * contact.pose[:3, 2]
        tips = transform_points(self._part_motions, tip[None])[:, 0]
        hand_angles = turn_share * _hinge_angles(self._joint, self._part_motions)
        turns = self._joint.motions(self._joint.position + hand_angles)[:, :3, :3]
        path = make_poses(tips - turns @ (tip - position), turns @ contact.pose[:3, :3])
        if not contact.opening:  # a fingertip starts short of the face, and has to make that up
            path[1:] = translated(path[1:], FINGERTIP_SAMPLING.standoff_m * unit(np.diff(tips, axis=0)))
        return path

    def _clear_of_part(self, hand: Array, path: Array, solved: Array) -> np.ndarray:
        """For each pose, whether the moving part misses the arm and the palm. They are moved back in its place."""
        to_start = np.linalg.inv(self._part_motions[: len(path)])
        spheres = transform_each(to_start, self._static_scene.sphere_centres(solved))
        arm_clear = (self._part_solids.distance(spheres) > self._static_scene.sphere_radii).all(axis=1)
        min_clearance = -STROKE_LIMITS.max_part_penetration_m
        hand_clear = self._part_solids.clearance(hand, to_start @ path, min_clearance) > min_clearance
        return np.asarray(arm_clear & hand_clear)


def _grasp_leverage_cost(part: SceneObject, grasps: AntipodalGrasps) -> Array:
    return leverage_cost(part, grasps.centres)


def _joint_trajectory(joint: Articulation, state: str) -> tuple[float, Array]:
    """The sign of the joint's travel, and its positions from the present one to a little past the state's."""
    limits = STROKE_LIMITS
    openness = target_openness(joint, state)
    goal = joint.at(openness)
    sign = float(np.sign(goal - joint.position))
    if joint.uncertainty and not openness:  # it may seem closed already, and yet need a push
        sign = float(np.sign(goal - joint.at(1)))
        goal = joint.position + sign * max(abs(goal - joint.position), joint.uncertainty)
    overshoot = limits.slide_overshoot_m if joint.kind == "slide" else limits.hinge_overshoot_rad
    end = goal + sign * overshoot / (1 + limits.overshoot_falloff * openness)
    return sign, np.linspace(joint.position, end, limits.path_poses)


def _hinge_angles(joint: Articulation, motions: Array) -> Array:
    """How far each motion turns a hinge; 0 for a slide."""
    across = unit(np.cross(joint.axis, (0.6, 0.7, 0.4)))  # any vector will do that no axis is parallel to
    turned = motions[:, :3, :3] @ across
    return np.asarray(np.arctan2(np.cross(across, turned) @ joint.axis, turned @ across))
