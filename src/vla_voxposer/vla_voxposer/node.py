"""Serves `execute_skill` with VoxPoser, and `confirm` for its hand-overs."""

from collections.abc import Sequence
from functools import partial

from rclpy.node import Node
from std_msgs.msg import Header
from std_srvs.srv import SetBool

from vla_core.arm import UNCONFIRMED
from vla_core.geometry import Array
from vla_core.mission import RULES
from vla_core.scene import Scene
from vla_core.status import Code, Ended, Status
from vla_interfaces.action import ExecuteSkill
from vla_interfaces.msg import Program
from vla_ros import convert, topics
from vla_ros.counted_publisher import CountedPublisher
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
from vla_voxposer.skill import ATTEMPTS, NothingToDo, perform
from vla_voxposer.visualization import markers, plan_message
from vla_voxposer.warm_up import warm_up

HANDOVER = "hand-over"


class VoxPoserNode(Node):
    def __init__(self) -> None:
        warm_up()
        super().__init__("voxposer")
        self._eyes, self._leaser, self._follow = ObservationClient(self), LeaseClient(self), RemoteArm.client(self)
        self._confirmations = OperatorPrompts()
        self._carried: set[str] = set()  # in the last goal and its retries
        writer = parameter(self, "writer", "grammar", "Who writes the programs: grammar or model.")
        self._model = model_of("writer") if writer == "model" else None
        self._programs, self._plans, self._scenes = (
            CountedPublisher(self, topic) for topic in (topics.PROGRAMS, topics.MOTION_PLANS, topics.PERCEIVED_SCENE)
        )
        self._markers = topics.MARKERS.publisher(self)
        self.create_service(SetBool, "confirm", self._confirm)
        serve_action(self, ExecuteSkill, "execute_skill", lambda goal: in_thread(self, lambda: self._execute(goal)))

    def _confirm(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        response.success = self._confirmations.give(HANDOVER, request.data)
        response.message = "" if response.success else "Nothing is being held out."
        return response

    def _execute(self, goal: ActiveGoal) -> Status:
        request = goal.request

        def report(phase: str, awaiting: bool = False) -> None:
            goal.feedback(ExecuteSkill.Feedback(phase=phase, awaiting_confirmation=awaiting))

        def sketch(purpose: str, route: Route, grasps: Sequence[Array]) -> None:
            plan = plan_message(self._eyes.stamp, purpose, route, grasps)
            self._plans.publish(plan, goal.result.counts)
            if self._markers.get_subscription_count():
                self._markers.publish(markers(plan))

        def confirmed() -> None:
            prompt = "The arm is holding it out. Take hold of it, then confirm, and the arm lets go."
            if not self._confirmations.wait(HANDOVER, lambda: report(prompt, awaiting=True), goal.canceled):
                raise Ended(UNCONFIRMED, Code.CANCELED)

        for publisher in (self._programs, self._plans, self._scenes):
            publisher.wait_for_recorder()
        self._eyes.about = request.instruction
        with self._leaser.lease(request.lease_owner, request.timeout, request.stall_timeout) as lease:
            arm = RemoteArm(lease, self._eyes, self._follow, goal.canceled, confirmed)
            attempts = 1 if request.single_attempt else ATTEMPTS
            onlooker = MotionCallbacks(report, sketch)
            carried = self._carried = self._carried if request.retry else set()
            try:
                done = perform(arm, request.instruction, onlooker, attempts, partial(self._write, goal), carried)
            except NothingToDo as nothing:
                goal.result.idle, done = True, str(nothing)
        return Status(message=done)

    def _write(self, goal: ActiveGoal, instruction: str, scene: Scene) -> tuple[str, list[Subtask]]:
        model, source = self._model, ""
        if self._eyes.perceive:
            header = Header(stamp=self._eyes.stamp, frame_id=convert.WORLD)
            self._scenes.publish(convert.scene_message(header, scene), goal.result.counts)
        try:
            source, subtasks = (partial(write_by_model, model, goal.canceled) if model else write_by_grammar)(
                instruction, scene
            )
        finally:
            author, calls = (model.author, model.take_calls()) if model else (RULES, [])
            program = Program(stamp=self._eyes.stamp, instruction=instruction, author=author, source=source)
            program.calls = convert.call_messages(calls)
            self._programs.publish(program, goal.result.counts)
        return source, subtasks


def main() -> None:
    run_node(VoxPoserNode)


if __name__ == "__main__":
    main()
