"""Episodes: laying a scene out, and ending an episode by its benchmark's protocol."""

from vla_core.control.controller import Controller
from vla_core.ground_truth import ObjectSamples
from vla_core.status import Code, Status
from vla_core.suite import EpisodeSetup, Suite


class EpisodeTracker:
    """Watches a controller's steps from outside the safety path, and locks the robot out once the episode is over."""

    def __init__(self, controller: Controller) -> None:
        self.layouts = 1  # times that a scene was laid out; the controller has made the first
        self.first_instruction = controller.robot.instruction()
        self.first_success = 0  # the step, where the suite notes it
        self.object_samples: list[ObjectSamples] = []  # of a scored episode: at its start, and after each step
        self._controller = controller
        self._robot = controller.robot
        self._protocol: Suite | None = None
        controller.on_step = self._after_step

    @property
    def new_instruction(self) -> str:
        """Empty until the benchmark changes it."""
        instruction = self._robot.instruction()
        return "" if instruction == self.first_instruction else instruction

    def lay_out(self, setup: EpisodeSetup) -> None:
        self._controller.reset(setup)
        self.layouts += 1
        self.first_instruction = self._robot.instruction()

    def join_world(self) -> None:
        """For a world that runs by itself, such as a live match."""
        if self._robot.begin():
            self._controller.start_from_rest()

    def begin(self, protocol: Suite | None) -> None:
        """With a suite, its step budget and its rule for success end the episode."""
        self._controller.clock.next_episode()
        self._controller.arbiter.lockout = None
        self._protocol = protocol
        self.first_success = 0
        self.object_samples = []
        self._sample_objects()

    def end(self) -> None:
        self._controller.arbiter.revoke(Status(Code.CANCELED, "The episode was closed."))
        self._controller.arbiter.lockout = None
        self._protocol = None

    def _after_step(self) -> None:
        protocol = self._protocol
        arbiter = self._controller.arbiter
        self._sample_objects()
        if protocol and protocol.notes_first_success and not self.first_success and self._robot.succeeded():
            self.first_success = self._controller.clock.step
        ending = self._robot.ending() or self._ending_by_protocol()
        if ending is None:
            return
        if ending.code is Code.RESTARTED:
            arbiter.revoke(ending)
            self._controller.start_from_rest()
        else:
            arbiter.lockout = ending
            arbiter.revoke(ending)

    def _sample_objects(self) -> None:
        if self._protocol and (samples := self._robot.object_samples()):
            self.object_samples.append(samples)

    def _ending_by_protocol(self) -> Status | None:
        protocol = self._protocol
        step = self._controller.clock.step
        if protocol and (step >= protocol.max_steps or (protocol.ends_on_success and self._robot.succeeded())):
            return Status(Code.EPISODE_OVER, f"The benchmark ended the episode after {step} steps.")
        return None
