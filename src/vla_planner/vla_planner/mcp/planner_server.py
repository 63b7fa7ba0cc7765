"""`vla mcp planner`: plan, approve by executing, follow and stop a mission."""

import time
from typing import Any
from uuid import uuid4

from vla_core.config.files import write_atomically
from vla_core.images import to_jpeg
from vla_core.status import Refused
from vla_interfaces.msg import MissionEvent, PlanStep
from vla_planner.mcp.graph_client import GraphClient, MissionHandle
from vla_planner.mcp.tools import Camera, ToolServer, status_block
from vla_ros import convert

MAX_PLANS_KEPT = 100  # finished plans whose progress can still be asked for


def planner_server(graph: GraphClient) -> ToolServer:
    server = ToolServer("vlapilot", log_level="WARNING")
    tools = _Tools(graph)
    for name in ("scene", "plan", "execute", "progress", "stop"):
        server.offer(f"vla_{name}", getattr(tools, name))
    server.offer("vla_confirm", graph.confirm)
    return server


class _Tools:
    def __init__(self, graph: GraphClient) -> None:
        self._graph = graph
        self._plans: dict[str, MissionHandle] = {}
        self._executed: set[str] = set()

    def scene(self, cameras: list[Camera] | None = None) -> dict[str, Any]:
        """Look through the robot's cameras (by default, all). Moves nothing. Frames come back as file paths."""
        view, _ = self._graph.observer.view(cameras=cameras or None)
        paths = [
            self._graph.frames_folder / f"scene-{time.time():.0f}-{uuid4().hex[:4]}-{name}.jpg" for name in view.frames
        ]
        for path, frame in zip(paths, view.frames.values(), strict=True):
            write_atomically(path, to_jpeg(frame))
        mission = self._graph.mission if self._graph.busy else None
        task = next((event.message for event in reversed(mission.of_kind("step_started"))), None) if mission else None
        state = "running" if task else "idle"
        return {
            "status": "ok",
            "observation_summary": status_block({"state": state, "instruction": task}, view.frames),
            "cameras": list(view.frames),
            "state": state,
            "current_task": task,
            "image_paths": [str(path) for path in paths],
        }

    def plan(self, instruction: str) -> dict[str, Any]:
        """Plan a goal given in words. Nothing moves until vla_execute. `unmet` lists parts that cannot be done."""
        graph = self._graph
        if not instruction.strip():
            raise Refused("The instruction is empty.")
        with graph.lock:
            if graph.busy:
                plan_id = self._id_of(graph.mission)
                status = self._status(plan_id) if plan_id else "planning"
                return {"error": "A plan exists. Finish it, or call vla_stop.", "plan_id": plan_id, "status": status}
            mission = graph.start(instruction, "ask", on_event=self._refuse_additions)
        mission.wait_for("awaiting_approval")
        if mission.status and not mission.status.ok:
            return {"error": mission.status.message, "outcome": mission.outcome}
        planned = mission.of_kind("planned")[-1]
        observed = mission.of_kind("observed")[-1]
        self._plans = dict([*self._plans.items(), (planned.plan_id, mission)][-MAX_PLANS_KEPT:])
        return {
            "plan_id": planned.plan_id,
            "instruction": instruction,
            "observation_summary": mission.status.message if mission.status else observed.message,
            "steps": [{"step": n, **_step_fields(step)} for n, step in enumerate(planned.plan, start=1)],
            "image_paths": graph.paths(observed),
            "unmet": list(planned.unmet),
        }

    def execute(self, plan_id: str) -> dict[str, Any]:
        """Approve a pending plan, which sets the robot moving. Returns at once; follow it with vla_progress."""
        with self._graph.lock:
            if (status := self._status(plan_id)) != "pending":
                return {"error": f"The plan is {status}, not pending.", "plan_id": plan_id}
            if self._plans[plan_id].status is None:
                self._graph.approve.checked(plan_id=plan_id)
            self._executed.add(plan_id)
        return {"status": "started", "plan_id": plan_id, "total_steps": _total(self._plans[plan_id])}

    def progress(self, plan_id: str) -> dict[str, Any]:
        """Where a plan stands. While `awaiting_confirmation` is true, the arm holds something out: see vla_confirm."""
        status = self._status(plan_id)
        mission = self._plans[plan_id]
        started = mission.of_kind("step_started")
        total = _total(mission)
        step = next(iter(started[-1].plan if started else mission.of_kind("planned")[-1].plan), None)
        elapsed = 0.0
        if started and status == "running":
            elapsed = self._graph.observer.view(cameras=())[1] - convert.seconds(started[-1].stamp)
        error = mission.status.message if mission.status and not mission.status.ok else None
        if status == "failed" and _wanted_more(mission):
            wanted = " ".join(step.instruction for step in mission.of_kind("planned")[-1].plan)
            error = f"To recover, the mission needs steps that were not approved: {wanted} Plan again."
        return {
            "plan_id": plan_id,
            "status": status,
            "current_step": started[-1].step if started else min(1, total),
            "total_steps": total,
            "current_step_instruction": step.instruction if step else None,
            "current_step_completion_mode": step.completion_mode if step else None,
            "current_step_elapsed_s": round(max(0.0, elapsed), 1),
            "completed_steps": [self._result(event) for event in mission.of_kind("step_ended")],
            "error": error,
            "outcome": mission.outcome if status not in ("pending", "running") else None,
            "awaiting_confirmation": mission.awaits_confirmation,
        }

    def stop(self) -> dict[str, Any]:
        """Hold the arm where it is, and discard the plan."""
        mission = self._graph.mission if self._graph.busy else None
        self._graph.stop()
        ended = mission.of_kind("step_ended") if mission else []
        return {
            "status": "stopped",
            "plan_id": self._id_of(mission),
            "completed_steps": sum(event.verdict.verdict == "completed" for event in ended),
            "total_steps": _total(mission) if mission else 0,
        }

    def _status(self, plan_id: str) -> str:
        if (mission := self._plans.get(plan_id)) is None:
            raise Refused(f"There is no plan '{plan_id[:40]}'.")
        if plan_id not in self._executed and mission.state in ("running", "completed"):
            return "pending"
        return "failed" if mission.status and _wanted_more(mission) else mission.state

    def _id_of(self, mission: MissionHandle | None) -> str | None:
        return next((plan_id for plan_id, each in self._plans.items() if each is mission), None)

    def _refuse_additions(self, mission: MissionHandle, event: MissionEvent) -> None:
        """A client approves once, so a plan never goes back to pending."""
        if event.kind == event.AWAITING_APPROVAL and _wanted_more(mission):
            self._graph.approve.send(plan_id=event.plan_id, reject=True)

    def _result(self, event: MissionEvent) -> dict[str, Any]:
        return {
            "step": event.step,
            "instruction": event.plan[0].instruction,
            "completion_mode": event.plan[0].completion_mode,
            "status": event.verdict.verdict,
            "verify_reason": event.verdict.reason,
            "duration_s": round(event.duration, 1),
            "image_paths": self._graph.paths(event),
        }


def _step_fields(step: PlanStep) -> dict[str, str]:
    return {"instruction": step.instruction, "completion_mode": step.completion_mode, "rationale": step.rationale}


def _total(mission: MissionHandle) -> int:
    """It changes when the mission plans again."""
    return next((event.step + len(event.plan) for event in reversed(mission.of_kind("planned"))), 0)


def _wanted_more(mission: MissionHandle) -> bool:
    return len(mission.of_kind("awaiting_approval")) > 1
