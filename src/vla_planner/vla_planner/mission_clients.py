"""A mission's clients of the robot, the skill and the verifier, over ROS."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from rclpy.node import Node

from vla_core.cancellation import Cancellation
from vla_core.mission import History, Moment, Plan, Planner, PlanStep, Verdict, View, goal_of
from vla_core.models.client import ModelClient
from vla_core.scene import Scene
from vla_core.status import Code, Ended, Status
from vla_interfaces.action import ExecuteSkill
from vla_interfaces.msg import MissionEvent
from vla_interfaces.srv import Checkpoint, Halt, Settle, Verify
from vla_planner.event_reporter import EventReporter
from vla_planner.goal_reading import GoalReading, MissionGoal
from vla_planner.mission import SkillResult, is_checkable
from vla_planner.plan_review import PlanReview
from vla_planner.planners.unloading import UnloadingPlanner
from vla_ros import convert
from vla_ros.clients import BlockingActionClient, BlockingServiceClient
from vla_ros.grounded_goals import grounded_message
from vla_ros.heartbeat import Heartbeat
from vla_ros.remote_robot import ObservationClient

CONFIRMATION_DELAY_S = 0.5  # on the robot's clock, before a verdict's second look
VERDICT_TIMEOUT_S = 1800.0  # the verifier's own model client gives up first, and says why
MAX_HISTORY_SENTENCES = 20  # the latest, that a skill is sent


@dataclass(frozen=True)
class MissionLimits:
    """The limits of each run of a skill, in seconds on the robot's clock."""

    skill_timeout: float
    stall_timeout: float
    verify_interval: float  # 0 for a skill that ends by itself
    recovery: bool


class RosClients:
    """The service and action clients, which outlast a mission."""

    def __init__(self, node: Node, goal_service: str) -> None:
        self.observer = ObservationClient(node)
        self.heartbeat = Heartbeat(node)
        self.review = PlanReview(node, self.observer)
        self.skill = BlockingActionClient(node, ExecuteSkill, "execute_skill")
        self.verify = BlockingServiceClient(node, Verify, "verify", timeout_s=VERDICT_TIMEOUT_S)
        self.verify_goal = self.verify
        if goal_service != "verify":
            self.verify_goal = BlockingServiceClient(node, Verify, goal_service, timeout_s=VERDICT_TIMEOUT_S)
        self.checkpoint = BlockingServiceClient(node, Checkpoint, "checkpoint", timeout_s=float("inf"))
        self.halt = BlockingServiceClient(node, Halt, "halt")
        self.settle = BlockingServiceClient(node, Settle, "settle")


