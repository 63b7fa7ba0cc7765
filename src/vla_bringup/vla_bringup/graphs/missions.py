"""The mission subgraph: the mission server and the verifier, with their vocabulary, models and time limits."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vla_bringup.config_file import ConfigFile
from vla_bringup.graphs.language_models import prepare_model
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.share import mission_folder
from vla_core import plugins
from vla_core.config.prompts import PROMPT_FILES, read_prompt
from vla_core.config.spelling import MISSPELLING_SIMILARITY, did_you_mean
from vla_core.digests import digest
from vla_core.graph import NodeSpec, Policy
from vla_core.mission import BUILT_IN_AUTHOR, Brief, Planner
from vla_core.models.settings import ModelSettings, model_from_environment
from vla_core.status import Refused
from vla_planner.vocabulary import is_open, read_vocabulary

MISSION_SERVER_NODE = NodeSpec("vla_planner", "mission_server", "vla_planner.node")
VERIFIER_NODE = NodeSpec("vla_verifier", "verifier", "vla_verifier.node")
GOAL_SERVICE = "verify_goal"
BACKEND_VERIFIER = "backend"  # as the verifier's name: the MCP back end verifies its own steps
BUILT_IN_PLANNER = "rules"
BUILT_IN_VERIFIER = "scene"
DEFAULT_SKILL_TIMEOUT_S = 60.0
DEFAULT_BACKEND_SKILL_TIMEOUT_S = 180.0
DEFAULT_VERIFY_INTERVAL_S = 2.0
IGNORED_MISSION_FILES = ("mission.md",)  # VLAPilot's mission folders hold these, and it does not read them either


@dataclass(frozen=True)
class MissionRole:
    """The plug-in that acts as the planner or as the verifier, with its model and prompt if it needs them."""

    plugin: str
    track: str
    model: ModelSettings | None = None
    prompt: str = ""  # empty for the built-in one

    @classmethod
    def planner(cls, settings: RobotGraphSettings, config_file: ConfigFile, folder: Path) -> "MissionRole":
        model = model_from_environment(settings.model) if settings.model else config_file.planner_model()
        plugin = settings.planner or ("vlm" if model else BUILT_IN_PLANNER)
        return cls._resolve("planner", plugin, model, folder, settings)

    @classmethod
    def verifier(cls, settings: RobotGraphSettings, config_file: ConfigFile, folder: Path) -> "MissionRole":
        model: ModelSettings | None
        if model_name := settings.verifier_model or settings.model:
            model = model_from_environment(model_name)
        else:
            model = config_file.verifier_model() or config_file.planner_model()
        plugin = settings.verifier or ("vlm" if model else BUILT_IN_VERIFIER)
        return cls._resolve("verifier", plugin, model, folder, settings)

    @classmethod
    def _resolve(
        cls, role: str, plugin: str, model: ModelSettings | None, folder: Path, settings: RobotGraphSettings
    ) -> "MissionRole":
        plugin_class = plugins.load(role, plugin)
        if not plugin_class.needs_model:
            return cls(plugin, plugin_class.track)
        if model is None:
            raise Refused(f"The {role} '{plugin}' needs a model. Name one with --model, or in a config file.")
        return cls(plugin, plugin_class.track, prepare_model(model, settings), read_prompt(folder, role))

    @property
    def author(self) -> str:
        if self.model:
            return self.model.author
        return "the MCP back end" if self.plugin == BACKEND_VERIFIER else BUILT_IN_AUTHOR

    def manifest_settings(self, role: str) -> dict[str, str]:
        if not self.model:
            return {role: self.plugin}
        prompt = digest(self.prompt.encode()) if self.prompt else "built-in"
        return {role: self.plugin, f"{role}_model": self.author, f"{role}_prompt": prompt}


@dataclass(frozen=True)
class MissionSubgraph:
    """The checked settings of the mission server and the verifier."""

    folder: Path
    vocabulary: tuple[str, ...]  # the instructions that a plan may use; empty if it may use any
    unserved: tuple[str, ...]  # the mission's instructions that the robot cannot carry out
    planner: MissionRole
    verifier: MissionRole
    limits: dict[str, Any]  # parameters of the mission server
    unloads: bool  # the skill can put down whatever the gripper holds
    goal_verifier: MissionRole | None  # checks the user's goal, when an MCP back end verifies only its own steps
    takes_objects: bool  # the skill takes a step's grounded form
    is_open: bool  # a plan may also have steps that are not in the vocabulary
    has_scene: bool  # the robot, or perception, gives objects to read a goal against

    @classmethod
    def resolve(
        cls,
        settings: RobotGraphSettings,
        config_file: ConfigFile,
        default_mission: str,
        policy: Policy,
        has_backend: bool,
    ) -> "MissionSubgraph":
        folder = select_mission_folder(settings, config_file, default_mission)
        vocabulary, unserved = _split_vocabulary(folder, config_file, policy)
        planner = MissionRole.planner(settings, config_file, folder)
        if has_backend and _backend_verifies(settings):
            verifier = MissionRole(BACKEND_VERIFIER, "vision")
        else:
            verifier = MissionRole.verifier(settings, config_file, folder)
        goal_verifier = None
        if verifier.plugin == BACKEND_VERIFIER and planner.model:
            goal_verifier = MissionRole.verifier(settings.model_copy(update={"verifier": "vlm"}), config_file, folder)
        limits = _limits(settings, config_file, policy, has_backend)
        return cls(
            folder,
            vocabulary,
            unserved,
            planner,
            verifier,
            limits,
            policy.unloads,
            goal_verifier,
            policy.takes_objects,
            is_open=policy.takes_objects and _allows_any_step(folder, config_file),
            has_scene=not has_backend,
        )

    @property
    def track(self) -> str:
        return "state" if "state" in (self.planner.track, self.verifier.track) else "vision"

    @property
    def planner_takes_commands(self) -> bool:
        """The built-in ones read plain commands. Any other gets the user's words as they are."""
        return self.has_scene and self.planner.plugin == BUILT_IN_PLANNER

    @property
    def verifier_takes_commands(self) -> bool:
        return self.has_scene and self.verifier.plugin == BUILT_IN_VERIFIER

    @property
    def takes_commands(self) -> bool:
        return self.planner_takes_commands or self.verifier_takes_commands

    @property
    def models(self) -> dict[str, ModelSettings | None]:
        """By role."""
        return {"planner": self.planner.model, "verifier": (self.goal_verifier or self.verifier).model}

    def notes(self) -> Iterator[str]:
        """Warnings about entries and files in the mission folder that have no effect."""
        if self.unserved:
            entries = "".join(f"\n  {entry}" for entry in self.unserved)
            yield f"No skill serves these entries of the vocabulary, so no plan will use them:{entries}"
        roles = {"planner": self.planner, "verifier": self.verifier}
        missing_prompts = [PROMPT_FILES[name] for name, role in roles.items() if role.model and not role.prompt]
        for file in sorted(self.folder.iterdir()):
            hint = did_you_mean(file.name, missing_prompts, MISSPELLING_SIMILARITY)
            if hint and file.name.casefold() not in IGNORED_MISSION_FILES:
                yield f"{file} is not read.{hint}"

    def planner_check(self, goal: str) -> None:
        brief = Brief(self.vocabulary, takes_objects=self.takes_objects, is_open=self.is_open)
        planner: Planner = plugins.load("planner", self.planner.plugin)(brief)
        planner.check(goal)

    def manifest_settings(self) -> dict[str, Any]:
        roles = self.planner.manifest_settings("planner") | self.verifier.manifest_settings("verifier")
        if self.goal_verifier:
            roles |= self.goal_verifier.manifest_settings("goal_verifier")
        return {**roles, "vocabulary": list(self.vocabulary), **self.limits}

    def nodes(self, perceived: bool, **server_parameters: Any) -> list[NodeSpec]:
        shared: dict[str, Any] = {
            "mission": str(self.folder),
            "vocabulary": self.vocabulary,
            "open": self.is_open,
            "takes_objects": self.takes_objects,
            "perceived": perceived,
        }
        mission_server = MISSION_SERVER_NODE.configured(
            planner=self.planner.plugin,
            planner_takes_commands=self.planner_takes_commands,
            verifier_takes_commands=self.verifier_takes_commands,
            unloads=self.unloads,
            **shared,
            **self.limits,
            **server_parameters,
        )
        verifier = VERIFIER_NODE.configured(**shared)
        if self.goal_verifier:
            return [
                mission_server.configured(goal_service=GOAL_SERVICE),
                verifier.configured(verifier=self.goal_verifier.plugin, service=GOAL_SERVICE),
            ]
        if self.verifier.plugin == BACKEND_VERIFIER:
            return [mission_server]
        return [mission_server, verifier.configured(verifier=self.verifier.plugin)]


