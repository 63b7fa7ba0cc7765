"""The verifier node, which serves `verify`. It only observes, so the control loop never waits for it."""

from typing import get_args

from rclpy.node import Node

from vla_core.cancellation import Cancellation
from vla_core.mission import Moment, PlanStep, Verdict, VerificationQuery, Verifier, View, goal_of
from vla_core.status import Failed, Refused
from vla_interfaces.srv import Verify
from vla_ros import convert
from vla_ros.grounded_goals import grounded_from
from vla_ros.plugin_loader import load_mission_plugin, takes_objects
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
        self._marks_objects = self._verifier.needs_model and takes_objects(self)
        self._previous: tuple[View, Verdict] | None = None  # the last look since a baseline
        self._previous_subject: tuple[PlanStep, str] | None = None  # of that look, with the skill's report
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
        step = convert.step_from(request.step)
        canceled = self._superseded
        now = self._observe(moment, step)
        if moment == request.MISSION_BASELINE:
            self._mission_baseline = now
            self._previous = None
            return
        if moment == request.BASELINE:
            self._step_baseline = now
        before = self._mission_baseline if moment == request.GOAL else self._step_baseline
        if before is None:
            raise Refused("There is no baseline to compare with. Take one first.")
        subject = (step, request.skill_report)
        if moment == request.BASELINE or subject != self._previous_subject:
            self._previous = None
        question = VerificationQuery(
            moment,
            step,
            before,
            now,
            done,
            goal=request.goal,
            grounded_goal=tuple(map(grounded_from, request.grounded_goal)) if request.goal_is_grounded else None,
            skill_report=request.skill_report,
            handovers_confirmed=request.handovers_confirmed,
            previous=self._previous,
        )
        try:
            verdict = self._verifier.judge(question, canceled)
        finally:
            response.calls = convert.call_messages(self._model.take_calls() if self._model else ())
        # A repeated verdict keeps its own view, or a slow motion would pass for none, one look at a time.
        is_repeated = self._previous is not None and verdict is self._previous[1]
        if moment != request.BASELINE and not is_repeated:
            self._previous = (now, verdict)
            self._previous_subject = subject
        response.verdict = convert.verdict_message(verdict)
        if verdict.final:
            raise Failed(verdict.reason)

    def _observe(self, moment: str, step: PlanStep) -> View:
        """A model gets the scene at a step's baseline, to be shown the step's objects. Its verdict rests on frames."""
        self._observer.about = step.instruction
        if self._verifier.track == "state":
            return self._observer.view(scene=True, cameras=())[0]
        with_objects = self._marks_objects and moment == Verify.Request.BASELINE and step.grounded is not None
        return self._observer.view(scene=with_objects, picture=with_objects)[0]


def main() -> None:
    run_node(VerifierNode)


if __name__ == "__main__":
    main()
