"""`vla mcp agent`: look, find, run a program and stop. A program is a mission of given steps."""

import json
import textwrap
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from mcp.server.mcpserver import Image
from pydantic import Field

from vla_core.cancellation import Cancellation
from vla_core.images import to_jpeg
from vla_core.language.grammar import MAX_CHARACTERS, normalise
from vla_core.mission import PlanStep, View, goal_of
from vla_core.phrases import PhraseResolver
from vla_core.scene_prompt import FRAME_LONG_EDGE_PX, marked_picture, view_parts
from vla_core.status import Ended, Refused
from vla_interfaces.msg import MissionEvent
from vla_interfaces.srv import PlanProgram
from vla_planner.mcp.graph_client import GraphClient, MissionHandle
from vla_planner.mcp.program_report import program_report, step_entries
from vla_planner.mcp.scene_client import SceneClient
from vla_planner.mcp.tools import ToolServer
from vla_ros import convert
from vla_ros.clients import BlockingServiceClient

DEFAULT_WAIT_S = 40.0  # many clients give a call up after a minute
WaitSeconds = Annotated[float, Field(ge=0, le=600)]
Words = Annotated[str, Field(max_length=MAX_CHARACTERS)]
GRAPH_APPROVAL_RULE = ""  # as in RunMission: the client can neither waive it nor answer it
PROMPT_EVENTS = (MissionEvent.AWAITING_APPROVAL, MissionEvent.AWAITING_CONFIRMATION)
INSTRUCTIONS = """\
You direct a robot arm. Call `look` to see the objects and their ids, and `run_program` to move the arm. \
Tell the person that something is done only if its step is "verified", or the pictures show it. \
On a real robot a person approves each program in the console, and you must not do so for them. \
`stop` holds the arm at any time."""
RUN_PROGRAM_DESCRIPTION = """\
Move the robot with a short Python program, which may import nothing. It first runs to its end on one snapshot of the \
scene, while nothing moves: an error comes back at once, and positions are those from before any motion. Each call \
that moves then becomes a step. The steps run in order, each is verified, and the first to fail ends the program. \
What it prints comes back as `output`. With dry_run you get the steps, and nothing moves.
Returns the result with fresh pictures; or after wait_s seconds, or when a person must answer, the state so far.

Objects are given by id. The calls:
"""


def agent_server(graph: GraphClient, manual: str) -> ToolServer:
    """`manual` is that of the skill's program API."""
    server = ToolServer("vla-agent", instructions=INSTRUCTIONS, log_level="WARNING")
    tools = _Tools(graph)
    server.offer("look", tools.look)
    server.offer("find", tools.find)
    server.offer("run_program", tools.run_program, RUN_PROGRAM_DESCRIPTION + manual, on_cancel=tools.stop)
    server.offer("wait", tools.wait, on_cancel=tools.stop)
    server.offer("stop", tools.stop)
    server.offer("confirm", tools.confirm)
    return server


@dataclass
class _Program:
    steps: list[PlanStep]
    output: str
    mission: MissionHandle
    events_reported: int = 0

    def has_new_prompt(self) -> bool:
        """Whether a person is being asked something that the client has not been told of."""
        return any(event.kind in PROMPT_EVENTS for event in self.mission.events[self.events_reported :][-1:])

    def report(self) -> dict[str, Any]:
        events, state, status = self.mission.snapshot()
        self.events_reported = len(events)
        return {**program_report(self.steps, events, state, status), "output": self.output}


