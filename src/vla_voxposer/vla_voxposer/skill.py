"""An instruction from words to motion, for any arm: a program is written on one snapshot, and then carried out."""

from collections.abc import Callable

from vla_core.arm import Arm
from vla_core.scene import Scene
from vla_voxposer.composer import Composer, Subtask
from vla_voxposer.motion_executor import MotionCallbacks, MotionExecutor
from vla_voxposer.programs.grammar_writer import write_by_grammar

ATTEMPTS = 3
Writer = Callable[[str, Scene], tuple[str, list[Subtask]]]  # gives a program's text, and what it asks for


class NothingToDo(Exception):
    """Everything that the instruction asks for is so already."""


def perform(
    arm: Arm,
    instruction: str,
    onlooker: MotionCallbacks | None = None,
    attempts: int = ATTEMPTS,
    write: Writer = write_by_grammar,
    carried: set[str] | None = None,
) -> str:
    """Say what was done. Raises `Refused` or `NothingToDo` before anything moves, or `Failed`.

    `carried` names what earlier tries at the same instruction lifted, and gains what this one does.
    """
    pilot = MotionExecutor(arm, onlooker or MotionCallbacks(), carried=set() if carried is None else carried)
    _, subtasks = write(instruction, pilot.scene)
    pilot.look()  # a model takes its time
    composer = Composer(pilot, attempts)
    for subtask in subtasks:
        composer.run(subtask)
    if not composer.done:
        raise NothingToDo("That is so already, and nothing moved.")
    return " ".join(composer.done)
