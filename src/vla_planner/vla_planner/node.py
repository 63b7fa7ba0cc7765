"""The mission server: serves `run_mission`, one goal at a time."""

import time
from datetime import datetime

from rclpy.node import Node
from std_msgs.msg import Bool, String

from vla_core.language.goals import load_to_put_down
from vla_core.mission import MAX_STEPS, RULES, Planner, PlanStep, goal_of
from vla_core.status import LATCHED_STOP, Code, Ended, Refused, Status
from vla_interfaces.action import RunMission
from vla_interfaces.msg import MissionEvent
from vla_interfaces.srv import Approve, EndEpisode, StartEpisode
from vla_planner.event_reporter import EventReporter
from vla_planner.mission import Mission, MissionOutcome
from vla_planner.mission_clients import MissionLimits, RosClients, RosMissionClients
from vla_planner.planners.unloading import UnloadingPlanner
from vla_planner.vocabulary import as_yaml
from vla_ros import convert, topics
from vla_ros.clients import BlockingServiceClient
from vla_ros.counted_publisher import CountedPublisher
from vla_ros.plugin_loader import briefed
from vla_ros.runtime.node_process import parameter, run_node, status_of, vocabulary_of
from vla_ros.servers import ActiveGoal, in_thread, serve, serve_action
from vla_ros.visualization.text_markers import TextMarkers

STRAGGLING = 0.5  # s; DDS holds a first message back from a new recorder until its next heartbeat


class MissionServer(Node):
    def __init__(self) -> None:
        super().__init__("mission_server")
        self._vocabulary = vocabulary_of(self)
        planner, self._model = briefed(self, "planner", "rules", self._vocabulary)
        self._limits = MissionLimits(
            parameter(self, "skill_timeout", 60.0, "Robot seconds for one run of a skill."),
            parameter(self, "stall_timeout", 5.0, "Robot seconds that a skill may leave the arm still; 0 for any."),
            parameter(self, "verify_interval", 0.0, "Robot seconds between verdicts; 0 to wait for the skill's end."),
            parameter(self, "recovery", True, "Whether a failed step is tried and planned again."),
        )
        self._asks_approval = parameter(self, "approval", True, "Whether plans need approval, unless a goal says.")
        self._video_fps = parameter(self, "video_fps", 5.0, "Frames a second of the main camera in each bag.")
        self._goal: ActiveGoal | None = None
        self._stopped = False
        self._peers = RosClients(
            self, parameter(self, "goal_service", "verify", "The service that checks the whole goal.")
        )
        self._planner: Planner | UnloadingPlanner = planner
        if parameter(self, "unloads", False, "Whether the skill can put down what was left in the hand."):
            self._planner = UnloadingPlanner(planner, self._vocabulary, self._peers.eyes.look)
        self._start, self._end = (
            BlockingServiceClient(self, StartEpisode, "start_episode"),
            BlockingServiceClient(self, EndEpisode, "end_episode"),
        )
        self._events = CountedPublisher(self, topics.MISSION_EVENTS)
        self._frames = CountedPublisher(self, topics.MISSION_FRAMES)
        self._captions = TextMarkers(self)
        topics.VOCABULARY.publisher(self).publish(String(data=as_yaml(self._vocabulary)))
        topics.STOPPED.subscribe(self, self._on_stopped)
        serve(self, Approve, "approve", self._approve)
        serve_action(self, RunMission, "run_mission", self._pursue)

    def _on_stopped(self, stopped: Bool) -> None:
        """A mission that is waiting for a model or a person must not go on after `resume`."""
        if stopped.data and self._goal:
            self._stopped = True
            self._goal.canceled.set()

    def _approve(self, request: Approve.Request, _: Approve.Response) -> None:
        if not self._peers.approvals.give(request.plan_id, not request.reject):
            raise Refused(f"No plan '{request.plan_id}' is waiting for approval.")

    async def _pursue(self, goal: ActiveGoal) -> Status:
        if self._goal:
            raise Ended("Another mission is running. Cancel it first.", Code.BUSY)
        self._goal, self._stopped = goal, False
        try:
            status: Status = await in_thread(self, lambda: self._record(goal))
        finally:
            self._goal = None
        return status

    def _record(self, goal: ActiveGoal) -> Status:
        """A mission gets a bag of its own, unless whoever sent it has opened an episode."""
        request, given = goal.request, self._given_steps(goal.request)
        text = request.goal or goal_of([convert.step_from(step) for step in request.plan])
        if request.approval not in ("", "ask", "skip"):
            raise Refused(f"approval is '{request.approval}'; it must be ask, skip or empty.")
        if not given:
            self._planner.check(text)
        self._peers.settle.checked(goal.canceled, seconds=0.0)  # refused if the robot is stopped or has an owner
        self._events.wait_for_recorder()
        self._frames.wait_for_recorder()
        name = f"mission-{datetime.now():%Y%m%d-%H%M%S-%f}"
        started = self._start(id=name, instruction=text, video_fps=self._video_fps, opener=self.get_name())
        opened = convert.status_from(started.status)
        if opened.code is not Code.BUSY:
            opened.check()
        status = self._carry_out(goal, text, given)
        if opened.ok:
            ended = self._end(outcome=convert.status_message(status), counts=goal.result.counts)
            if ended.status.code != Code.OK:  # nobody has waited for the last events, which must not enter the next bag
                time.sleep(STRAGGLING)
            if status.code is not Code.ERROR:  # which would be the first cause
                convert.status_from(ended.status).check()
        return status

    def _given_steps(self, request: RunMission.Goal) -> list[PlanStep]:
        if len(request.plan) > MAX_STEPS:
            raise Refused(f"The plan has {len(request.plan)} steps; the limit is {MAX_STEPS}.")
        unloads = isinstance(self._planner, UnloadingPlanner)
        if unloads and len(request.plan) == 1 and load_to_put_down(request.plan[0].instruction) is not None:
            return []  # where the load goes has still to be planned
        for step in request.plan:
            if self._vocabulary and step.instruction not in self._vocabulary:
                raise Refused(f"'{step.instruction[:200]}' is not an entry of the vocabulary, word for word.")
        return [convert.step_from(step) for step in request.plan]

    def _carry_out(self, goal: ActiveGoal, text: str, given: list[PlanStep]) -> Status:
        author = self._model.author if self._model else RULES
        reporter = EventReporter(self._peers.eyes, self._events, self._frames, self._captions, goal, author)
        asks = goal.request.approval == "ask" if goal.request.approval else self._asks_approval
        crew = RosMissionClients(self._peers, self._planner, self._model, self._limits, goal, reporter, asks)
        mission = Mission(text, crew, self._limits.recovery)
        try:
            outcome, status = mission.run_given(given) if given else mission.run()
        except Exception as error:
            status = goal.upset or status_of(error)
            if self._stopped and status.code is Code.CANCELED:
                why = convert.status_from(self._peers.settle(seconds=0.0).status)
                status = why if why.code is Code.STOPPED else LATCHED_STOP
            outcome = MissionOutcome.of(status.code)
        reporter.tell(MissionEvent.FINISHED, status.message, outcome=str(outcome))
        result = goal.result
        result.outcome, result.steps_planned, result.steps_completed = str(outcome), mission.planned, mission.completed
        return status


def main() -> None:
    run_node(MissionServer)


if __name__ == "__main__":
    main()