class _Tools:
    def __init__(self, graph: GraphClient) -> None:
        self._graph = graph
        self._scenes = SceneClient(graph.node, graph.observer, graph.check)
        self._plan_program = BlockingServiceClient(graph.node, PlanProgram, "plan_program", graph.check)
        self._program: _Program | None = None  # the latest that was started
        self._stopped = Cancellation()  # reaches a program that is still being planned

    def look(self, look_for: Words = "") -> Any:
        """The hand, the objects by id, and each camera's picture, the main one with the ids drawn on it.

        Where objects come from cameras, look_for names things for the detector to seek, as in "stapler, tape".
        """
        view = self._scenes.view(look_for)
        return [json.dumps(self._robot_state(view)), *_content(view)]

    def find(self, phrase: Words) -> Any:
        """The ids of all that a phrase such as "the green pen" or "the bowl on the left" fits, with a picture."""
        if not normalise(phrase):
            raise Refused("The phrase is empty.")
        view = self._scenes.view(phrase)
        if view.scene is None:
            raise Refused("The scene has no objects.")
        found = PhraseResolver(view.scene).candidates(normalise(phrase)).items
        matches = [{"id": item.name, "label": item.label, "position": _rounded(item.bounds.centre)} for item in found]
        result: list[str | Image] = [json.dumps({"matches": matches}, ensure_ascii=False)]
        if view.picture:
            marked = marked_picture(view.picture, view.scene, only=[item.name for item in found])
            result.append(Image(data=to_jpeg(marked, FRAME_LONG_EDGE_PX), format="jpeg"))
        return result

    def run_program(self, program: str, dry_run: bool = False, wait_s: WaitSeconds = DEFAULT_WAIT_S) -> Any:
        stopped = self._stopped
        if "\0" in program:  # ROS would drop all that follows it
            raise Refused("The program holds a NUL character.")
        self._require_idle()
        self._scenes.require_voxposer()
        planned = self._plan_program.checked(stopped, source=program)
        steps = [convert.step_from(step) for step in planned.steps]
        if dry_run or not steps:
            message = "Nothing moved." if dry_run else "Nothing moved: the program makes no call that moves."
            return {"state": "not_run", "message": message, "steps": step_entries(steps), "output": planned.output}
        with self._graph.lock:
            stopped.check()
            self._require_idle()
            goal = textwrap.shorten(goal_of(steps), MAX_CHARACTERS)
            started = _Program(steps, planned.output, self._graph.start(goal, GRAPH_APPROVAL_RULE, steps))
            self._program = started
        return self._result(started, wait_s)

    def wait(self, wait_s: WaitSeconds = DEFAULT_WAIT_S) -> Any:
        """The latest program's result with fresh pictures; or after wait_s seconds, its state so far."""
        program = self._program
        if program is None:
            raise Refused("No program has been run.")
        return self._result(program, wait_s)

    def stop(self) -> dict[str, Any]:
        """Hold the arm where it is, with whatever is in its hand, and end the program. It works during any call."""
        with self._graph.lock:
            self._stopped.set()
            self._stopped = Cancellation()
            program = self._program if self._graph.busy else None
        if program is None:
            return {"state": "idle", "message": "No program of this client was running."}
        program.mission.stop()
        return program.report()

    def confirm(self) -> dict[str, Any]:
        """Tell the arm that a person has hold of what it holds out, so that it lets go. Ask the person first."""
        if self._scenes.asks_approval:
            raise Refused("On this robot only a person confirms, in the console.")
        return self._graph.confirm()

    def _require_idle(self) -> None:
        if self._graph.busy:
            raise Refused("A program is running. Call `wait` or `stop`.")

    def _result(self, program: _Program, wait_s: float) -> Any:
        program.mission.wait_until(program.has_new_prompt, wait_s)
        report = program.report()
        if report["state"] in ("running", MissionEvent.AWAITING_APPROVAL):
            return report
        try:
            view = self._scenes.view()
        except Ended as ended:  # what happened must still be told
            return {**report, "error": f"There is no fresh picture. {ended}"}
        return [json.dumps({**report, **self._robot_state(view)}, ensure_ascii=False), *_content(view)]

    def _robot_state(self, view: View) -> dict[str, Any]:
        assert view.state
        workspace = self._scenes.spec.workspace
        return {
            "hand_position": _rounded(view.state.tool_pose.position),
            "gripper_width": round(view.state.gripper_width, 3),
            "workspace": [_rounded(workspace.low), _rounded(workspace.high)],
        }


def _content(view: View) -> list[str | Image]:
    return [part if isinstance(part, str) else Image(data=part, format="jpeg") for part in view_parts(view)]


def _rounded(point: Any) -> list[float]:
    """To the millimetre."""
    return [float(value) for value in np.round(point, 3)]
