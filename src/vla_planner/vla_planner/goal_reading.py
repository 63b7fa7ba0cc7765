"""Goal reading for a mission: the user's words become a plain command, with the user's consent if that is in doubt."""

from dataclasses import dataclass, replace
from functools import partial

from vla_core.cancellation import Cancellation
from vla_core.language.grounding import ground_goal
from vla_core.language.reading.reading import Reading
from vla_core.language.subgoals import GroundedGoal, moved_objects
from vla_core.mission import BUILT_IN_AUTHOR, Plan
from vla_core.scene import Scene
from vla_core.status import Failed, Refused
from vla_interfaces.msg import MissionEvent
from vla_planner.event_reporter import EventReporter
from vla_ros.goal_reader import GoalReader, doubt_of, require_command
from vla_ros.operator_prompts import OperatorPrompts
from vla_ros.remote_robot import ObservationClient


@dataclass(frozen=True)
class MissionGoal:
    """A mission's goal, in the form that each part takes: a plain command for the built-in ones."""

    words: str  # the user's own, or the meaning that they confirmed
    for_planner: str
    for_verifier: str
    protected: tuple[str, ...] = ()  # the names of the objects that the words say to leave alone

    def check(self, plan: Plan) -> None:
        """Raises `Failed` for a plan that would move what is to be left alone."""
        moved = {name for step in plan.steps if step.grounded for name in moved_objects(step.grounded.subgoal)}
        if forbidden := moved.intersection(self.protected):
            raise Failed(f"The plan would move {', '.join(sorted(forbidden))}, which the goal says to leave alone.")


@dataclass(frozen=True)
class GoalReading:
    """Reads one goal of the mission server. A model, or a user's own plug-in, gets the words as they are."""

    reader: GoalReader
    observer: ObservationClient
    prompts: OperatorPrompts | None  # None if nobody would answer
    vocabulary: tuple[str, ...]
    planner_takes_commands: bool
    verifier_takes_commands: bool

    def read(self, words: str, reporter: EventReporter, canceled: Cancellation) -> MissionGoal:
        """Raises `Ended` unless there is a command to carry out."""
        if not (self.planner_takes_commands or self.verifier_takes_commands):
            return MissionGoal(words, words, words)
        _, scene = self.observer.look()
        tell = partial(reporter.report, MissionEvent.LOADING_MODEL)
        perceived = self.observer.perceive is not None
        try:
            reading = self.reader.read(words, scene, canceled, tell, self.vocabulary, perceived)
        finally:
            reporter.report_calls(self.reader.take_calls())
        meaning = reading.meaning or reading.command
        if reading.reader != BUILT_IN_AUTHOR:
            reporter.report(MissionEvent.GOAL_READ, meaning, author=reading.reader)
        if reading.command and not reading.sure and self.prompts:
            _clarify(reading, self.prompts, reporter, canceled)
            reading = replace(reading, sure=True)
            words = meaning
        command = require_command(reading)
        return MissionGoal(
            words,
            for_planner=command if self.planner_takes_commands else words,
            for_verifier=command if self.verifier_takes_commands else words,
            protected=reading.protected,
        )

    def grounded(self, goal: MissionGoal, scene: Scene | None) -> tuple[GroundedGoal, ...] | None:
        """In the planner's first scene, with what the cameras have found since. None leaves it to the verifier."""
        if scene is None or not self.verifier_takes_commands:
            return None
        if self.observer.perceive:
            scene = scene.with_discoveries(self.observer.look()[1])
        try:
            parts = ground_goal(goal.for_verifier, scene, self.vocabulary)
        except Refused:  # the verifier says what is missing
            return None
        return tuple(replace(part, left_alone=(*part.left_alone, *goal.protected)) for part in parts)


def _clarify(reading: Reading, prompts: OperatorPrompts, reporter: EventReporter, canceled: Cancellation) -> None:
    ask = partial(reporter.report, MissionEvent.AWAITING_CLARIFICATION, doubt_of(reading))
    if not prompts.wait(reporter.new_plan_id(), ask, canceled):
        raise Refused("Nothing was done, because that reading was not confirmed. Say it in other words.")