def select_mission_folder(settings: RobotGraphSettings, config_file: ConfigFile, default_mission: str) -> Path:
    name = settings.mission or config_file.resolve_path(config_file.agent.mission_dir) or default_mission
    if not name:
        raise Refused("Name a mission folder, with --mission or as agent.mission_dir in the config file.")
    return mission_folder(name)


def _split_vocabulary(folder: Path, config_file: ConfigFile, policy: Policy) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The instructions that the mission, the robot's capabilities and the policy all allow, and the mission's rest."""
    mission_entries = read_vocabulary(folder / "tasks.yaml")
    capabilities_file = config_file.resolve_path(config_file.arm.capability_tasks_file)
    capabilities = read_vocabulary(Path(capabilities_file)) if capabilities_file else []
    # An empty list allows any instruction.
    if mission_entries and capabilities:
        allowed = [entry for entry in mission_entries if entry in capabilities]
    else:
        allowed = mission_entries or capabilities
    served = tuple(entry for entry in allowed if policy.serves(entry))
    if (mission_entries or capabilities) and not served:
        raise Refused(f"No skill of this robot serves any entry of {folder / 'tasks.yaml'}.")
    return served, tuple(entry for entry in mission_entries if entry not in served)


def _allows_any_step(folder: Path, config_file: ConfigFile) -> bool:
    """Both the mission and the robot's list of capabilities, if it has one, must allow that."""
    capabilities_file = config_file.resolve_path(config_file.arm.capability_tasks_file)
    return is_open(folder / "tasks.yaml") and (not capabilities_file or is_open(Path(capabilities_file)))


def _backend_verifies(settings: RobotGraphSettings) -> bool:
    if settings.verifier:
        return settings.verifier == BACKEND_VERIFIER
    return not settings.verifier_model


def _limits(settings: RobotGraphSettings, config_file: ConfigFile, policy: Policy, has_backend: bool) -> dict[str, Any]:
    verify = config_file.arm.verify
    default_timeout_s = DEFAULT_BACKEND_SKILL_TIMEOUT_S if has_backend else DEFAULT_SKILL_TIMEOUT_S
    interval_s = settings.verify_interval or verify.interval_s or DEFAULT_VERIFY_INTERVAL_S
    return {
        "skill_timeout": settings.skill_timeout or verify.timeout_s or default_timeout_s,
        "stall_timeout": settings.stall_timeout,
        "verify_interval": 0.0 if policy.ends_by_itself else interval_s,
        "recovery": settings.recovery,
    }
