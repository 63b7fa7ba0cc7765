"""A caller's program as a plan: a step for each call that moves, which can be approved, run and verified by itself."""

import re

import numpy as np

from vla_core.geometry import Array, Bounds, Vector3
from vla_core.language.subgoals import GroundedGoal, Hold, Put, moved_objects
from vla_core.language.wording import sentence
from vla_core.mission import PlanStep
from vla_core.scene import Scene
from vla_voxposer.composer import ProgramGoal, Subtask
from vla_voxposer.planning.value_maps import Zone
from vla_voxposer.primitives.move_to_zone import MoveToZone
from vla_voxposer.programs.sandbox import BadProgram, run_source

OBJECT_QUERY = re.compile(r"""\bfind(_all)?\(\s*(phrase\s*=\s*)?(?P<quote>["'])(?P<phrase>.{1,200}?)(?P=quote)""")
MAX_QUOTED_CALL_CHARACTERS = 200


def plan_program(
    source: str, scene: Scene, workspace: Bounds, held: tuple[str, ...] = ()
) -> tuple[list[PlanStep], str]:
    """The steps, and what the program printed. `held` names what is in the hand. Raises `BadProgram`."""
    run = run_source(source, scene)
    steps = []
    for subtask, call in zip(run.subtasks, run.sources, strict=True):
        if not _is_within(subtask.subgoal, workspace):
            raise BadProgram(
                f"{call[:MAX_QUOTED_CALL_CHARACTERS]} is out of reach. The hand stays within the box from "
                f"{_in_metres(workspace.low)} to {_in_metres(workspace.high)}."
            )
        held = _held_after(subtask, call, held)
        steps.append(_step(subtask, call, scene))
    return steps, run.output


def phrases_in(source: str) -> list[str]:
    """The phrases that the program spells out in its object queries, which perception must look for first."""
    return list(dict.fromkeys(match["phrase"] for match in OBJECT_QUERY.finditer(source)))


def _step(subtask: Subtask, call: str, scene: Scene) -> PlanStep:
    subgoal = subtask.subgoal
    if isinstance(subgoal, MoveToZone):
        zone = subgoal.affordance
        warning = ", opening the gripper on the way" if _opens_gripper(subtask) else ""
        words = f"Move the hand to within {zone.radius:g} m of {_in_metres(zone.bounds.centre)}{warning}."
        return PlanStep(words, "single", program=call)
    grounded = GroundedGoal(subgoal)
    return PlanStep(sentence(grounded, scene), "single", grounded=grounded, program=call)


def _held_after(subtask: Subtask, call: str, held: tuple[str, ...]) -> tuple[str, ...]:
    """The objects of which one is in the hand after the sub-task. Refuses one that a load is in the way of."""
    subgoal = subtask.subgoal
    if isinstance(subgoal, MoveToZone):
        return () if _opens_gripper(subtask) else held
    if held and set(held).isdisjoint(moved_objects(subgoal)):
        raise BadProgram(
            f"{call[:MAX_QUOTED_CALL_CHARACTERS]} needs an empty hand, which by then holds {' or '.join(held)}. "
            "Call put or hand_over for that first."
        )
    return (held or subgoal.things) if isinstance(subgoal, Hold) else ()


def _opens_gripper(subtask: Subtask) -> bool:
    return any(opening for _, opening in subtask.constraints.gripper)


def _is_within(subgoal: ProgramGoal, workspace: Bounds) -> bool:
    """Whether the place that a program gave as numbers meets the workspace."""
    if isinstance(subgoal, MoveToZone):
        zone = subgoal.affordance
    elif isinstance(subgoal, Put) and subgoal.destination.point:
        x, y, _ = subgoal.destination.point  # at a surface, which the hand stays above
        zone = Zone(Bounds((x, y, workspace.low[2]), (x, y, workspace.high[2])), subgoal.destination.radius)
    else:
        return True
    nearest = np.clip(zone.bounds.centre, workspace.low, workspace.high)
    return bool(zone.depth(nearest) >= 0)


def _in_metres(point: Vector3 | Array) -> list[float]:
    return [round(float(value), 3) for value in point]
