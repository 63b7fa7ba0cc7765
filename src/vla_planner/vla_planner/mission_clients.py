"""A mission's crew, over ROS."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from rclpy.node import Node

from vla_core.cancellation import Cancellation
from vla_core.mission import History, Moment, Plan, Planner, PlanStep, Verdict, View
from vla_core.models.client import ModelClient
from vla_core.status import Code, Ended, Status
from vla_interfaces.action import ExecuteSkill
from vla_interfaces.srv import Checkpoint, Halt, Settle, Verify
from vla_planner.event_reporter import EventReporter
from vla_planner.mission import SkillResult
from vla_planner.planners.unloading import UnloadingPlanner
from vla_ros import convert
from vla_ros.clients import BlockingActionClient, BlockingServiceClient
from vla_ros.counted_publisher import add_count
from vla_ros.heartbeat import Heartbeat
from vla_ros.operator_prompts import OperatorPrompts
from vla_ros.remote_robot import ObservationClient
from vla_ros.servers import ActiveGoal

SETTLING = 0.5  # s on the robot's clock before a second look
VERDICT_PATIENCE = 1800.0  # s; the verifier's own client gives up first, and says why


@dataclass(frozen=True)
class MissionLimits:
    """Seconds on the robot's clock."""

    skill_timeout: float
    stall_timeout: float
    verify_interval: float  # 0 for a skill that ends by itself
    recovery: bool


class RosClients:
    """The clients that outlast a mission."""

    def __init__(self, node: Node, goal_service: str) -> None:
        self.eyes, self.heartbeat, self.approvals = ObservationClient(node), Heartbeat(node), OperatorPrompts()
        self.skill = BlockingActionClient(node, ExecuteSkill, "execute_skill")
        self.verify = BlockingServiceClient(node, Verify, "verify", patience=VERDICT_PATIENCE)
        self.verify_goal = self.verify
        if goal_service != "verify":
            self.verify_goal = BlockingServiceClient(node, Verify, goal_service, patience=VERDICT_PATIENCE)
        self.checkpoint = BlockingServiceClient(node, Checkpoint, "checkpoint", patience=float("inf"))
        self.halt, self.settle = (
            BlockingServiceClient(node, Halt, "halt"),
            BlockingServiceClient(node, Settle, "settle"),
        )


