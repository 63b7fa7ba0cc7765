"""Failure modes of scripted traces. test/test_failure_analysis.py plants them in a simulator."""

from types import SimpleNamespace

import numpy as np
import pytest

from vla_core.geometry import Pose
from vla_core.ground_truth import GoalCondition, ObjectTrace
from vla_core.scene import SceneObject, Shape
from vla_eval.failures.modes import classify

STEPS = 40
GRIP = slice(10, 21)
PLACES = {"cup": (0, 0, 0), "can": (0, 0.3, 0), "bin": (0.3, 0, 0), "drawer": (0, -0.3, 0)}
FAR = (0.0, 0.0, 0.5)


def resting(name, touched=slice(0)):
    fingers = np.zeros(STEPS, np.uint8)
    fingers[touched] = 1
    return ObjectTrace(name, np.tile(np.array(PLACES[name], float), (STEPS, 1)), fingers)


def carried(name, to, lands=None, grip=GRIP):
    trace = resting(name)
    trace.fingers[grip] = 2
    trace.positions[grip] = np.linspace(PLACES[name], to, len(trace.fingers[grip]))
    trace.positions[grip.stop :] = lands or to
    return trace


def mode(*traces, goal=("cup",), tool=FAR, opens=True, offset=(0, 0, 0), met=()):
    shapes = (Shape("box", Pose(), (0.03, 0.03, 0.03)),)
    evidence = SimpleNamespace(
        objects={
            name: SceneObject(name, name, name != "drawer", Pose(tuple(np.add(place, offset))), shapes)
            for name, place in PLACES.items()
        },
        tool_positions=dict.fromkeys(range(STEPS), np.add(tool, offset)),
        gripper_commands={step: float(step < 5 or (opens and step >= GRIP.stop - 1)) for step in range(STEPS)},
    )
    by_name = {trace.name: trace for trace in (*map(resting, PLACES), *traces)}
    moved = {name: ObjectTrace(name, trace.positions + offset, trace.fingers) for name, trace in by_name.items()}
    return classify([GoalCondition(name, (name,), name in met) for name in goal], moved, evidence).mode


@pytest.mark.parametrize(
    ("expected", "traces", "options"),
    [
        ("never_reached", [], {}),
        ("never_reached", [], {"tool": (0, 0, 0.085)}),
        ("never_grasped", [], {"tool": (0, 0, 0.075)}),
        ("never_grasped", [carried("cup", (0, 0, 0.01))], {}),
        ("wrong_object", [carried("can", (0.3, 0, 0))], {}),
        ("never_grasped", [carried("can", (0.2, 0.3, 0)), resting("cup", touched=slice(30, 33))], {}),
        ("never_reached", [carried("can", (0.3, 0, 0))], {"goal": ("cup", "can"), "met": ("can",)}),
        ("never_reached", [carried("drawer", (0, -0.2, 0))], {}),
        ("dropped", [carried("cup", (0.1, 0, 0.03), lands=(0.1, 0, 0))], {"opens": False}),
        ("dropped", [carried("cup", (0.1, 0, 0.2), lands=(0.1, 0, 0))], {}),
        ("dropped", [carried("cup", (0.1, 0, 0.2), lands=(0.1, 0, 0))], {"goal": ("can", "cup")}),
        ("misplaced", [carried("cup", (0.1, 0, 0.01), lands=(0.1, 0, 0))], {}),
        ("misplaced", [carried("cup", (0.3, 0, 0.2), lands=(0.3, 0, 0))], {}),
        ("not_released", [carried("cup", (0.1, 0, 0.2), grip=slice(10, STEPS))], {}),
        ("not_actuated", [carried("drawer", (0, -0.25, 0))], {"goal": ("drawer",)}),
    ],
)
def test_each_mode_is_named_wherever_the_scene_stands(expected, traces, options):
    for offset in np.random.default_rng(0).uniform(-2, 2, (3, 3)):
        assert mode(*traces, offset=offset, **options) == expected


def test_a_contact_that_flickers_does_not_end_the_grip():
    trace = carried("cup", (0.1, 0, 0.2), grip=slice(10, STEPS))
    trace.fingers[[30, 31, STEPS - 1]] = 1
    assert mode(trace, opens=False) == "not_released"
