"""The grammar's program writer: one call of the program API for each goal that the grammar has grounded."""

from collections.abc import Sequence
from dataclasses import replace

from vla_core.language.grounding import ground
from vla_core.language.spatial_relations import Destination
from vla_core.language.subgoals import Give, GoHome, GroundedGoal, Hold, Hover, Operate, Put, Wave, moved_objects
from vla_core.scene import Scene
from vla_core.status import Refused
from vla_voxposer.composer import Subtask
from vla_voxposer.programs.sandbox import run_program

AVOIDANCE_RADIUS_M = 0.1  # round what an instruction says to avoid
SLOW_SPEED_SHARE = 0.4  # of the usual speed, for "slowly"
POINT_DECIMALS = 4
EVERYWHERE_SOURCE = "zone([0, 0, 0], 100)"


def write_by_grammar(instruction: str, scene: Scene, may_move_aside: bool = True) -> tuple[str, list[Subtask]]:
    """The program's text, and the sub-tasks that it gives.

    With `may_move_aside`, for an instruction that is all that the user said, what it does not mention may be moved
    out of the way.
    """
    goals = ground(instruction, scene)
    source, subtasks = write_from_goals(goals, scene)
    if not may_move_aside:
        return source, subtasks
    unmentioned = frozenset(scene.names.difference(*map(_mentioned, goals)))
    return source, [replace(subtask, may_move_aside=unmentioned) for subtask in subtasks]


def _mentioned(goal: GroundedGoal) -> list[str]:
    names = [*goal.left_alone, *goal.avoiding, *moved_objects(goal.subgoal)]
    if isinstance(goal.subgoal, Put):
        names += [goal.subgoal.destination.target, goal.subgoal.destination.other]
    return names


def write_from_goals(goals: Sequence[GroundedGoal], scene: Scene) -> tuple[str, list[Subtask]]:
    """As `write_by_grammar`, with nothing moved aside. Raises `Refused` for a goal that no longer fits the scene."""
    for goal in goals:
        if protected := set(moved_objects(goal.subgoal)) & set(goal.left_alone):
            raise Refused(f"{min(protected)} is to be left alone.")
    source = "\n".join(statement(_without_absent_objects(goal, scene), scene) for goal in goals)
    return source, run_program(source, scene)


def _without_absent_objects(goal: GroundedGoal, scene: Scene) -> GroundedGoal:
    """Since the goal was grounded, an object may have been handed over."""
    subgoal = goal.subgoal
    if isinstance(subgoal, Put | Give | Hold):
        present = tuple(name for name in subgoal.things if name in scene.names)
        subgoal = replace(subgoal, things=present or subgoal.things)
    return replace(goal, subgoal=subgoal, avoiding=tuple(name for name in goal.avoiding if name in scene.names))


def statement(goal: GroundedGoal, scene: Scene) -> str:
    subgoal = goal.subgoal
    if isinstance(subgoal, Wave):
        return "wave()"
    if isinstance(subgoal, GoHome):
        return "go_home()"
    function, arguments = _call(subgoal, scene)
    if goal.avoiding:
        zones = ", ".join(f"zone({name!r}, {AVOIDANCE_RADIUS_M})" for name in goal.avoiding)
        arguments.append(f"avoidance=[{zones}]")
    if goal.slowly:
        arguments.append(f"velocity=[({EVERYWHERE_SOURCE}, {SLOW_SPEED_SHARE})]")
    return f"{function}({', '.join(arguments)})"


def _call(subgoal: Put | Give | Hold | Operate | Hover, scene: Scene) -> tuple[str, list[str]]:
    """The function's name, and the source of each argument."""
    match subgoal:
        case Put(things, destination, every, pushed):
            arguments = [_names(things), repr(destination.relation), _target(destination)]
            if destination.section:
                arguments.append(repr(destination.section))
            return "push" if pushed else "put", arguments + _any_one(things, every)
        case Give(things, every):
            return "hand_over", [_names(things), *_any_one(things, every)]
        case Hold(things):
            return "pick", [_names(things)]
        case Operate(part, state):
            return "set_joint", [repr(part), repr(state)]
        case Hover():
            return "move", [f"zone({subgoal.spot(scene).round(3).tolist()}, 0)"]


def _target(destination: Destination) -> str:
    if destination.point is None:
        return repr([destination.target, destination.other] if destination.other else destination.target)
    point = [round(float(metres), POINT_DECIMALS) for metres in destination.point]
    return f"zone({point}, {destination.radius})" if destination.radius else repr(point)


def _names(things: tuple[str, ...]) -> str:
    return repr(things[0] if len(things) == 1 else list(things))


def _any_one(things: tuple[str, ...], every: bool) -> list[str]:
    return ["any_one=True"] if len(things) > 1 and not every else []
