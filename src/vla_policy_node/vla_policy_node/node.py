"""Serves `execute_skill` with a learned policy."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rclpy.node import Node
from std_msgs.msg import Header, String

from vla_core.cancellation import Cancellation
from vla_core.status import Status
from vla_interfaces.action import ExecuteSkill
from vla_interfaces.msg import PolicyCall
from vla_policy_node.backends.factory import open_model
from vla_policy_node.executor import ChunkExecutor, InferenceCall, Pacing
from vla_policy_node.pipeline import Pipeline
from vla_policy_node.profiles.profile import Profile
from vla_policy_node.progress import ProgressReporter
from vla_policy_node.ros_robot_client import RosRobotClient, robot_services
from vla_policy_node.server_identity import IdentityCheckedModel, ServedModel
from vla_ros import convert, topics
from vla_ros.counted_publisher import RecordedTopics
from vla_ros.remote_robot import LeaseClient
from vla_ros.runtime.node_process import parameter, run_node
from vla_ros.servers import ActiveGoal, in_thread, serve_action

PACING_PARAMETERS = {  # the parameters that are fields of `Pacing`
    "lockstep": "Whether the robot waits for each inference.",
    "chunking": "How a chunk joins the last: auto, wait, switch, blend or rtc.",
    "replan": "Steps between inferences; 0 leaves it to the profile.",
    "latency": "Seconds that each inference takes on the robot's clock.",
    "max_chunk_age": "In real time, the most seconds from an observation to its chunk. The robot has the same limit.",
}


class PolicyNode(Node):
    """Runs the chunk executor for each goal, under a lease, and publishes each call of the model."""

    def __init__(self) -> None:
        super().__init__("policy")
        profile = parameter(self, "profile", {}, "The policy's profile: a file, or its keys.")
        is_file = isinstance(profile, str)
        self._profile = Profile.read(Path(profile)) if is_file else Profile.parse(profile, "The parameter profile")
        installed = os.environ.get(f"VLA_{self._profile.backend.upper()}_PYTHON", "")
        python = parameter(self, "python", installed, "The interpreter that runs the model.")
        timeout = parameter(self, "timeout", 90.0, "Wall seconds that one inference may take.")
        self._loading = topics.LOADING.publisher(self)
        self._progress = ProgressReporter(self._report_progress)
        self._has_answered = False
        self._model = open_model(
            self._profile,
            python,
            timeout,
            first_timeout=parameter(self, "first_timeout", 0.0, "The same for the first, if that is to be longer."),
            on_progress=self._progress.update,
        )
        out = parameter(self, "out", "", "The run folder, which notes a server's identity.")
        if out and isinstance(self._model, ServedModel):
            self._model = IdentityCheckedModel(self._model, Path(out))
        self._pacing = Pacing(
            **{name: parameter(self, name, getattr(Pacing, name), text) for name, text in PACING_PARAMETERS.items()}
        )
        self._seed = parameter(self, "seed", 0, "The seed of the model's noise.")
        self._chunk_executor: ChunkExecutor | None = None
        # No goal is taken, and so no clock runs, until it is ready.
        if "://" not in self._profile.checkpoint or self._profile.plugin:
            pipeline = Pipeline.load_warm(self._profile, self._model, Cancellation(), self._progress)
            self._chunk_executor = ChunkExecutor(pipeline, self._pacing, self._seed)
        self._leases = LeaseClient(self)
        self._recorded_topics = RecordedTopics(self, topics.POLICY_CALLS)
        self._robot_services = robot_services(self)
        serve_action(self, ExecuteSkill, "execute_skill", lambda goal: in_thread(self, lambda: self._execute(goal)))

    def destroy_node(self) -> None:
        self._model.close()
        super().destroy_node()

    def _report_progress(self, text: str) -> None:
        self.get_logger().info(text)
        self._loading.publish(String(data=text))

    def _executor_for(self, canceled: Cancellation) -> ChunkExecutor:
        """A server may come up later than this node."""
        if self._chunk_executor is None:
            self._chunk_executor = ChunkExecutor(
                Pipeline.load(self._profile, self._model, canceled), self._pacing, self._seed
            )
        return self._chunk_executor

    def _execute(self, goal: ActiveGoal) -> Status:
        if not self._has_answered:
            self._progress.update("Waiting for the model's first answer")
        try:
            return self._run_skill(goal)
        finally:
            self._progress.finish()

    def _run_skill(self, goal: ActiveGoal) -> Status:
        request = goal.request
        self._profile.require_instruction(request.instruction)
        executor = self._executor_for(goal.canceled)

        def record(call: InferenceCall) -> None:
            self._has_answered = True
            self._progress.finish()
            is_first = not publisher.counts
            if not is_first and call.after and call.after.held:
                goal.feedback(ExecuteSkill.Feedback(phase=f"held for {call.after.held} steps, for want of actions"))
            publisher.publish(topics.POLICY_CALLS, _message(executor.pipeline, call, with_images=is_first))

        with (
            self._recorded_topics.publishing() as publisher,
            ThreadPoolExecutor(1) as recording,  # while the model thinks
            self._leases.lease(request.lease_owner, request.timeout, request.stall_timeout) as lease,
        ):
            robot = RosRobotClient(lease, *self._robot_services, goal.canceled)
            executor.run(robot, request.instruction, goal.canceled, lambda call: recording.submit(record, call))
        return Status(message="The policy holds the instruction to be carried out.")


def _message(pipeline: Pipeline, call: InferenceCall, with_images: bool) -> PolicyCall:
    state, images = pipeline.latest(call.inputs)
    return PolicyCall(
        stamp=call.observation.message.header.stamp,
        step=call.observation.step,
        prompt=call.inputs[pipeline.profile.prompt.key],
        state=convert.doubles(state),
        images=[convert.jpeg_message(Header(frame_id=key), pixels) for key, pixels in images.items() if with_images],
        action_size=call.rows.shape[1],
        actions=convert.doubles(call.rows),
        executed=call.replan,
        latency=call.latency,
        seed=call.seed,
        skipped=call.after.skipped if call.after else 0,
        held=call.after.held if call.after else 0,
    )


def main() -> None:
    run_node(PolicyNode)


if __name__ == "__main__":
    main()
