"""The mission server: serves `run_mission`, one goal at a time."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from rclpy.node import Node

from vla_core import plugins
from vla_core.mission import Planner, PlanStep, Verdict
from vla_core.status import Code, Ended, Status
from vla_interfaces.action import ExecuteSkill, RunMission
from vla_interfaces.msg import MissionEvent
from vla_interfaces.srv import EndEpisode, StartEpisode, Verify
from vla_planner.mission import Mission
from vla_planner.vocabulary import read_vocabulary
from vla_ros import convert, topics
from vla_ros.clients import Action, Service
from vla_ros.counted import CountedPublisher, add_count
from vla_ros.heartbeat import start_heartbeat
from vla_ros.remote_robot import Eyes
from vla_ros.running import parameter, run_node, status_of
from vla_ros.servers import Goal, in_thread, serve_action


@dataclass
class _Crew:
    execute_skill: Action
    verifier: Service
    goal: Goal
    sponsor: str
    timeout: float

    def execute(self, instruction: str) -> None:
        result = self.execute_skill(
            self.goal.canceled, instruction=instruction, timeout=self.timeout, sponsor=self.sponsor
        )
        for count in result.counts:
            add_count(self.goal.result.counts, count.topic, count.count)
        if result.status.code != Code.TIMEOUT:  # a policy runs until its deadline; the verifier says what came of it
            convert.status_from(result.status).check()

    def verify(self, step: PlanStep, baseline: bool) -> Verdict:
        response = self.verifier(step=convert.step_message(step), baseline=baseline)
        convert.status_from(response.status).check()
        return convert.verdict_from(response.verdict)


class MissionServer(Node):
    def __init__(self) -> None:
        super().__init__("mission_server")
        vocabulary = read_vocabulary(Path(parameter(self, "mission", "")))
        self._planner: Planner = plugins.load("planner", parameter(self, "planner", "rules"))(vocabulary)
        self._skill_timeout, self._video_fps = parameter(self, "skill_timeout", 60.0), parameter(self, "video_fps", 5.0)
        self._busy = False
        self._name, self._eyes = start_heartbeat(self), Eyes(self)
        self._execute, self._verify = Action(self, ExecuteSkill, "execute_skill"), Service(self, Verify, "verify")
        self._start, self._end = Service(self, StartEpisode, "start_episode"), Service(self, EndEpisode, "end_episode")
        self._events = CountedPublisher(self, topics.MISSION_EVENTS)
        serve_action(self, RunMission, "run_mission", self._pursue)

    async def _pursue(self, goal: Goal) -> Status:
        if self._busy:
            raise Ended("Another mission is running. Cancel it first.", Code.BUSY)
        self._busy = True
        try:
            status: Status = await in_thread(self, lambda: self._record(goal))
        finally:
            self._busy = False
        return status

    def _record(self, goal: Goal) -> Status:
        """A mission gets a bag of its own, unless whoever sent it has opened an episode."""
        text = goal.request.goal
        self._planner.check(text)
        plan = self._planner.plan(text, self._eyes.look()[1])
        self._events.wait_for_recorder()
        name = f"mission-{datetime.now():%Y%m%d-%H%M%S-%f}"
        opened = convert.status_from(self._start(id=name, instruction=text, video_fps=self._video_fps).status)
        if opened.code is not Code.BUSY:
            opened.check()
        status = self._carry_out(goal, plan)
        if opened.ok:
            counts = goal.result.counts
            convert.status_from(self._end(outcome=convert.status_message(status), counts=counts).status).check()
        return status

    def _carry_out(self, goal: Goal, plan: list[PlanStep]) -> Status:
        def tell(kind: str, message: str, **fields: Any) -> None:
            event = MissionEvent(stamp=self.get_clock().now().to_msg(), kind=kind, message=message, **fields)
            self._events.publish(event, goal.result.counts)
            goal.feedback(RunMission.Feedback(event=event))

        mission = Mission(
            plan,
            _Crew(self._execute, self._verify, goal, self._name, self._skill_timeout),
            lambda number, step: tell(MissionEvent.STEP_STARTED, step.instruction, step=number),
            lambda number, verdict: tell(
                MissionEvent.VERDICT, verdict.reason, step=number, verdict=convert.verdict_message(verdict)
            ),
        )
        steps = [convert.step_message(step) for step in plan]
        tell(MissionEvent.PLANNED, goal.request.goal, plan=steps, author=self._planner.author)
        try:
            status = Status(message=mission.run())
        except Exception as error:
            status = status_of(error)
        tell(MissionEvent.FINISHED, status.message)
        goal.result.steps_planned, goal.result.steps_completed = len(plan), mission.completed
        return status


def main() -> None:
    run_node(MissionServer)


if __name__ == "__main__":
    main()
