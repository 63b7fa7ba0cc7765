"""Reads what the failure analysis needs from a bag, and gives its findings as fields of the episode's record."""

from functools import cached_property
from typing import Any

import numpy as np

from vla_core.geometry import Array
from vla_core.ground_truth import GoalCondition, ObjectTrace
from vla_core.scene import SceneObject
from vla_eval.failures.modes import classify, in_hand
from vla_ros.convert import scene_from
from vla_ros.spec_json import spec_from
from vla_runs.bag_reader import Bag


class BagEvidence:
    """An `EpisodeEvidence` that reads each topic when it is first asked for."""

    def __init__(self, bag: Bag) -> None:
        self._bag = bag

    @cached_property
    def objects(self) -> dict[str, SceneObject]:
        scene = self._bag.first("/scene")
        return {item.name: item for item in scene_from(scene).objects} if scene else {}

    @cached_property
    def tool_positions(self) -> dict[int, Array]:
        positions = {each.step: each.tool_pose.position for each in self._bag.messages("/observation")}
        return {step: np.array([point.x, point.y, point.z]) for step, point in positions.items()}

    @cached_property
    def gripper_commands(self) -> dict[int, float]:
        space = spec_from(self._bag.first("/episode_start").robot_spec).action_space
        values = {action.step: action.values[-1] for action in self._bag.messages("/action")}
        if space.gripper_step:  # only the sign counts, and 0 leaves the fingers' goal as it is
            return {step: float(value * space.gripper_open > 0) for step, value in values.items()}
        travel = space.gripper_open - space.gripper_closed
        return {step: (value - space.gripper_closed) / travel for step, value in values.items()}


def read_traces(end: Any) -> dict[str, ObjectTrace]:
    traces = getattr(end, "traces", ())  # a bag of an earlier release has none
    return {each.name: ObjectTrace(each.name, each.positions.reshape(-1, 3), each.fingers) for each in traces}


def analysis_fields(bag: Bag, end: Any) -> dict[str, Any]:
    """Empty for a bag of an earlier release, and for a simulator that gives no ground truth."""
    conditions = [GoalCondition(each.text, tuple(each.objects), each.met) for each in getattr(end, "conditions", ())]
    if not conditions:
        return {}
    traces = read_traces(end)
    fields: dict[str, Any] = {"conditions": {condition.text: condition.met for condition in conditions}}
    if end.success:
        evidence = BagEvidence(bag)
        gripped = in_hand(conditions, traces)  # a drawer's handle or a knob may well be held to the end
        fields["in_hand"] = [name for name in gripped if name in evidence.objects and evidence.objects[name].movable]
    elif failure := classify(conditions, traces, BagEvidence(bag)):
        fields |= {"failure": failure.mode.value, "failure_detail": failure.detail}
    return fields
