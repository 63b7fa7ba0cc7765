"""The built-in writer: it spells out what the grammar has grounded."""

from vla_core.language.grounding import GroundedGoal, ground
from vla_core.language.subgoals import Give, Hold, Hover, Operate, Put
from vla_core.scene import Scene
from vla_voxposer.composer import Subtask
from vla_voxposer.programs.sandbox import run_program

KEEP_AWAY = 0.1  # m from what is to be avoided
SLOWLY = 0.4  # of the usual speed


def write_by_grammar(instruction: str, scene: Scene) -> tuple[str, list[Subtask]]:
    source = "\n".join(_line(errand, scene) for errand in ground(instruction, scene))
    return source, run_program(source, scene)


def _line(errand: GroundedGoal, scene: Scene) -> str:
    match chore := errand.chore:
        case Put(things, place, every, pushed):
            call, target = "push" if pushed else "put", [place.target, place.other] if place.other else place.target
            arguments = [
                _names(things),
                repr(place.relation),
                repr(target),
                *([repr(place.section)] * bool(place.section)),
            ]
            arguments += ["any_one=True"] * (len(things) > 1 and not every)
        case Give(things, every):
            call, arguments = "hand_over", [_names(things), *["any_one=True"] * (len(things) > 1 and not every)]
        case Hold(things):
            call, arguments = "pick", [_names(things)]
        case Operate():
            call, arguments = "set_joint", [repr(chore.part), repr(chore.state)]
        case Hover():
            call, arguments = "move", [f"zone({chore.spot(scene).round(3).tolist()}, 0)"]
        case _:
            return "wave()"
    if errand.avoiding:
        arguments.append(f"avoidance=[{', '.join(f'zone({name!r}, {KEEP_AWAY})' for name in errand.avoiding)}]")
    if errand.slowly:
        arguments.append(f"velocity=[(zone([0, 0, 0], 100), {SLOWLY})]")
    return f"{call}({', '.join(arguments)})"


def _names(things: tuple[str, ...]) -> str:
    return repr(things[0] if len(things) == 1 else list(things))
