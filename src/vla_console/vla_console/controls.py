"""Graph controls: the missions, questions, answers, corrections and stops that a page sends."""

import threading
from collections.abc import Callable

from rclpy.node import Node
from std_srvs.srv import SetBool, Trigger

from vla_core.cancellation import Cancellation
from vla_core.status import Refused
from vla_interfaces.action import AnswerQuestion, RunMission
from vla_interfaces.msg import Answer, MissionEvent
from vla_interfaces.srv import Approve, Relabel, ResetScene
from vla_ros import convert
from vla_ros.clients import BlockingActionClient, BlockingServiceClient
from vla_ros.mission_progress import PendingPrompt

# Short, so that a request is not executed by a node that comes back minutes later.
SERVER_WAIT_TIMEOUT_S = 3.0
SERVICE_REPLY_TIMEOUT_S = 20.0
CANCEL_DELAY_AFTER_STOP_S = 0.2  # the stop must reach the mission first, to be the reason that the mission reports


class GraphControls:
    """Clients of a graph's mission server and robot. Each call blocks, and raises `Ended` with text for the page."""

    def __init__(self, node: Node, after_mission: Callable[[], None] = lambda: None) -> None:
        self._mission = BlockingActionClient(node, RunMission, "run_mission")
        self._question = BlockingActionClient(node, AnswerQuestion, "answer_question")
        self._after_mission = after_mission
        service_types = {
            "stop": Trigger,
            "resume": Trigger,
            "approve": Approve,
            "confirm": SetBool,
            "correct_label": Relabel,
            "reset_scene": ResetScene,
        }
        self._services = {
            name: BlockingServiceClient(node, service_type, name, timeout_s=SERVICE_REPLY_TIMEOUT_S)
            for name, service_type in service_types.items()
        }
        self._canceled = Cancellation()

    def run(self, goal: str, ask: bool) -> None:
        """A page can ask for approval, and cannot waive it: without `ask`, the graph's own rule holds."""
        canceled = self._canceled
        self._mission.wait(canceled, SERVER_WAIT_TIMEOUT_S)
        try:
            result = self._mission(canceled, goal=goal, approval="ask" if ask else "", attended=True)
        finally:  # a mission that lost its server has a bag too
            self._after_mission()
        if not result.outcome:  # the mission never began, so no event reports the cause
            convert.status_from(result.status).check()

    def ask(self, question: str) -> Answer:
        canceled = self._canceled
        self._question.wait(canceled, SERVER_WAIT_TIMEOUT_S)
        result = self._question(canceled, question=question)
        convert.status_from(result.status).check()
        return result.answer

    def answer(self, prompt: PendingPrompt, yes: bool) -> None:
        if prompt.kind == MissionEvent.AWAITING_CONFIRMATION:
            self._require_success(self._available_service("confirm")(data=yes))
        else:
            self._available_service("approve").checked(plan_id=prompt.id, reject=not yes)

    def correct_label(self, name: str, label: str) -> None:
        self._available_service("correct_label").checked(name=name, label=label)

    def reset_scene(self) -> None:
        self._available_service("reset_scene").checked()

    def stop(self) -> None:
        # Canceling covers a goal that is still on its way, and a robot that does not answer.
        self.cancel_missions(CANCEL_DELAY_AFTER_STOP_S)
        self._require_success(self._available_service("stop")())

    def resume(self) -> None:
        self._require_success(self._available_service("resume")())

    def cancel_missions(self, delay: float = 0.0) -> None:
        """Cancel the goals that were sent from here."""
        canceled = self._canceled
        self._canceled = Cancellation()
        threading.Timer(delay, canceled.set).start()

    def _available_service(self, name: str) -> BlockingServiceClient:
        self._services[name].wait(timeout_s=SERVER_WAIT_TIMEOUT_S)
        return self._services[name]

    @staticmethod
    def _require_success(response: Trigger.Response | SetBool.Response) -> None:
        if not response.success:
            raise Refused(response.message)
