"""Runs a program in Monty: a Python interpreter, in a process of its own, that has no files, network or environment."""

import ast

from pydantic_monty import Monty, MontyError, MontyRuntimeError, ResourceLimits

from vla_core.scene import Scene
from vla_core.status import Refused
from vla_voxposer.composer import Subtask
from vla_voxposer.programs.api import ProgramApi

MAX_CHARACTERS = 20_000
LIMITS: ResourceLimits = {
    "max_feed_duration_secs": 1.0,
    "max_memory": 64 * 2**20,
    "max_recursion_depth": 100,
    "max_suspensions": 500,  # calls of the API
}
# Monty cannot call out from inside a sort key, which is where programs want these two.
PRELUDE = """
def position(name):
    return list(_boxes[name][0])
def size(name):
    return list(_boxes[name][1])
"""
HUNG = 30.0  # s on the wall's clock


class BadProgram(Refused):
    """Says what is wrong in words that its writer can act on."""


def run_program(source: str, scene: Scene) -> list[Subtask]:
    if len(source) > MAX_CHARACTERS:
        raise BadProgram(f"The program is longer than {MAX_CHARACTERS} characters.")
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise BadProgram(f"The program is not valid Python: {error}") from None
    if any(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.walk(tree)):
        raise BadProgram("A program may import nothing.")
    api = ProgramApi(scene)
    boxes = {item.name: [api.position(item.name), api.size(item.name)] for item in scene.objects}
    try:
        with Monty(request_timeout=HUNG, execution_clock="cpu") as pool, pool.checkout(limits=LIMITS) as session:
            session.feed_run(PRELUDE, inputs={"_boxes": boxes})
            session.feed_run(source, external_lookup=api.calls(), print_callback=lambda *_: None)
    except MontyRuntimeError as error:
        line = "".join(f", line {frame.line}" for frame in error.traceback()[-1:])
        raise BadProgram(f"The program failed{line}: {error.display(format='type-msg')[:1000]}") from None
    except MontyError as error:
        raise BadProgram(f"The program was stopped: {str(error)[:1000]}") from None
    return api.subtasks
