"""The operator's terminal during a mission: it prints the mission's events, and asks for approval and confirmation."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rclpy.node import Node

from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_core.cancellation import Cancellation
from vla_core.config.files import write_atomically
from vla_core.status import Code, Ended
from vla_eval.sweeps.episode_runner import OperatorCallbacks
from vla_eval.sweeps.worker import LocalWorker
from vla_interfaces.srv import Relabel
from vla_ros import topics
from vla_ros.clients import BlockingServiceClient, wait_until
from vla_ros.mission_progress import reading_text, step_detail
from vla_ros.operator_prompts import PromptWithdrawn
from vla_ros.runtime.private_graph import PrivateGraph

PICTURE_TIMEOUT_S = 10.0
YES = ("y", "yes")


class TerminalWorker(LocalWorker):
    """A worker whose mission a person follows, and answers, in the terminal."""

    def __init__(self, builder: RobotGraphBuilder, canceled: Cancellation) -> None:
        operator = OperatorCallbacks(print_event, self._consents, is_present=True)
        super().__init__(builder.run, builder.graph, canceled, operator=operator)
        self._asks_approval = builder.asks_approval
        self._pictures_folder = builder.run.path / "approvals"
        self._approval: TerminalApproval | None = None

    def on_graph_started(self, graph: PrivateGraph, lifetime: ExitStack) -> None:
        if self._asks_approval:
            self._approval = TerminalApproval(graph.node, self._pictures_folder)

    def _consents(self, event: Any) -> bool:
        if event.kind == event.AWAITING_CONFIRMATION:
            return _ask("The arm is holding it out. Do you have hold of it? [y/N]").lower() in YES
        if event.kind == event.AWAITING_CLARIFICATION:
            return _ask(f"{event.message} [y/N]").lower() in YES
        for step in event.plan:
            if detail := step_detail(step):
                print(f"  To run: {detail}")
        return self._approval is not None and self._approval.ask(event.plan_id)


class TerminalApproval:
    """Saves a plan's picture, lists the perceived objects, and takes a yes, a no or a correction."""

    def __init__(self, node: Node, pictures_folder: Path) -> None:
        self._pictures_folder = pictures_folder
        self._pictures: dict[str, bytes] = {}  # by the plan's id
        self._labels: dict[str, dict[str, str]] = {}  # by the plan's id and the object's name
        self._correct = BlockingServiceClient(node, Relabel, "correct_label")
        topics.REVIEW_PICTURE.subscribe(node, self._on_picture)
        topics.REVIEW_OBJECTS.subscribe(node, self._on_objects)

    def ask(self, plan_id: str) -> bool:
        """Raises `PromptWithdrawn` after a correction, which a new plan follows."""
        self._print_picture_path(plan_id)
        labels = self._labels.get(plan_id, {})
        if labels:
            print("Objects:", *(f"  {name} = {label}" for name, label in labels.items()), sep="\n")
            print("To correct one, type its line as it should be. With nothing after the =, it is never moved.")
        while True:
            answer = _ask("Run this plan? [y/N]")
            name, is_correction, label = answer.partition("=")
            if not is_correction:
                return answer.lower() in YES
            try:
                self._correct.checked(name="_".join(name.lower().split()), label=label)
            except Ended as ended:
                print(ended, flush=True)
                if ended.status.code in (Code.REFUSED, Code.BUSY):  # the plan still waits
                    continue
            raise PromptWithdrawn

    def _print_picture_path(self, plan_id: str) -> None:
        """Topics have no order between them, so the picture may come just after the question."""
        path = self._pictures_folder / f"{plan_id}.png"
        try:
            wait_until(lambda: plan_id in self._pictures and plan_id in self._labels, "It", timeout_s=PICTURE_TIMEOUT_S)
            if png := self._pictures.pop(plan_id):
                write_atomically(path, png)
                print(f"Picture: {path}")
        except (Ended, OSError) as problem:
            print(f"There is no picture of this plan. {problem}")

    def _on_picture(self, picture: Any) -> None:
        self._pictures[picture.header.frame_id] = bytes(picture.data)

    def _on_objects(self, scene: Any) -> None:
        self._labels[scene.header.frame_id] = {item.name: item.label for item in scene.objects}


def print_event(event: Any) -> None:
    match event.kind:
        case event.PLANNED if event.plan:
            text = _plan_text(event)
        case event.PLANNED if event.unmet and event.step:  # with no step at all, the outcome says this
            text = "\n".join(f"Left out: {part}" for part in event.unmet)
        case event.LOADING_MODEL | event.LABELLED:
            text = event.message
        case event.GOAL_READ:
            text = reading_text(event)
        case event.STEP_STARTED:
            text = f"Step {event.step}: {event.message}"
        case event.VERDICT if not event.step:
            text = f"Whole goal {event.verdict.verdict}: {event.message}"
        case event.VERDICT if (event.moment, event.verdict.verdict) == ("confirming", "completed"):
            text = "  confirmed"
        case event.VERDICT:
            text = f"  {event.verdict.verdict}: {event.message}"
        case event.MODEL_CALLED if event.calls[0].problem and event.calls[0].reply:
            text = f"  sent back to the model: {event.message}"
        case event.RETRYING:
            text = f"  trying again: {event.message}"
        case event.REPLANNING:
            text = f"Planning again: {event.message}"
        case _:
            return
    print(text, flush=True)


def _ask(question: str) -> str:
    """The end of the input gives an empty answer."""
    print(question, flush=True)
    # Unbuffered: this thread may be left waiting at exit, and must hold no lock then.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keyboard:
        return keyboard.readline().decode(errors="replace").strip()


def _plan_text(event: Any) -> str:
    lines = [f"Plan, by {event.author}:"]
    for number, step in enumerate(event.plan, start=event.step + 1):
        lines.append(f"  {number}. {step.instruction} [{step.completion_mode}]")
    lines += [f"  Left out: {part}" for part in event.unmet]
    return "\n".join(lines)
