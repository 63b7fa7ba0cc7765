"""The grammar's program writer: one call of the program API for each goal that the grammar has grounded."""

from vla_core.language.grammar import Wave
from vla_core.language.grounding import GroundedGoal, ground
from vla_core.language.subgoals import Give, Hold, Hover, Operate, Put
from vla_core.scene import Scene
from vla_voxposer.composer import Subtask
from vla_voxposer.programs.sandbox import run_program

AVOIDANCE_RADIUS_M = 0.1  # round what an instruction says to avoid
SLOW_SPEED_SHARE = 0.4  # of the usual speed, for "slowly"
EVERYWHERE_SOURCE = "zone([0, 0, 0], 100)"


def write_by_grammar(instruction: str, scene: Scene) -> tuple[str, list[Subtask]]:
    """The program's text, and the sub-tasks that it gives."""
    source = "\n".join(_statement(goal, scene) for goal in ground(instruction, scene))
    return source, run_program(source, scene)


def _statement(goal: GroundedGoal, scene: Scene) -> str:
    subgoal = goal.subgoal
    if isinstance(subgoal, Wave):
        return "wave()"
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
            target = [destination.target, destination.other] if destination.other else destination.target
            arguments = [_names(things), repr(destination.relation), repr(target)]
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


def _names(things: tuple[str, ...]) -> str:
    return repr(things[0] if len(things) == 1 else list(things))


def _any_one(things: tuple[str, ...], every: bool) -> list[str]:
    return ["any_one=True"] if len(things) > 1 and not every else []
