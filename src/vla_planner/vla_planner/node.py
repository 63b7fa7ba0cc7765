"""The mission server: serves `run_mission` and `answer_question`, one goal at a time."""

import threading
import time
from dataclasses import replace
from datetime import datetime

from rclpy.node import Node
from std_msgs.msg import Bool, String

from vla_core.language.parser import is_put_down
from vla_core.mission import BUILT_IN_AUTHOR, MAX_PLAN_STEPS, Planner, PlanStep, goal_of
from vla_core.status import LATCHED_STOP, Code, Ended, Refused, Status
from vla_interfaces.action import AnswerQuestion, RunMission
from vla_interfaces.msg import MissionEvent
from vla_interfaces.srv import Approve, EndEpisode, Relabel, StartEpisode
from vla_planner.desk_questions import DeskQuestions
from vla_planner.event_reporter import EventReporter
from vla_planner.goal_check import check_goal
from vla_planner.goal_reading import GoalReading
from vla_planner.mission import Mission, MissionOutcome
from vla_planner.mission_clients import MissionLimits, RosClients, RosMissionClients
from vla_planner.plan_review import LabelCorrected
from vla_planner.planners.unloading import UnloadingPlanner
from vla_planner.vocabulary import as_yaml
from vla_ros import convert, topics
from vla_ros.clients import BlockingServiceClient
from vla_ros.counted_publisher import RecordedTopics
from vla_ros.goal_reader import GoalReader, NoAction
from vla_ros.plugin_loader import is_open, load_mission_plugin, takes_objects
from vla_ros.runtime.node_process import parameter, run_node, status_of, vocabulary_of
from vla_ros.servers import ActiveGoal, in_thread, serve, serve_action, serve_blocking
from vla_ros.visualization.text_markers import TextMarkers

LATE_DELIVERY_S = 0.5  # DDS holds a first message back from a new recorder until its next heartbeat
QUOTED_CHARACTERS = 200


