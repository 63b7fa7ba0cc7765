"""A simulator's ground truth as the messages that close an episode."""

from array import array
from collections.abc import Sequence

import numpy as np

from vla_core.ground_truth import GoalCondition, ObjectSamples, object_traces
from vla_interfaces import msg


def condition_messages(conditions: Sequence[GoalCondition]) -> list[msg.GoalCondition]:
    return [msg.GoalCondition(text=each.text, objects=list(each.objects), met=each.met) for each in conditions]


def trace_messages(samples: Sequence[ObjectSamples]) -> list[msg.ObjectTrace]:
    return [
        msg.ObjectTrace(
            name=trace.name,
            positions=array("f", trace.positions.astype(np.float32).tobytes()),
            fingers=array("B", trace.fingers.tobytes()),
        )
        for trace in object_traces(samples)
    ]
