"""The components of a robot's graph, as data. `sim.py` chooses them, and `provenance.py` describes them for a run."""

from dataclasses import dataclass
from typing import Any

from vla_bringup.graphs.goal_reader import ReaderChoice
from vla_bringup.graphs.hardware import HardwareSubgraph
from vla_bringup.graphs.missions import MissionSubgraph
from vla_bringup.graphs.perception import PerceptionSubgraph
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.graphs.suite_selection import simulator_options
from vla_core.graph import Policy
from vla_core.models.settings import ModelSettings
from vla_core.suite import EpisodeSetup, Suite
from vla_planner.goal_check import check_goal
from vla_ros.goal_reader import READER_ROLE
from vla_runs.run_folder import RunFolder


@dataclass(frozen=True)
class GraphComponents:
    """Checked settings with their defaults filled in, and the components that they select. Nothing has been started."""

    settings: RobotGraphSettings
    suite: Suite
    setup: EpisodeSetup
    policy: Policy
    run: RunFolder
    missions: MissionSubgraph | None
    backend_command: list[str]  # of an MCP back end that takes the simulator's place; empty for none
    program_model: ModelSettings | None  # writes the skill's programs
    reader: ReaderChoice | None  # of words that the parser cannot read
    perception: PerceptionSubgraph | None
    hardware: HardwareSubgraph | None
    notes: list[str]  # warnings for the user about input that has no effect

    @property
    def robot_name(self) -> str:
        return self.settings.robot or self.suite.robot

    @property
    def may_move_real_arm(self) -> bool:
        """An MCP back end counts as real, since what it drives is unknown."""
        return bool(self.backend_command or (self.hardware and self.hardware.is_real))

    @property
    def asks_approval(self) -> bool:
        """Whether plans wait for a person, unless their goal says otherwise."""
        return self.settings.approval == "ask" if self.settings.approval else self.may_move_real_arm

    @property
    def needs_objects(self) -> bool:
        return needs_objects(self.policy, self.missions, has_backend=bool(self.backend_command))

    @property
    def robot_options(self) -> dict[str, Any]:
        """The robot's keyword arguments, as a run's manifest stores them."""
        options = simulator_options(self.settings) | dict(self.policy.robot_options)
        if self.needs_objects:
            options.update(self.suite.state_options)
        return options

    @property
    def models(self) -> dict[str, ModelSettings]:
        """The language models in use, by role."""
        models = {"writer": self.program_model, READER_ROLE: self.reader.configured if self.reader else None}
        if self.missions:
            models |= self.missions.models
        return {role: model for role, model in models.items() if model}

    def check_goal(self, goal: str) -> None:
        """Raises `Refused` for a goal that no scene and no reading could make acceptable."""
        if not self.missions:
            self.policy.require(goal)
            return
        may_be_reworded = bool(self.missions.planner_takes_commands and self.reader and self.reader.has_model)
        check_goal(self.missions.planner_check, goal, may_be_reworded)


def needs_objects(policy: Policy, missions: MissionSubgraph | None, has_backend: bool) -> bool:
    """Whether the policy, the planner or the verifier reads the scene's objects, and not only camera images."""
    missions_need_objects = missions is not None and missions.track == "state" and not has_backend
    return policy.track == "state" or missions_need_objects
