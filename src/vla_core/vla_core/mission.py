"""The contracts of planners and verifiers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from vla_core.cancellation import Cancellation
from vla_core.images import CameraPicture
from vla_core.language.subgoals import GroundedGoal
from vla_core.models.client import ModelClient
from vla_core.robot import RobotState
from vla_core.scene import Scene

Mode = Literal["single", "until_clear"]  # one matching object, or all of them
Moment = Literal["baseline", "running", "ended", "confirming", "goal"]
Track = Literal["vision", "state"]
MAX_PLAN_STEPS = 50  # in one plan
BUILT_IN_AUTHOR = "built-in rules"  # the author of what no model wrote
CALLER_AUTHOR = "the caller"  # of steps and programs that came with a goal


@dataclass(frozen=True, eq=False)
class View:
    """One observation. A planner or verifier on the `vision` track gets frames, and one on `state` the scene.

    One that needs a model gets both, where the skill takes objects.
    """

    frames: Mapping[str, np.ndarray] = field(default_factory=dict)  # RGB by camera, the main one first
    state: RobotState | None = None  # None behind an MCP back end, as is the scene
    scene: Scene | None = None
    picture: CameraPicture | None = None  # from a camera whose pose is known, to draw the scene's objects on
    perceived: bool = False  # the scene comes from the cameras, so its labels are guesses


@dataclass(frozen=True)
class Brief:
    """The configuration that a planner or verifier is built from."""

    vocabulary: tuple[str, ...] = ()  # in both the mission's and the robot's
    prompt: str = ""  # the mission's own, if it has one
    model: ModelClient | None = None
    takes_objects: bool = False  # the skill takes a step's `grounded`; a learned policy takes only the sentence
    is_open: bool = False  # any object may go to any place, and the vocabulary only says where things belong


@dataclass(frozen=True)
class PlanStep:
    """One instruction for the skill: a sentence and, if it has been grounded, the same thing as data."""

    instruction: str  # if the vocabulary is closed, one of its entries
    completion_mode: Mode
    rationale: str = field(default="", compare=False)
    grounded: GroundedGoal | None = None  # without it, the skill and the verifier read the sentence
    program: str = ""  # the source of a program that VoxPoser runs, in place of one that it would write


def goal_of(steps: Sequence[PlanStep]) -> str:
    """The goal of a plan that was given without one."""
    return " ".join(step.instruction for step in steps)


@dataclass(frozen=True)
class Plan:
    """The steps still to do. With none, the goal is met, or impossible if anything is unmet."""

    steps: tuple[PlanStep, ...] = ()
    unmet: tuple[str, ...] = ()  # a sentence for each part of the goal that cannot be done
    remark: str = ""  # what a report of success must add, such as objects that could not be named and were left
    labels: tuple[tuple[str, str], ...] = ()  # an object's name and its label, for those that only the planner knew


@dataclass(frozen=True, eq=False)
class History:
    """What has happened in a mission so far."""

    first: View
    done: tuple[PlanStep, ...] = ()
    failed: tuple[PlanStep, ...] = ()
    problem: str = ""  # why the last plan did not reach the goal
    goal_verified: bool = False  # the last check has just passed


@dataclass(frozen=True)
class Verdict:
    """A verifier's answer."""

    verdict: Literal["completed", "continue", "failed"]  # `continue`: not yet; `failed`: something has gone wrong
    reason: str
    final: bool = False  # with `failed`: no further motion can mend it, so the mission ends


@dataclass(frozen=True, eq=False)
class VerificationQuery:
    """What a verifier is asked to judge."""

    moment: Moment
    step: PlanStep  # at the moment `goal`, its instruction is the goal
    before: View  # when the step, or for `goal` the mission, began
    now: View
    done: tuple[PlanStep, ...] = ()  # the steps that were verified so far
    goal: str = ""  # the mission's, in the user's words
    grounded_goal: tuple[GroundedGoal, ...] | None = None  # at the moment `goal`, if it could be grounded
    skill_report: str = ""  # what the skill said of its latest run. It is a claim, not evidence
    handovers_confirmed: int = 0  # by a person, who took the object: in this step, or for `goal` in the mission
    previous: tuple[View, Verdict] | None = None  # the last look at this step, if the skill has reported nothing since


@dataclass(frozen=True, eq=False)
class LabelledCase:
    """A step whose true outcome is known, for grading a verifier."""

    kind: str
    step: PlanStep
    done: bool
    before: View
    now: View
    later: View  # after the pause that comes before a confirmation


class Planner(Protocol):
    """Turns a goal into steps. It registers under `vla.planners`."""

    track: Track
    needs_model: bool

    def __init__(self, brief: Brief) -> None: ...

    def check(self, goal: str) -> None:
        """Raise `Refused` for a goal that no scene could make acceptable. It may be called with no model."""

    def plan(self, goal: str, view: View, history: History, canceled: Cancellation) -> Plan:
        """What is still to do. It is asked again after a failure, and at the end."""


class Verifier(Protocol):
    """Judges steps and goals, and keeps nothing between queries. It registers under `vla.verifiers`.

    One that cannot judge every goal has a method `check(goal)` too, which raises `Refused` before anything moves.
    """

    track: Track
    needs_model: bool

    def __init__(self, brief: Brief) -> None: ...

    def judge(self, question: VerificationQuery, canceled: Cancellation) -> Verdict:
        """At `baseline`, `completed` means that there is nothing to do. Raises `Fault` if it cannot judge."""