@dataclass
class RosMissionClients:
    """`MissionClients` for one goal of the mission server."""

    ros: RosClients
    planner: Planner | UnloadingPlanner
    model: ModelClient | None  # the planner's
    limits: MissionLimits
    canceled: Cancellation
    reporter: EventReporter
    asks_approval: bool
    reading: GoalReading
    shows_objects: bool  # the planner gets the scene and a picture to mark, beside the frames

    def __post_init__(self) -> None:
        self._skill_ended = self.canceled  # a verdict on a running skill is not awaited past this
        self._planned_scene: Scene | None = None  # as the planner last saw it
        self._first_scene: Scene | None = None  # and as it first did
        self._goal = MissionGoal("", "", "")
        self._history: list[str] = []  # for the skill, a sentence for each thing that has happened
        self._skill_report = ""  # of its latest run at this step
        self._step_handovers = 0  # that a person has confirmed
        self._mission_handovers = 0

    def begin(self, goal: str, given: Sequence[PlanStep] = ()) -> None:
        self.ros.halt.wait(self.canceled)
        self.ros.observer.about = goal
        self._planned_scene = None
        self._first_scene = None
        checkable = list(filter(is_checkable, given))
        if not given:
            self._goal = self.reading.read(goal, self.reporter, self.canceled)
            self.planner.check(self._goal.for_planner)
        elif any(step.program for step in given):  # its words only say where the steps came from
            self._goal = MissionGoal(goal, goal, for_verifier=goal_of(checkable))
        else:
            self._goal = MissionGoal(goal, goal, goal)
        if checkable or not given:
            whole = convert.step_message(PlanStep(self._goal.for_verifier, "until_clear"))
            steps = [convert.step_message(step) for step in checkable]
            self.ros.verify_goal.checked(self.canceled, moment=Verify.Request.MISSION_BASELINE, step=whole, done=steps)
        if given and isinstance(self.planner, UnloadingPlanner) and is_checkable(given[0]):
            self.planner.check_given(given)

    def observe(self) -> View:
        on_state = self.planner.track == "state"
        if on_state:
            view, _ = self.ros.observer.view(scene=True, cameras=["main"])
        else:
            view, _ = self.ros.observer.view(scene=self.shows_objects, picture=self.shows_objects)
        self._planned_scene = view.scene
        self._first_scene = self._first_scene or view.scene
        if view.perceived and view.scene:
            self.reporter.report_scene(view.scene)
        self.reporter.report("observed", f"Looked through {' and '.join(view.frames)}.", frames=view.frames)
        return replace(view, frames={}) if on_state else view

    def plan(self, goal: str, view: View, history: History) -> Plan:
        try:
            plan = self.planner.plan(self._goal.for_planner, view, history, self.canceled)
        finally:
            self.reporter.report_calls(convert.call_messages(self.model.take_calls() if self.model else ()))
        self._goal.check(plan)
        for name, label in plan.labels:
            label = self.ros.review.label_for_planner(name, label)
            self.report(MissionEvent.LABELLED, f"The planner takes {name} for '{label}'.")
        if plan.labels:
            self._planned_scene = self.ros.observer.look()[1]
        return plan

    def approve(self, steps: Sequence[PlanStep]) -> None:
        if not self.asks_approval:
            return
        plan_id = self.reporter.plan_id
        steps_before = self.reporter.step
        picture = self.ros.review.show(plan_id, dict(enumerate(steps, steps_before + 1)), self._planned_scene)
        frames = {} if picture is None else {"approval": picture}

        def ask() -> None:
            message = f"Call `approve` with the plan_id {plan_id} to run it."
            self.report("awaiting_approval", message, plan=steps, frames=frames)

        if not self.ros.review.wait(plan_id, ask, self.canceled, may_plan_again=not steps_before):
            raise Ended("The plan was not approved, so none of it ran.", Code.CANCELED)
        self.report("approved", "The plan is approved.")

    def show_objects(self) -> None:
        """For a goal that is impossible, which a wrong label may be the cause of."""
        if self.ros.review.has_viewer:
            self.ros.review.show(self.reporter.plan_id, {}, self._planned_scene)

    def execute(self, step: PlanStep, poll: Callable[[], Verdict], retry: bool) -> SkillResult:
        lease_owner = self.ros.heartbeat.rename()
        skill_canceled = Cancellation()

        def halt() -> None:
            """Straight to the robot: by way of the skill, a stop would wait for whatever the skill is doing."""
            self.ros.halt.send(lease_owner=lease_owner)

        def run_skill() -> SkillResult:
            return self._run_skill(step, lease_owner, retry, skill_canceled)

        try:
            with self.canceled.calling(skill_canceled.set), skill_canceled.calling(halt):
                if self.limits.verify_interval:
                    return self._run_until_verdict(run_skill, lease_owner, skill_canceled, poll)
                return run_skill()
        finally:
            self.ros.halt.checked(lease_owner=lease_owner)

    def verify(self, moment: Moment, step: PlanStep, done: Sequence[PlanStep] = ()) -> Verdict:
        began = time.monotonic()
        canceled = self._skill_ended if moment == "running" else self.canceled
        service = self.ros.verify_goal if moment == "goal" else self.ros.verify
        grounded_goal = None
        if moment == "goal":
            step = replace(step, instruction=self._goal.for_verifier)
            grounded_goal = self.reading.grounded(self._goal, self._first_scene)
        response = service(
            canceled,
            moment=moment,
            step=convert.step_message(step),
            done=[convert.step_message(each) for each in done],
            goal=self._goal.words,
            goal_is_grounded=grounded_goal is not None,
            grounded_goal=[grounded_message(part) for part in grounded_goal or ()],
            skill_report="" if moment == "goal" else self._skill_report,
            handovers_confirmed=self._mission_handovers if moment == "goal" else self._step_handovers,
        )
        self.reporter.report_calls(response.calls)
        convert.status_from(response.status).check()
        verdict = convert.verdict_from(response.verdict)
        if moment != "baseline":
            number = 0 if moment == "goal" else self.reporter.step
            latency = time.monotonic() - began
            self.report("verdict", verdict.reason, step=number, verdict=verdict, moment=moment, duration=latency)
        return verdict

    def settle(self) -> None:
        self.ros.settle.checked(self.canceled, seconds=CONFIRMATION_DELAY_S)

    def report(self, kind: str, message: str, **fields: Any) -> None:
        if kind == "step_started":
            self._skill_report = ""
            self._step_handovers = 0
        elif kind == "retrying":
            self._history.append(f"A try at this step failed: {message}")
        elif kind == "step_ended":
            self._history.append(f"{fields['plan'][0].instruction} ({fields['verdict'].verdict}: {message})")
            view, _ = self.ros.observer.view()
            fields["frames"] = view.frames
        self.reporter.report(kind, message, **fields)

    def _run_skill(self, step: PlanStep, lease_owner: str, retry: bool, canceled: Cancellation) -> SkillResult:
        def on_feedback(feedback: ExecuteSkill.Feedback) -> None:
            if feedback.awaiting_confirmation:  # this is the node's own thread, which must not wait for the robot
                with suppress(RuntimeError):  # feedback that comes after the result
                    reporting.submit(self.report, "awaiting_confirmation", feedback.phase, step=self.reporter.step)

        self._skill_report = ""
        with ThreadPoolExecutor(1) as reporting:
            result = self.ros.skill(
                canceled,
                on_feedback,
                instruction=step.instruction,
                completion_mode=step.completion_mode,
                timeout=self.limits.skill_timeout,
                stall_timeout=self.limits.stall_timeout,
                lease_owner=lease_owner,
                single_attempt=not self.limits.recovery,
                retry=retry,
                grounded=convert.step_message(step).grounded,
                program=step.program,
                rationale=step.rationale,
                goal=self._goal.words,
                history=self._history[-MAX_HISTORY_SENTENCES:],
            )
        if not canceled.is_set():  # a verdict that cut the run short is no word of the skill's
            self._skill_report = result.status.message
        self._step_handovers += result.handovers_confirmed
        self._mission_handovers += result.handovers_confirmed
        return SkillResult(convert.status_from(result.status), result.idle)

    def _run_until_verdict(
        self,
        run_skill: Callable[[], SkillResult],
        lease_owner: str,
        skill_canceled: Cancellation,
        poll: Callable[[], Verdict],
    ) -> SkillResult:
        """The skill runs on another thread, so it and the robot go on while the verifier thinks."""
        self.ros.checkpoint.checked(lease_owner=lease_owner, seconds=0.0)
        self._skill_ended = ended = Cancellation()
        with ThreadPoolExecutor(1) as pool, skill_canceled.calling(ended.set):
            running = pool.submit(run_skill)
            running.add_done_callback(lambda _: ended.set())
            try:
                while True:
                    self.ros.checkpoint.checked(ended, lease_owner=lease_owner, seconds=self.limits.verify_interval)
                    verdict = poll()
                    if verdict.verdict != "continue":
                        return SkillResult(Status(), verdict=verdict)
            except Ended as why:
                if why.status.code is not Code.CANCELED:
                    raise
                return running.result()
            finally:
                skill_canceled.set()
