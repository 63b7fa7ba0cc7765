"""The verifier node, which serves `verify`. It only observes, so the control loop never waits for it."""

from typing import get_args

from rclpy.node import Node

from vla_core.cancellation import Cancellation
from vla_core.mission import Moment, VerificationQuery, Verifier, View, goal_of
from vla_core.status import Failed, Refused
from vla_interfaces.srv import Verify
from vla_ros import convert
from vla_ros.plugin_loader import load_mission_plugin
from vla_ros.remote_robot import ObservationClient
from vla_ros.runtime.node_process import parameter, run_node, vocabulary_of
from vla_ros.servers import serve_blocking


class VerifierNode(Node):
    """Hosts a verifier plug-in, and keeps the baselines with which it compares the present view."""

    def __init__(self) -> None:
        super().__init__("verifier")
        self._verifier: Verifier
        self._verifier, self._model = load_mission_plugin(self, "verifier", "scene", vocabulary_of(self))
        self._observer = ObservationClient(self)
        self._superseded = Cancellation()  # set when nobody waits for the answers in progress any more
        self._mission_baseline: View | None = None
        self._step_baseline: View | None = None
        serve_blocking(self, Verify, parameter(self, "service", "verify", "The name to serve under."), self._verify)

    def _verify(self, request: Verify.Request, response: Verify.Response) -> None:
        moment = request.moment
        if moment not in (request.MISSION_BASELINE, *get_args(Moment)):
            raise Refused(f"'{moment}' is not a moment. Choose from {', '.join(get_args(Moment))}.")
        if moment != request.RUNNING:
            self._superseded.set()
            self._superseded = Cancellation()
        done = tuple(map(convert.step_from, request.done))
        goal_is_the_plan = bool(done) and request.step.instruction == goal_of(done)
        if moment == request.MISSION_BASELINE and hasattr(self._verifier, "check") and not goal_is_the_plan:
            self._verifier.check(request.step.instruction)
        self._observer.about = request.step.instruction
        canceled = self._superseded
        needs_scene = self._verifier.track == "state"
        now, _ = self._observer.view(scene=needs_scene, cameras=() if needs_scene else None)
        if moment == request.MISSION_BASELINE:
            self._mission_baseline = now
            return
        if moment == request.BASELINE:
            self._step_baseline = now
        before = self._mission_baseline if moment == request.GOAL else self._step_baseline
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
