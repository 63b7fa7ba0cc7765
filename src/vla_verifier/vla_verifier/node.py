"""Serves `verify`. It only looks, so the control loop never waits for it."""

from typing import get_args

from rclpy.node import Node

from vla_core.cancellation import Cancellation
from vla_core.mission import Moment, VerificationQuery, Verifier, View, goal_of
from vla_core.status import Failed, Refused
from vla_interfaces.srv import Verify
from vla_ros import convert
from vla_ros.plugin_loader import briefed
from vla_ros.remote_robot import ObservationClient
from vla_ros.runtime.node_process import parameter, run_node, vocabulary_of
from vla_ros.servers import serve_blocking


class VerifierNode(Node):
    def __init__(self) -> None:
        super().__init__("verifier")
        self._verifier: Verifier
        self._verifier, self._model = briefed(self, "verifier", "scene", vocabulary_of(self))
        self._eyes, self._obsolete = ObservationClient(self), Cancellation()
        self._mission_began: View | None = None
        self._step_began: View | None = None
        serve_blocking(self, Verify, parameter(self, "service", "verify", "The name to serve under."), self._verify)

    def _verify(self, request: Verify.Request, response: Verify.Response) -> None:
        moment, on_state = request.moment, self._verifier.track == "state"
        if moment not in (request.MISSION_BASELINE, *get_args(Moment)):
            raise Refused(f"'{moment}' is not a moment. Choose from {', '.join(get_args(Moment))}.")
        if moment != request.RUNNING:  # nobody waits for an earlier answer any more
            self._obsolete.set()
            self._obsolete = Cancellation()
        done = tuple(map(convert.step_from, request.done))
        goal_is_the_plan = bool(done) and request.step.instruction == goal_of(done)
        if moment == request.MISSION_BASELINE and hasattr(self._verifier, "check") and not goal_is_the_plan:
            self._verifier.check(request.step.instruction)
        self._eyes.about = request.step.instruction
        canceled, (now, _) = self._obsolete, self._eyes.view(scene=on_state, cameras=() if on_state else None)
        if moment == request.MISSION_BASELINE:
            self._mission_began = now
            return
        if moment == request.BASELINE:
            self._step_began = now
        before = self._mission_began if moment == request.GOAL else self._step_began
        if before is None:
            raise Refused("There is no baseline to compare with. Take one first.")
        question = VerificationQuery(moment, convert.step_from(request.step), before, now, done)
        try:
            verdict = self._verifier.judge(question, canceled)
        finally:
            response.calls = convert.call_messages(self._model.take_calls() if self._model else ())
        response.verdict = convert.verdict_message(verdict)
        if verdict.final:
            raise Failed(verdict.reason)


def main() -> None:
    run_node(VerifierNode)


if __name__ == "__main__":
    main()
