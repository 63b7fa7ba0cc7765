"""A person's part of a demonstration: driving the robot through the guard, or leading it with a linked leader arm."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from vla_core.cancellation import Cancellation
from vla_core.control.chunk_splicing import ChunkTiming
from vla_core.control.guard import MAX_CHUNK_AGE_S
from vla_core.geometry import Array
from vla_core.status import Fault, Refused
from vla_policy_node.executor import RobotClient, RobotObservation
from vla_policy_node.teleop.controller import TeleopController
from vla_policy_node.teleop.device import TeleopDevice
from vla_policy_node.teleop.keyboard import Keyboard

NO_CHUNK = ChunkTiming(reply_after=1)  # with no actions: the robot checks the lease, and replies at once
LEASE_POLL_S = 0.05


@dataclass
class Demonstration:
    """Runs for the length of one lease, and has the robot record `cameras` after every few steps, at `fps`."""

    robot: RobotClient
    keyboard: Keyboard
    fps: int
    cameras: Sequence[str]
    canceled: Cancellation

    def __post_init__(self) -> None:
        space = self.robot.spec.action_space
        steps_per_frame, remainder = divmod(round(space.rate_hz), self.fps)
        if remainder:
            raise Refused(f"--fps must divide the robot's {space.rate_hz:g} steps a second.")
        # A data set of deltas needs every step.
        self._steps_per_frame = steps_per_frame if space.mode == "joint_position" else 1

    def begin(self, prompt: str) -> None:
        self.robot.observe([camera.name for camera in self.robot.spec.cameras])  # the first frames take longest
        self.keyboard.prompt(prompt)

    def drive(self, held: Array, device: TeleopDevice | None, until: Callable[[], bool] = lambda: False) -> None:
        """Until Enter, or `until`. `held` is the action that the robot holds."""
        keyboard = self.keyboard
        frame_period_s = self._steps_per_frame * self.robot.spec.action_space.period
        observation = self.robot.observe(())
        controller = TeleopController(self.robot.spec, observation.state, held)
        while not keyboard.has_ended or (controller.is_finishing_a_key and not device):
            command = keyboard.read_command()
            if until():
                return
            if device:
                command = device.read_command(frame_period_s, self.canceled)
            was_following = controller.following
            steps = self._steps_per_frame - observation.step % self._steps_per_frame
            actions = controller.actions(command, observation.state, steps)
            if controller.following != was_following:
                keyboard.say("The robot follows the leader arm.")
            observation = self._execute(observation, actions)

    def listen(self) -> None:
        """Until Enter. It sends no action: the robot records those of the leader arm."""
        observation = self.robot.observe(())
        while not self.keyboard.has_ended:
            observation = self.robot.execute(observation, None, NO_CHUNK, ())
            self.keyboard.read_command()
            self.canceled.wait(LEASE_POLL_S)

    def _execute(self, observation: RobotObservation, actions: Array) -> RobotObservation:
        """A pause of the machine makes the observation stale. The robot has held since, so the actions still fit."""
        max_age_steps = MAX_CHUNK_AGE_S * self.robot.spec.action_space.rate_hz
        while True:
            try:
                return self.robot.execute(observation, actions, ChunkTiming(), self.cameras)
            except Fault:
                refused_step = observation.step
                observation = self.robot.observe(())
                if observation.step - refused_step <= max_age_steps:
                    raise
