"""The skill's entry point, for any arm: a program is written for the instruction on one snapshot, and carried out."""

from collections.abc import Callable

from vla_core.arm import Arm
from vla_core.scene import Scene
from vla_voxposer.composer import Composer, Subtask
from vla_voxposer.motion_executor import MotionCallbacks, MotionExecutor
from vla_voxposer.programs.grammar_writer import write_by_grammar

MAX_PRIMITIVE_ATTEMPTS = 3  # at each primitive
ProgramWriter = Callable[[str, Scene], tuple[str, list[Subtask]]]  # gives a program's text, and what it asks for


class NothingToDo(Exception):
    """Everything that the instruction asks for is so already."""


def perform(
    arm: Arm,
    instruction: str,
    callbacks: MotionCallbacks | None = None,
    attempts: int = MAX_PRIMITIVE_ATTEMPTS,
    write: ProgramWriter = write_by_grammar,
    carried: set[str] | None = None,
) -> str:
    """Carry out the instruction, and say what was done.

    Raises `Refused` or `NothingToDo` before anything moves, or `Failed`. `carried` names what earlier tries at the
    same instruction lifted, and gains what this one does.
    """
    executor = MotionExecutor(arm, callbacks, carried)
    _, subtasks = write(instruction, executor.scene)
    executor.observe()  # the scene may have changed while a model wrote
    composer = Composer(executor, attempts)
    for subtask in subtasks:
        composer.run(subtask)
    if not composer.changes:
        raise NothingToDo("That is so already, and nothing moved.")
    return " ".join(composer.changes)
