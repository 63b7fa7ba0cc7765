"""The skill's entry point, for any arm: a program is written for the instruction on one snapshot, and carried out.

A writer that can revise its work is told what the program did, and may write another.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from vla_core.arm import Arm
from vla_core.scene import Scene
from vla_core.status import Ended, Failed
from vla_voxposer.composer import Composer, Subtask
from vla_voxposer.motion_executor import MotionCallbacks, MotionExecutor
from vla_voxposer.programs.grammar_writer import write_by_grammar

MAX_PRIMITIVE_ATTEMPTS = 3  # at each primitive
MAX_PROGRAMS = 3  # for one instruction


@dataclass(frozen=True)
class ProgramOutcome:
    """What a program did."""

    changes: tuple[str, ...]  # a sentence for each sub-task that changed something
    failure: Failed | None = None  # at which it stopped


Program = tuple[str, list[Subtask]]  # its text, and what it asks for
ProgramWriter = Callable[[str, Scene], Program]
ProgramReviser = Callable[[ProgramOutcome, Scene], Program]  # gives no sub-tasks if no other program is needed


class NothingToDo(Exception):
    """Everything that the instruction asks for is so already."""


def perform(
    arm: Arm,
    instruction: str,
    callbacks: MotionCallbacks | None = None,
    attempts: int = MAX_PRIMITIVE_ATTEMPTS,
    write: ProgramWriter = write_by_grammar,
    carried: set[str] | None = None,
    revise: ProgramReviser | None = None,
) -> str:
    """Carry out the instruction, and say what was done.

    Raises `Refused` or `NothingToDo` before anything moves, or `Failed`. `carried` names what earlier tries at the
    same instruction lifted, and gains what this one does.
    """
    executor = MotionExecutor(arm, callbacks, carried)
    _, subtasks = write(instruction, executor.scene)
    outcomes: list[ProgramOutcome] = []
    while subtasks:
        outcome = _run(executor, subtasks, attempts)
        if not (outcome.changes or outcome.failure):
            break
        outcomes.append(outcome)
        if revise is None or len(outcomes) == MAX_PROGRAMS:
            break
        _, subtasks = revise(outcome, executor.scene)
    if not outcomes:
        raise NothingToDo("That is so already, and nothing moved.")
    if failure := outcomes[-1].failure:
        raise failure
    return " ".join(change for outcome in outcomes for change in outcome.changes)


def _run(executor: MotionExecutor, subtasks: Sequence[Subtask], attempts: int) -> ProgramOutcome:
    executor.observe()  # the scene may have changed while a model wrote
    composer = Composer(executor, attempts)
    try:
        for subtask in subtasks:
            composer.run(subtask)
    except Ended as ending:
        if composer.unasked_changes:  # these are told however the skill ends
            message = " ".join([ending.status.message, *composer.unasked_changes])
            ending.status = replace(ending.status, message=message)
            ending.args = (message,)
        if not isinstance(ending, Failed):
            raise
        return ProgramOutcome(tuple(composer.changes), ending)
    return ProgramOutcome(tuple(composer.changes))
