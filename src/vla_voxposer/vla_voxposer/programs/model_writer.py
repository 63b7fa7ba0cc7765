"""The language model's program writer. A program that fails goes back to the model with its error.

Once a program has been carried out, the model is shown what it did, and may write another.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from vla_core.cancellation import Cancellation
from vla_core.language.subgoals import GroundedGoal
from vla_core.mission import View
from vla_core.models import replies
from vla_core.models.client import ModelClient, UnusableReply
from vla_core.models.messages import ModelRequest
from vla_core.scene import Scene
from vla_core.scene_prompt import view_parts
from vla_core.status import Failed, Refused
from vla_voxposer.programs.api import manual
from vla_voxposer.programs.grammar_writer import statement
from vla_voxposer.programs.sandbox import BadProgram, run_program
from vla_voxposer.programs.scope import ProgramScope
from vla_voxposer.skill import Program, ProgramOutcome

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
REVISION_FORMAT = """\
The list and the pictures show the scene after that. If the instruction has been carried out, answer with the one \
word DONE. If not, write a program for what is left of it, and repeat nothing that worked."""
MAX_PROGRAM_TOKENS = 1024
MAX_REFUSAL_CHARACTERS = 300
NO_PROGRAM: Program = ("# The model holds that no other program is needed.", [])


@dataclass(frozen=True)
class ProgramContext:
    """What a mission knows of the step that a program is for. A lone instruction has none of it."""

    step: GroundedGoal | None = None
    goal: str = ""  # in the user's words
    history: tuple[str, ...] = ()  # a sentence for each thing that has happened
    carried: Collection[str] = ()  # the objects that earlier tries at this step lifted


class _Declined(Refused):
    """The model's answer that the instruction cannot be carried out."""


class ModelProgramWriter:
    """Writes the programs for one instruction. `look` gives the cameras' pictures."""

    def __init__(
        self, model: ModelClient, canceled: Cancellation, context: ProgramContext, look: Callable[[], View] = View
    ) -> None:
        self.author = model.author
        self._model = model
        self._canceled = canceled
        self._context = context
        self._look = look
        self._scope = ProgramScope(context.step).having_moved(context.carried)
        self._account: list[str] = []  # for the prompt: the task, and then each program and what it did
        self._last_source = ""

    def write(self, instruction: str, scene: Scene) -> Program:
        if not any(character.isalnum() for character in instruction):
            raise Refused("The instruction is empty.")
        self._account = [_task_text(instruction, self._context, scene)]
        try:
            return self._ask(scene)
        except UnusableReply as unusable:
            raise Failed(f"There is no working program: {unusable}") from None

    def revise(self, outcome: ProgramOutcome, scene: Scene) -> Program:
        """With no usable answer, the outcome stands."""
        previous = self._last_source
        self._account.append(_outcome_text(previous, outcome))
        try:
            source, subtasks = self._ask(scene)
        except UnusableReply:
            return "", []
        except _Declined as declined:
            raise Failed(f"{outcome.failure or ' '.join(outcome.changes)} {declined}") from None
        # A program that worked is not run again: an offset in it would move the object twice as far.
        return NO_PROGRAM if source == previous and not outcome.failure else (source, subtasks)

    def _ask(self, scene: Scene) -> Program:
        closing = [REVISION_FORMAT] if self._last_source else []
        parts = (*view_parts(replace(self._look(), scene=scene)), "\n\n".join([*self._account, *closing]))
        request = ModelRequest(PROGRAM_PROMPT, parts, max_tokens=MAX_PROGRAM_TOKENS)
        answer = self._model.ask(request, lambda reply: self._read(reply, scene), self._canceled)
        if isinstance(answer, _Declined):
            raise answer
        self._last_source, subtasks = answer
        self._scope = self._scope.after(subtasks)
        return answer

    def _read(self, reply: str, scene: Scene) -> Program | _Declined:
        text = replies.without_thinking(reply).strip()
        if refusal := re.match(r"\W*CANNOT\b\W*(.*)", text):
            reason = refusal[1][:MAX_REFUSAL_CHARACTERS]
            return _Declined(f"{self.author} says that this cannot be done: {reason}")
        code_block = re.search(r"```\w*\n(.*?)```", text, re.DOTALL)
        source = (code_block[1] if code_block else text).strip()
        if self._last_source and re.search(r"^\W*DONE\b|\bDONE\W*$", source):
            return NO_PROGRAM
        try:
            subtasks = run_program(source, scene)
            self._scope.check(subtasks, scene)
        except BadProgram as problem:
            raise UnusableReply(str(problem)) from None
        if not subtasks:
            raise UnusableReply("The program gives the robot nothing to do.")
        return source, subtasks


def _task_text(instruction: str, context: ProgramContext, scene: Scene) -> str:
    lines = []
    if context.goal and context.goal != instruction:
        lines.append(f"The user's whole goal, of which this is one step: {context.goal}")
    lines += [f"So far: {event}" for event in context.history]
    lines.append(f"Instruction: {instruction}")
    if context.step:
        lines.append(f"It was approved as this call, and may move no other object: {statement(context.step, scene)}")
        if context.step.left_alone:
            lines.append(f"These must stay where they are: {', '.join(context.step.left_alone)}")
    return "\n".join(lines)


def _outcome_text(source: str, outcome: ProgramOutcome) -> str:
    ending = f"It stopped with a failure: {outcome.failure}" if outcome.failure else "It ran to its end."
    return f"You wrote this program:\n```python\n{source}\n```\n{' '.join([*outcome.changes, ending])}"