class MissionServer(Node):
    """Checks each goal, gives it an episode if none is open, and runs a `Mission` for it."""

    def __init__(self) -> None:
        super().__init__("mission_server")
        self._vocabulary = vocabulary_of(self)
        self._limits = MissionLimits(
            parameter(self, "skill_timeout", 60.0, "Robot seconds for one run of a skill."),
            parameter(self, "stall_timeout", 5.0, "Robot seconds that a skill may leave the arm still; 0 for any."),
            parameter(self, "verify_interval", 0.0, "Robot seconds between verdicts; 0 to wait for the skill's end."),
            parameter(self, "recovery", True, "Whether a failed step is tried and planned again."),
        )
        self._asks_approval = parameter(self, "approval", True, "Whether plans need approval, unless a goal says.")
        self._video_fps = parameter(self, "video_fps", 5.0, "Frames a second of the main camera in each bag.")
        self._ros = RosClients(self, parameter(self, "goal_service", "verify", "The service that checks a whole goal."))

        planner, self._model = load_mission_plugin(self, "planner", "rules", self._vocabulary)
        self._planner: Planner | UnloadingPlanner = planner
        if parameter(self, "unloads", False, "Whether the skill can put down what was left in the hand."):
            self._planner = UnloadingPlanner(planner, self._vocabulary, self._ros.observer.look)
        self._takes_objects = takes_objects(self)
        self._is_closed = bool(self._vocabulary) and not is_open(self)
        self._reading = GoalReading(
            GoalReader(),
            self._ros.observer,
            self._ros.review.prompts,
            self._vocabulary,
            parameter(self, "planner_takes_commands", False, "Whether the planner gets the goal as a plain command."),
            parameter(self, "verifier_takes_commands", False, "Whether the verifier does, with its grounded form."),
        )

        self._goal: ActiveGoal | None = None
        self._questions = DeskQuestions(self._ros.observer, self._ros.review, self._model)
        self._looking = threading.Lock()  # a goal waits for the answer to a question, since both use perception
        self._stopped = False
        self._start_episode = BlockingServiceClient(self, StartEpisode, "start_episode")
        self._end_episode = BlockingServiceClient(self, EndEpisode, "end_episode")
        self._recorded_topics = RecordedTopics(
            self, topics.MISSION_EVENTS, topics.MISSION_FRAMES, topics.PERCEIVED_SCENE
        )
        self._markers = TextMarkers(self)
        topics.VOCABULARY.publisher(self).publish(String(data=as_yaml(self._vocabulary)))
        topics.STOPPED.subscribe(self, self._on_stopped)
        serve(self, Approve, "approve", self._approve)
        serve_blocking(self, Relabel, "correct_label", self._correct_label)
        serve_action(self, RunMission, "run_mission", self._on_goal)
        serve_action(self, AnswerQuestion, "answer_question", lambda goal: in_thread(self, lambda: self._answer(goal)))

    def destroy_node(self) -> None:
        self._reading.reader.close()
        super().destroy_node()

    def _on_stopped(self, stopped: Bool) -> None:
        """A mission that is waiting for a model or a person must not go on after `resume`."""
        if stopped.data and self._goal:
            self._stopped = True
            self._goal.canceled.set()

    def _approve(self, request: Approve.Request, _: Approve.Response) -> None:
        if not self._ros.review.prompts.give(request.plan_id, not request.reject):
            raise Refused(f"No plan '{request.plan_id}' is waiting for approval.")

    def _correct_label(self, request: Relabel.Request, _: Relabel.Response) -> None:
        self._ros.review.correct(request.name, request.label, in_mission=self._goal is not None)

    def _answer(self, goal: ActiveGoal) -> Status:
        if self._goal or not self._looking.acquire(blocking=False):
            raise Ended("The robot is busy with a mission or a question. Ask when that has ended.", Code.BUSY)
        try:
            goal.result.answer = self._questions.answer(goal.request, goal.canceled)
        finally:
            self._looking.release()
        return Status(message=goal.result.answer.text)

    async def _on_goal(self, goal: ActiveGoal) -> Status:
        if self._goal:
            raise Ended("Another mission is running. Cancel it first.", Code.BUSY)
        self._goal = goal
        self._stopped = False
        try:
            status: Status = await in_thread(self, lambda: self._after_question(goal))
        finally:
            self._goal = None
        return status

    def _after_question(self, goal: ActiveGoal) -> Status:
        with self._looking:
            return self._serve_goal(goal)

    def _serve_goal(self, goal: ActiveGoal) -> Status:
        request = goal.request
        given = self._given_steps(request)
        text = request.goal or goal_of([convert.step_from(step) for step in request.plan])
        if request.approval not in ("", "ask", "skip"):
            raise Refused(f"approval is '{request.approval}'; it must be ask, skip or empty.")
        if not given:
            may_be_reworded = self._reading.planner_takes_commands and self._reading.reader.has_model
            check_goal(self._planner.check, text, may_be_reworded)
        self._ros.settle.checked(goal.canceled, seconds=0.0)  # refused if the robot is stopped or has an owner
        if self._ros.observer.is_episode_open():  # by the goal's sender, such as a sweep, which closes it too
            return self._run_mission(goal, text, given)
        return self._run_in_own_episode(goal, text, given)

    def _given_steps(self, request: RunMission.Goal) -> list[PlanStep]:
        if len(request.plan) > MAX_PLAN_STEPS:
            raise Refused(f"The plan has {len(request.plan)} steps; the limit is {MAX_PLAN_STEPS}.")
        unloads = isinstance(self._planner, UnloadingPlanner)
        if unloads and len(request.plan) == 1 and is_put_down(request.plan[0].instruction):
            return []  # where the load goes has still to be planned
        for step in request.plan:
            if self._is_closed and step.instruction not in self._vocabulary:
                quoted = step.instruction[:QUOTED_CHARACTERS]
                raise Refused(f"'{quoted}' is not an entry of the vocabulary, word for word.")
            if step.program and (self._is_closed or not self._takes_objects):
                raise Refused("A program needs VoxPoser as the skill, and a mission whose vocabulary is open.")
        steps = [convert.step_from(step) for step in request.plan]
        # Otherwise a step's data could ask for what its sentence, and so the vocabulary, does not.
        return [replace(step, grounded=None) for step in steps] if self._is_closed else steps

    def _run_in_own_episode(self, goal: ActiveGoal, text: str, given: list[PlanStep]) -> Status:
        name = f"mission-{datetime.now():%Y%m%d-%H%M%S-%f}"
        self._start_episode.checked(id=name, instruction=text, video_fps=self._video_fps, opener=self.get_name())
        try:
            status = self._run_mission(goal, text, given)
        except Ended as ended:  # before the mission began
            status = ended.status
        closed = convert.status_from(self._end_episode(outcome=convert.status_message(status)).status)
        if not closed.ok:  # nobody has waited for the last events, which must not enter the next bag
            time.sleep(LATE_DELIVERY_S)
        if status.code is not Code.ERROR:  # which would be the first cause
            closed.check()
        return status

    def _run_mission(self, goal: ActiveGoal, text: str, given: list[PlanStep]) -> Status:
        author = self._model.author if self._model else BUILT_IN_AUTHOR
        asks = goal.request.approval == "ask" if goal.request.approval else self._asks_approval
        with self._recorded_topics.publishing() as publisher:
            reporter = EventReporter(self._ros.observer, publisher, self._markers, goal, author)
            clients = RosMissionClients(
                self._ros,
                self._planner,
                self._model,
                self._limits,
                goal.canceled,
                reporter,
                asks,
                self._reading if goal.request.attended else replace(self._reading, prompts=None),
                shows_objects=self._takes_objects and self._model is not None,
            )
            outcome = None
            while outcome is None:
                mission = Mission(text, clients, self._limits.recovery)
                try:
                    outcome, status = mission.run_given(given) if given else mission.run()
                    if outcome is MissionOutcome.IMPOSSIBLE:
                        clients.show_objects()
                except LabelCorrected as correction:  # before the first step, so the mission begins anew
                    reporter.report(MissionEvent.REPLANNING, str(correction))
                except NoAction as no_action:
                    outcome = MissionOutcome.NO_ACTION
                    status = no_action.status
                except Exception as error:
                    status = self._cause_of(error, goal)
                    outcome = MissionOutcome.of(status.code)
            reporter.report(MissionEvent.FINISHED, status.message, outcome=str(outcome))
        goal.result.outcome = str(outcome)
        goal.result.steps_planned = mission.steps_planned
        goal.result.steps_completed = mission.steps_completed
        return status

    def _cause_of(self, error: Exception, goal: ActiveGoal) -> Status:
        """A node's death and the stop both reach the mission as a cancellation."""
        status = goal.restart_error or status_of(error)
        if self._stopped and status.code is Code.CANCELED:
            refusal = convert.status_from(self._ros.settle(seconds=0.0).status)  # hardware's names its cause
            return refusal if refusal.code is Code.STOPPED else LATCHED_STOP
        return status


def main() -> None:
    run_node(MissionServer)


if __name__ == "__main__":
    main()
