"""The VoxPoser node: serves `execute_skill`, and `confirm` for its hand-overs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from rclpy.node import Node
from std_msgs.msg import Header
from std_srvs.srv import SetBool

from vla_core.arm import HANDOVER_UNCONFIRMED
from vla_core.geometry import Array
from vla_core.language.reading.reading import Reading
from vla_core.mission import BUILT_IN_AUTHOR, CALLER_AUTHOR, View
from vla_core.scene import Scene
from vla_core.status import Code, Ended, Status
from vla_interfaces.action import ExecuteSkill
from vla_interfaces.msg import Program
from vla_ros import convert, topics
from vla_ros.counted_publisher import CountedPublisher, RecordedTopics
from vla_ros.goal_reader import GoalReader, require_command
from vla_ros.grounded_goals import grounded_from
from vla_ros.operator_prompts import OperatorPrompts
from vla_ros.plugin_loader import model_of
from vla_ros.remote_robot import LeaseClient, ObservationClient, RemoteArm
from vla_ros.runtime.node_process import parameter, run_node
from vla_ros.servers import ActiveGoal, in_thread, serve_action
from vla_voxposer.composer import Subtask
from vla_voxposer.motion_executor import MotionCallbacks
from vla_voxposer.planning.transit import Route
from vla_voxposer.program_service import serve_program_planning
from vla_voxposer.programs.grammar_writer import write_by_grammar, write_from_goals
from vla_voxposer.programs.model_writer import ModelProgramWriter, ProgramContext
from vla_voxposer.programs.sandbox import run_program
from vla_voxposer.skill import MAX_PRIMITIVE_ATTEMPTS, NothingToDo, ProgramOutcome, perform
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
        self._model = model_of(self, "writer") if writer == "model" else None
        self._reader = GoalReader()
        self._observer = ObservationClient(self)
        self._leases = LeaseClient(self)
        self._follow_waypoints = RemoteArm.client(self)
        self._confirmations = OperatorPrompts()
        self._carried: set[str] = set()  # in the last goal and its retries
        self._recorded_topics = RecordedTopics(self, topics.PROGRAMS, topics.MOTION_PLANS, topics.PERCEIVED_SCENE)
        self._markers = topics.MARKERS.publisher(self)
        self.create_service(SetBool, "confirm", self._confirm)
        serve_program_planning(self, self._observer)
        serve_action(self, ExecuteSkill, "execute_skill", lambda goal: in_thread(self, lambda: self._execute(goal)))

    def destroy_node(self) -> None:
        self._reader.close()
        super().destroy_node()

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
            writer = self._model_writer(goal)
            write = partial(self._write_program, goal, publisher, writer)
            revise = partial(self._revise_program, goal, publisher, writer) if writer else None
            try:
                done = perform(arm, request.instruction, callbacks, attempts, write, self._carried, revise)
                return Status(message=done)
            except NothingToDo as nothing:
                goal.result.idle = True
                return Status(message=str(nothing))

    def _wait_for_operator(self, goal: ActiveGoal) -> None:
        def ask() -> None:
            goal.feedback(ExecuteSkill.Feedback(phase=HANDOVER_PROMPT, awaiting_confirmation=True))

        if not self._confirmations.wait(HANDOVER_SUBJECT, ask, goal.canceled):
            raise Ended(HANDOVER_UNCONFIRMED, Code.CANCELED)
        goal.result.handovers_confirmed += 1

    def _confirm(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        response.success = self._confirmations.give(HANDOVER_SUBJECT, request.data)
        response.message = "" if response.success else "Nothing is being held out."
        return response

    def _publish_plan(self, publisher: CountedPublisher, purpose: str, route: Route, grasps: Sequence[Array]) -> None:
        plan = plan_message(self._observer.stamp, purpose, route, grasps)
        publisher.publish(topics.MOTION_PLANS, plan)
        if self._markers.get_subscription_count():
            self._markers.publish(plan_markers(plan))

    def _model_writer(self, goal: ActiveGoal) -> ModelProgramWriter | None:
        request = goal.request
        if self._model is None or request.program:
            return None
        step = next(map(grounded_from, request.grounded), None)
        context = ProgramContext(step, request.goal, tuple(request.history), frozenset(self._carried))
        return ModelProgramWriter(self._model, goal.canceled, context, self._look)

    def _look(self) -> View:
        view, _ = self._observer.view(picture=True)
        return replace(view, perceived=self._observer.perceive is not None)

    def _write_program(
        self,
        goal: ActiveGoal,
        publisher: CountedPublisher,
        writer: ModelProgramWriter | None,
        instruction: str,
        scene: Scene,
    ) -> tuple[str, list[Subtask]]:
        with self._recording(publisher, instruction, scene) as program:
            program.source, subtasks = self._write(goal, writer, program, scene)
        return program.source, subtasks

    def _revise_program(
        self,
        goal: ActiveGoal,
        publisher: CountedPublisher,
        writer: ModelProgramWriter,
        outcome: ProgramOutcome,
        scene: Scene,
    ) -> tuple[str, list[Subtask]]:
        with self._recording(publisher, goal.request.instruction, scene) as program:
            program.author = writer.author
            program.source, subtasks = writer.revise(outcome, scene)
        return program.source, subtasks

    @contextmanager
    def _recording(self, publisher: CountedPublisher, instruction: str, scene: Scene) -> Iterator[Program]:
        stamp = self._observer.stamp
        if self._observer.perceive:
            header = Header(stamp=stamp, frame_id=convert.WORLD_FRAME)
            publisher.publish(topics.PERCEIVED_SCENE, convert.scene_message(header, scene))
        program = Program(stamp=stamp, instruction=instruction, author=BUILT_IN_AUTHOR)
        try:
            yield program
        finally:  # a program that could not be written is recorded too, with the models' tries
            writer_calls = convert.call_messages(self._model.take_calls() if self._model else [])
            program.calls = [*self._reader.take_calls(), *writer_calls]
            publisher.publish(topics.PROGRAMS, program)

    def _write(
        self, goal: ActiveGoal, writer: ModelProgramWriter | None, program: Program, scene: Scene
    ) -> tuple[str, list[Subtask]]:
        """The source and its sub-tasks. It notes in `program` who read the words, and who wrote it."""
        request = goal.request
        grounded = [grounded_from(message) for message in request.grounded]
        if request.program:
            program.author = CALLER_AUTHOR
            return request.program, run_program(request.program, scene)
        if writer:
            program.author = writer.author
            program.reader = "" if grounded else writer.author
            return writer.write(request.instruction, scene)
        if grounded:
            return write_from_goals(grounded, scene)
        reading = self._read(goal, program, scene)
        # A mission's user approved its steps and no more, and a model's reading may have left out what is to stay.
        may_move_aside = not request.goal and reading.reader == BUILT_IN_AUTHOR
        # Nobody can be asked here, so a reading that is in doubt is refused.
        return write_by_grammar(require_command(reading), scene, may_move_aside)

    def _read(self, goal: ActiveGoal, program: Program, scene: Scene) -> Reading:
        def tell(message: str) -> None:
            self.get_logger().info(message)
            goal.feedback(ExecuteSkill.Feedback(phase=message))

        perceived = self._observer.perceive is not None
        reading = self._reader.read(goal.request.instruction, scene, goal.canceled, tell, perceived=perceived)
        program.reader = reading.reader
        if reading.reader != BUILT_IN_AUTHOR:
            program.read_as = reading.meaning or reading.command
        return reading


def main() -> None:
    run_node(VoxPoserNode)


if __name__ == "__main__":
    main()
