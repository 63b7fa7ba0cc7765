"""The program sandbox: Monty, a Python interpreter in a process of its own, with no files, network or environment."""

import ast
from dataclasses import dataclass

from pydantic_monty import Monty, MontyError, MontyRuntimeError, ResourceLimits

from vla_core.scene import Scene
from vla_core.status import Refused
from vla_voxposer.composer import Subtask
from vla_voxposer.programs.api import ProgramApi

MAX_PROGRAM_CHARACTERS = 20_000
MAX_ERROR_CHARACTERS = 1000
MAX_OUTPUT_CHARACTERS = 4000
SANDBOX_LIMITS: ResourceLimits = {
    "max_feed_duration_secs": 1.0,
    "max_memory": 64 * 2**20,
    "max_recursion_depth": 100,
    "max_suspensions": 500,  # calls of the API
}
# Monty cannot call out from inside a sort key, which is where programs want these two.
SANDBOX_PRELUDE = """
def position(name):
    return list(_boxes[name][0])
def size(name):
    return list(_boxes[name][1])
"""
SANDBOX_TIMEOUT_S = 30.0  # of wall-clock time, for an interpreter that hangs


class BadProgram(Refused):
    """A program that cannot run. The message says what is wrong, in words that its writer can act on."""


@dataclass(frozen=True)
class ProgramRun:
    """What a program gave."""

    subtasks: list[Subtask]
    sources: list[str]  # for each sub-task, its call with literal arguments
    output: str  # the beginning of what it printed


def run_program(source: str, scene: Scene) -> list[Subtask]:
    """The sub-tasks that the program gives, on this snapshot of the scene."""
    return run_source(source, scene).subtasks


def run_source(source: str, scene: Scene) -> ProgramRun:
    """Runs the program on this snapshot of the scene. Raises `BadProgram`."""
    if len(source) > MAX_PROGRAM_CHARACTERS:
        raise BadProgram(f"The program is longer than {MAX_PROGRAM_CHARACTERS} characters.")
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise BadProgram(f"The program is not valid Python: {error}") from None
    if any(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.walk(tree)):
        raise BadProgram("A program may import nothing.")
    api = ProgramApi(scene)
    boxes = {item.name: [api.position(item.name), api.size(item.name)] for item in scene.objects}
    output = ""

    def keep_output(stream: str, text: str) -> None:
        nonlocal output
        output += text[: MAX_OUTPUT_CHARACTERS - len(output)]

    try:
        with (
            Monty(request_timeout=SANDBOX_TIMEOUT_S, execution_clock="cpu") as pool,
            pool.checkout(limits=SANDBOX_LIMITS) as session,
        ):
            session.feed_run(SANDBOX_PRELUDE, inputs={"_boxes": boxes})
            session.feed_run(source, external_lookup=api.calls(), print_callback=keep_output)
    except MontyRuntimeError as error:
        line = "".join(f", line {frame.line}" for frame in error.traceback()[-1:])
        message = error.display(format="type-msg")[:MAX_ERROR_CHARACTERS]
        raise BadProgram(f"The program failed{line}: {message}") from None
    except MontyError as error:
        raise BadProgram(f"The program was stopped: {str(error)[:MAX_ERROR_CHARACTERS]}") from None
    return ProgramRun(api.subtasks, api.sources, output)
