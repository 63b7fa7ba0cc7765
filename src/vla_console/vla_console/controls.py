"""What a page may ask of a graph. Each call blocks, and raises `Ended` with a sentence for the page."""

import threading
from collections.abc import Callable

from rclpy.node import Node
from std_srvs.srv import SetBool, Trigger

from vla_core.cancellation import Cancellation
from vla_core.status import Refused
from vla_interfaces.action import RunMission
from vla_interfaces.msg import MissionEvent
from vla_interfaces.srv import Approve
from vla_ros import convert
from vla_ros.clients import BlockingActionClient, BlockingServiceClient
from vla_ros.mission_progress import PendingPrompt

# s to wait for a server. A command must not lie in wait for a node that comes back minutes later.
PATIENCE = 3.0
ANSWER_WITHIN = 20.0  # s
HEAD_START = 0.2  # s for a stop to reach its mission before the cancellation does, and so be the reason it gives


class Controls:
    def __init__(self, node: Node, after_mission: Callable[[], None] = lambda: None) -> None:
        self._mission, self._after_mission = BlockingActionClient(node, RunMission, "run_mission"), after_mission
        kinds = {"stop": Trigger, "resume": Trigger, "approve": Approve, "confirm": SetBool}
        self._services = {
            name: BlockingServiceClient(node, kind, name, patience=ANSWER_WITHIN) for name, kind in kinds.items()
        }
        self._unwanted = Cancellation()

    def run(self, goal: str, ask: bool) -> None:
        """A page can ask for approval, and cannot waive it: without `ask`, the graph's own rule holds."""
        unwanted = self._unwanted
        self._mission.wait(unwanted, PATIENCE)
        try:
            result = self._mission(unwanted, goal=goal, approval="ask" if ask else "")
        finally:  # a mission that lost its server has a bag too
            self._after_mission()
        if not result.outcome:  # it never began, so no event tells of it
            convert.status_from(result.status).check()

    def answer(self, question: PendingPrompt, yes: bool) -> None:
        if question.kind == MissionEvent.AWAITING_APPROVAL:
            self._ready("approve").checked(plan_id=question.id, reject=not yes)
        else:
            self._require(self._ready("confirm")(data=yes))

    def stop(self) -> None:
        self.withdraw(HEAD_START)  # for a goal that is still on its way, or whose robot does not answer
        self._require(self._ready("stop")())

    def resume(self) -> None:
        self._require(self._ready("resume")())

    def withdraw(self, delay: float = 0.0) -> None:
        """Cancel the goals that were sent from here."""
        unwanted, self._unwanted = self._unwanted, Cancellation()
        threading.Timer(delay, unwanted.set).start()

    def _ready(self, name: str) -> BlockingServiceClient:
        self._services[name].wait(patience=PATIENCE)
        return self._services[name]

    @staticmethod
    def _require(response: Trigger.Response | SetBool.Response) -> None:
        if not response.success:
            raise Refused(response.message)
