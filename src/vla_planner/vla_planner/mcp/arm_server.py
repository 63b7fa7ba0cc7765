"""`vla mcp arm`: one skill at a time. Each task is a mission of one given step, so the graph supervises it."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

import yaml
from mcp.server.mcpserver import Image

from vla_core.images import to_jpeg
from vla_core.language.parser import is_readable
from vla_core.mission import Mode, PlanStep
from vla_core.status import Ended, Refused
from vla_interfaces.msg import MissionEvent
from vla_planner.mcp.graph_client import GraphClient, MissionHandle
from vla_planner.mcp.tools import Camera, ToolServer, status_block
from vla_planner.mission import MissionOutcome
from vla_planner.vocabulary import ANY_INSTRUCTION

VerifyMode = Literal["standalone", "manual"]
VERDICTS_REQUIRED = 2  # the mission's: a verdict, and a second look
WORKFLOW = """\
You direct a robot arm that runs one skill at a time.
Read vla://tasks/vocabulary for its skills, and call vla_observe to see the scene. Pass one entry, word for word, \
to vla_start. Then call vla_status until the state is no longer "running". If it says that confirmation is \
awaited, ask the person to take hold of the object before you call vla_confirm. vla_stop holds the arm at any \
time."""


def arm_server(graph: GraphClient, settings: Mapping[str, Any]) -> ToolServer:
    """`settings` are shown to clients, so they must hold no key."""
    server = ToolServer("vla-pi05-piper", log_level="WARNING")
    tools = _Tools(graph)
    for name in ("observe", "start", "status", "verify_once", "stop"):
        server.offer(f"vla_{name}", getattr(tools, name))
    server.offer("vla_confirm", graph.confirm)

    @server.resource("vla://tasks/vocabulary", mime_type="application/yaml")
    def vocabulary() -> str:
        """The instructions that vla_start takes."""
        return graph.vocabulary()

    @server.resource("vla://config/current", mime_type="application/json")
    def configuration() -> str:
        """The settings in force, without secrets."""
        return json.dumps(settings, indent=2)

    @server.prompt()
    def vla_workflow() -> str:
        """How to use these tools."""
        return WORKFLOW

    return server


@dataclass
class _Task:
    step: PlanStep
    verify_mode: VerifyMode
    began: float = field(default_factory=time.monotonic)
    ended: float | None = None
    verified_at: str | None = None
    polls: int = 0
    reported: bool = False  # vla_verify_once has told how it ended

    def on_event(self, _: MissionHandle, event: MissionEvent) -> None:
        if event.kind == event.VERDICT:
            self.verified_at = datetime.now().isoformat(timespec="seconds")
        elif event.kind == event.FINISHED:
            self.ended = time.monotonic()


class _Tools:
    def __init__(self, graph: GraphClient) -> None:
        self._graph = graph
        self._task: _Task | None = None

    def observe(self, cameras: list[Camera] | None = None) -> Any:
        """The arm's status, then a picture from each camera (by default, the main one). Moves nothing."""
        try:
            view, _ = self._graph.observer.view(cameras=cameras or ["main"])
        except Ended as ended:
            return {"status": "error", "error": str(ended)}
        status = self.status()
        shown = ("state", "instruction", "completion_mode", "duration_s", *(["error"] if status["error"] else []))
        pictures = (Image(data=to_jpeg(frame), format="jpeg") for frame in view.frames.values())
        return [status_block({key: status[key] for key in shown}, view.frames), *pictures]

    def start(
        self, instruction: str, completion_mode: Mode = "single", verify_mode: VerifyMode = "standalone"
    ) -> dict[str, Any]:
        """Set the arm moving on one entry of the vocabulary. With verify_mode manual, poll vla_verify_once."""
        graph = self._graph
        if not self._is_known(instruction):
            error = "That is neither an entry of the vocabulary, word for word, nor a plain command."
            return {"error": error, "instruction": instruction}
        task = _Task(PlanStep(instruction, completion_mode), verify_mode)
        with graph.lock:
            if graph.busy:
                raise Refused("A task is running. Wait for it, or call vla_stop.")
            earlier = (graph.mission, self._task)
            self._task = task
            mission = graph.start(instruction, "skip", [task.step], task.on_event)
        mission.wait_for("step_started")
        if mission.status and not mission.of_kind("step_started"):
            graph.mission, self._task = earlier
            return {"error": mission.status.message, "instruction": instruction}
        return {
            "status": "started",
            "instruction": instruction,
            "completion_mode": completion_mode,
            "verify_mode": verify_mode,
        }

    def status(self) -> dict[str, Any]:
        """The state of the latest task: idle, running, completed, failed or stopped."""
        task = self._task
        mission = self._graph.mission
        verdicts = [event for event in mission.of_kind("verdict") if event.step] if mission else []
        words = [event.verdict.verdict for event in reversed(verdicts)]
        error = mission.status.message if mission and mission.status and mission.state == "failed" else None
        return {
            "state": mission.state if mission else "idle",
            "instruction": task.step.instruction if task else None,
            "completion_mode": task.step.completion_mode if task else None,
            "duration_s": round((task.ended or time.monotonic()) - task.began, 1) if task else 0.0,
            "verify_debug": False,
            "verify_step": len(verdicts),
            "last_verify_verdict": words[0] if words else None,
            "last_verify_reason": verdicts[-1].verdict.reason if verdicts else None,
            "last_verify_latency_ms": round(1000 * verdicts[-1].duration) if verdicts else None,
            "last_verify_at": task.verified_at if task else None,
            "last_verify_error": error if mission and mission.outcome == MissionOutcome.ERROR else None,
            "completed_verify_streak": next((n for n, word in enumerate(words) if word != "completed"), len(words)),
            "completed_verify_required": VERDICTS_REQUIRED,
            "error": error,
            "awaiting_confirmation": bool(mission and mission.awaits_confirmation),
        }

    def verify_once(self) -> dict[str, Any]:
        """In manual mode, the verdict so far: continue, completed (once it is confirmed), failed or error."""
        task = self._task
        mission = self._graph.mission
        if not (task and mission) or task.reported or mission.state == "stopped":
            raise Refused("No task is running.")
        if task.verify_mode != "manual":
            raise Refused("The task was not started with verify_mode manual. Use vla_status.")
        ending = mission.status
        status = self.status()
        task.polls += 1
        task.reported = ending is not None
        verdict = "continue"
        reason = status["last_verify_reason"] or "The skill is at work."
        if ending:
            verdict = "error" if mission.outcome == MissionOutcome.ERROR else mission.state
            reason = status["error"] or status["last_verify_reason"] or ending.message
        elif mission.awaits_confirmation:
            reason = "The arm is holding it out, and waits for vla_confirm."
        return {
            "verdict": verdict,
            "reason": reason,
            "has_motion": ending is None,
            "latency_ms": status["last_verify_latency_ms"],
            "step": task.polls,
            "image_path": None,
        }

    def stop(self) -> dict[str, Any]:
        """Hold the arm where it is, and end the task."""
        self._graph.stop()
        return {"status": "stopped"}

    def _is_known(self, instruction: str) -> bool:
        """No person approves a task, so where there is a vocabulary, no model is left to interpret the words."""
        tasks = yaml.safe_load(self._graph.vocabulary())["tasks"]
        return tasks == ANY_INSTRUCTION or {"instruction": instruction} in tasks or is_readable(instruction)