@dataclass
class RosMissionClients:
    peers: RosClients
    planner: Planner | UnloadingPlanner
    model: ModelClient | None  # the planner's
    limits: MissionLimits
    goal: ActiveGoal
    reporter: EventReporter
    asks_approval: bool

    def __post_init__(self) -> None:
        self._canceled = self._verdict_unwanted = self.goal.canceled

    def begin(self, goal: str, given: Sequence[PlanStep] = ()) -> None:
        self.peers.halt.wait(self._canceled)
        self.peers.eyes.about = goal
        whole = convert.step_message(PlanStep(goal, "until_clear"))
        steps = [convert.step_message(step) for step in given]
        self.peers.verify_goal.checked(self._canceled, moment=Verify.Request.MISSION_BASELINE, step=whole, done=steps)
        if given and isinstance(self.planner, UnloadingPlanner):
            self.planner.check_given(given)

    def look(self) -> View:
        on_state = self.planner.track == "state"
        view, _ = self.peers.eyes.view(scene=on_state, cameras=["main"] if on_state else None)
        self.reporter.tell("observed", f"Looked through {' and '.join(view.frames)}.", frames=view.frames)
        return replace(view, frames={}) if on_state else view

    def plan(self, goal: str, view: View, history: History) -> Plan:
        try:
            return self.planner.plan(goal, view, history, self._canceled)
        finally:
            self.reporter.calls(convert.call_messages(self.model.take_calls() if self.model else ()))

    def approve(self, steps: Sequence[PlanStep]) -> None:
        if not self.asks_approval:
            return
        plan_id = self.reporter.plan_id

        def ask() -> None:
            self.tell("awaiting_approval", f"Call `approve` with the plan_id {plan_id} to run it.")

        if not self.peers.approvals.wait(plan_id, ask, self._canceled):
            raise Ended("The plan was not approved, so none of it ran.", Code.CANCELED)
        self.tell("approved", "The plan is approved.")

    def execute(self, step: PlanStep, poll: Callable[[], Verdict], retry: bool) -> SkillResult:
        self._retry = retry
        peers, lease_owner, over = self.peers, self.peers.heartbeat.rename(), Cancellation()
        try:
            # Straight to the robot: by way of the skill, a stop would wait for whatever the skill is doing.
            with self._canceled.calling(over.set), over.calling(lambda: peers.halt.send(lease_owner=lease_owner)):
                if self.limits.verify_interval:
                    return self._watched(step, lease_owner, over, poll)
                return self._run_skill(step, lease_owner, over)
        finally:
            peers.halt.checked(lease_owner=lease_owner)

    def verify(self, moment: Moment, step: PlanStep, done: Sequence[PlanStep] = ()) -> Verdict:
        canceled, began = self._verdict_unwanted if moment == "running" else self._canceled, time.monotonic()
        steps = [convert.step_message(each) for each in done]
        service = self.peers.verify_goal if moment == "goal" else self.peers.verify
        response = service(canceled, moment=moment, step=convert.step_message(step), done=steps)
        self.reporter.calls(response.calls)
        convert.status_from(response.status).check()
        verdict = convert.verdict_from(response.verdict)
        if moment != "baseline":
            number, latency = 0 if moment == "goal" else self.reporter.step, time.monotonic() - began
            self.tell("verdict", verdict.reason, step=number, verdict=verdict, moment=moment, duration=latency)
        return verdict

    def settle(self) -> None:
        self.peers.settle.checked(self._canceled, seconds=SETTLING)

    def tell(self, kind: str, message: str, **facts: Any) -> None:
        if kind == "step_ended":
            facts["frames"] = self.peers.eyes.view(cameras=["main"])[0].frames
        self.reporter.tell(kind, message, **facts)

    def _run_skill(self, step: PlanStep, lease_owner: str, over: Cancellation) -> SkillResult:
        def progress(feedback: ExecuteSkill.Feedback) -> None:
            if feedback.awaiting_confirmation:  # this is the node's own thread, which must not wait for the robot
                with suppress(RuntimeError):  # feedback that comes after the result
                    telling.submit(self.tell, "awaiting_confirmation", feedback.phase, step=self.reporter.step)

        with ThreadPoolExecutor(1) as telling:
            result = self.peers.skill(
                over,
                progress,
                instruction=step.instruction,
                completion_mode=step.completion_mode,
                timeout=self.limits.skill_timeout,
                stall_timeout=self.limits.stall_timeout,
                lease_owner=lease_owner,
                single_attempt=not self.limits.recovery,
                retry=self._retry,
            )
        for count in result.counts:
            add_count(self.goal.result.counts, count.topic, count.count)
        return SkillResult(convert.status_from(result.status), result.idle)

    def _watched(
        self, step: PlanStep, lease_owner: str, over: Cancellation, poll: Callable[[], Verdict]
    ) -> SkillResult:
        """The skill runs on another thread, so it and the robot go on while the verifier thinks."""
        self.peers.checkpoint.checked(lease_owner=lease_owner, seconds=0.0)
        self._verdict_unwanted = ended = Cancellation()
        with ThreadPoolExecutor(1) as pool, over.calling(ended.set):
            run = pool.submit(self._run_skill, step, lease_owner, over)
            run.add_done_callback(lambda _: ended.set())
            try:
                while True:
                    self.peers.checkpoint.checked(ended, lease_owner=lease_owner, seconds=self.limits.verify_interval)
                    if (verdict := poll()).verdict != "continue":
                        return SkillResult(Status(), verdict=verdict)
            except Ended as why:
                if why.status.code is not Code.CANCELED:
                    raise
                return run.result()
            finally:
                over.set()
