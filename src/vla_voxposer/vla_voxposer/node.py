"""The VoxPoser node: serves `execute_skill`, and `confirm` for its hand-overs."""

from collections.abc import Sequence
from functools import partial

from rclpy.node import Node
from std_msgs.msg import Header
from std_srvs.srv import SetBool

from vla_core.arm import HANDOVER_UNCONFIRMED
from vla_core.cancellation import Cancellation
from vla_core.geometry import Array
from vla_core.mission import BUILT_IN_AUTHOR
from vla_core.scene import Scene
from vla_core.status import Code, Ended, Status
from vla_interfaces.action import ExecuteSkill
from vla_interfaces.msg import Program
from vla_ros import convert, topics
from vla_ros.counted_publisher import CountedPublisher, RecordedTopics
from vla_ros.operator_prompts import OperatorPrompts
from vla_ros.plugin_loader import model_of
from vla_ros.remote_robot import LeaseClient, ObservationClient, RemoteArm
from vla_ros.runtime.node_process import parameter, run_node
from vla_ros.servers import ActiveGoal, in_thread, serve_action
from vla_voxposer.composer import Subtask
from vla_voxposer.motion_executor import MotionCallbacks
from vla_voxposer.planning.transit import Route
from vla_voxposer.programs.grammar_writer import write_by_grammar
from vla_voxposer.programs.model_writer import write_by_model
from vla_voxposer.skill import MAX_PRIMITIVE_ATTEMPTS, NothingToDo, perform
from vla_voxposer.visualization import plan_markers, plan_message
from vla_voxposer.warm_up import warm_up

HANDOVER_SUBJECT = "hand-over"
HANDOVER_PROMPT = "The arm is holding it out. Take hold of it, then confirm, and the arm lets go."


class VoxPoserNode(Node):
    """Runs `perform` for each goal, under a lease, and publishes its programs and motion plans."""

    def __init__(self) -> None:
        warm_up()
        super().__init__("voxposer")
        writer = parameter(self, "writer", "grammar", "Who writes the programs: grammar or model.")
        self._model = model_of("writer") if writer == "model" else None
        self._observer = ObservationClient(self)
        self._leases = LeaseClient(self)
        self._follow_waypoints = RemoteArm.client(self)
        self._confirmations = OperatorPrompts()
        self._carried: set[str] = set()  # in the last goal and its retries
        self._recorded_topics = RecordedTopics(self, topics.PROGRAMS, topics.MOTION_PLANS, topics.PERCEIVED_SCENE)
        self._markers = topics.MARKERS.publisher(self)
        self.create_service(SetBool, "confirm", self._confirm)
        serve_action(self, ExecuteSkill, "execute_skill", lambda goal: in_thread(self, lambda: self._execute(goal)))

    def _execute(self, goal: ActiveGoal) -> Status:
        request = goal.request
        attempts = 1 if request.single_attempt else MAX_PRIMITIVE_ATTEMPTS
        self._observer.about = request.instruction
        with (
            self._recorded_topics.publishing() as publisher,
            self._leases.lease(request.lease_owner, request.timeout, request.stall_timeout) as lease,
        ):
            if not request.retry:
                self._carried = set()
            wait_for_operator = partial(self._wait_for_operator, goal)
            arm = RemoteArm(lease, self._observer, self._follow_waypoints, goal.canceled, wait_for_operator)
            callbacks = MotionCallbacks(
                lambda phase: goal.feedback(ExecuteSkill.Feedback(phase=phase)), partial(self._publish_plan, publisher)
            )
            write = partial(self._write_program, goal.canceled, publisher)
            try:
                return Status(message=perform(arm, request.instruction, callbacks, attempts, write, self._carried))
            except NothingToDo as nothing:
                goal.result.idle = True
                return Status(message=str(nothing))

    def _wait_for_operator(self, goal: ActiveGoal) -> None:
        def ask() -> None:
            goal.feedback(ExecuteSkill.Feedback(phase=HANDOVER_PROMPT, awaiting_confirmation=True))

        if not self._confirmations.wait(HANDOVER_SUBJECT, ask, goal.canceled):
            raise Ended(HANDOVER_UNCONFIRMED, Code.CANCELED)

    def _confirm(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        response.success = self._confirmations.give(HANDOVER_SUBJECT, request.data)
        response.message = "" if response.success else "Nothing is being held out."
        return response

    def _publish_plan(self, publisher: CountedPublisher, purpose: str, route: Route, grasps: Sequence[Array]) -> None:
        plan = plan_message(self._observer.stamp, purpose, route, grasps)
        publisher.publish(topics.MOTION_PLANS, plan)
        if self._markers.get_subscription_count():
            self._markers.publish(plan_markers(plan))

    def _write_program(
        self, canceled: Cancellation, publisher: CountedPublisher, instruction: str, scene: Scene
    ) -> tuple[str, list[Subtask]]:
        model = self._model
        stamp = self._observer.stamp
        if self._observer.perceive:
            header = Header(stamp=stamp, frame_id=convert.WORLD_FRAME)
            publisher.publish(topics.PERCEIVED_SCENE, convert.scene_message(header, scene))
        program = Program(stamp=stamp, instruction=instruction, author=model.author if model else BUILT_IN_AUTHOR)
        write = partial(write_by_model, model, canceled) if model else write_by_grammar
        try:
            program.source, subtasks = write(instruction, scene)
        finally:  # a program that could not be written is recorded too, with the model's tries
            program.calls = convert.call_messages(model.take_calls() if model else [])
            publisher.publish(topics.PROGRAMS, program)
        return program.source, subtasks


def main() -> None:
    run_node(VoxPoserNode)


if __name__ == "__main__":
    main()
