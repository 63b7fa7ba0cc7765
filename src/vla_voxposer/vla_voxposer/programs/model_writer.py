"""The language model's program writer. A program that fails goes back to the model with its error."""

import re
from functools import partial

from vla_core.cancellation import Cancellation
from vla_core.geometry import Array
from vla_core.language.grammar import normalise
from vla_core.models import replies
from vla_core.models.client import ModelClient, UnusableReply
from vla_core.models.messages import ModelRequest
from vla_core.scene import Scene, SceneObject
from vla_core.status import Failed, Refused
from vla_voxposer.composer import Subtask
from vla_voxposer.programs.api import manual
from vla_voxposer.programs.sandbox import BadProgram, run_program

PROGRAM_PROMPT = f"""\
You write a short Python program for a robot arm. The program lists sub-tasks; the robot finds the grasps and paths \
itself, and starts only once the program has run without an error. Nothing can be imported. These functions exist:

{manual()}

For "shut the box and bring the tall jar over to the tray, well clear of the lamp", a program could be:

```python
set_joint("box_1_door", "closed")
put(find("tall jar"), "on", "tray_1", avoidance=[zone("lamp_1", 0.1)])
```

Move nothing that the instruction does not ask for. Answer with the program alone, in one code block. If the \
instruction cannot be carried out with these objects, answer with one line instead: CANNOT, and the reason."""
MAX_PROGRAM_TOKENS = 1024
MAX_REFUSAL_CHARACTERS = 300


def write_by_model(
    model: ModelClient, canceled: Cancellation, instruction: str, scene: Scene
) -> tuple[str, list[Subtask]]:
    """The program's text, and the sub-tasks that it gives."""
    if not normalise(instruction):
        raise Refused("The instruction is empty.")
    objects = "\n".join(_describe(item) for item in scene.objects)
    request = ModelRequest(
        PROGRAM_PROMPT, (f"Objects:\n{objects}\n\nInstruction: {instruction}",), max_tokens=MAX_PROGRAM_TOKENS
    )
    try:
        source, subtasks = model.ask(request, partial(_read_reply, scene), canceled)
    except UnusableReply as unusable:
        raise Failed(f"There is no working program: {unusable}") from None
    if not subtasks:
        raise Refused(f"{model.author} says that this cannot be done: {source}")
    return source, subtasks


def _read_reply(scene: Scene, reply: str) -> tuple[str, list[Subtask]]:
    """A program and its sub-tasks, or the reason for a refusal and no sub-tasks."""
    text = replies.without_thinking(reply).strip()
    if refusal := re.match(r"\W*CANNOT\b\W*(.*)", text):
        return refusal[1][:MAX_REFUSAL_CHARACTERS], []
    code_block = re.search(r"```\w*\n(.*?)```", text, re.DOTALL)
    source = code_block[1] if code_block else text
    try:
        subtasks = run_program(source, scene)
    except BadProgram as problem:
        raise UnusableReply(str(problem)) from None
    if not subtasks:
        raise UnusableReply("The program gives the robot nothing to do.")
    return source.strip(), subtasks


def _describe(item: SceneObject) -> str:
    if item.joint:
        kind = f"of {item.parent}, {item.joint.openness:.0%} open"
    elif item.movable:
        kind = "loose"
    else:
        kind = "fixed"
    return (
        f"{item.name}: {item.label}, {kind}, at {_in_metres(item.bounds.centre)}, size {_in_metres(item.bounds.size)}"
    )


def _in_metres(vector: Array) -> str:
    return "[" + ", ".join(f"{value:.2f}" for value in vector) + "]"
