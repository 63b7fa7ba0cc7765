"""The part of a graph that plans and verifies: its vocabulary, models and nodes."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from vla_bringup import workspace
from vla_bringup.config_file import Config, from_environment
from vla_bringup.graphs.settings import SimSettings
from vla_bringup.share import mission_folder
from vla_core import plugins
from vla_core.config.prompts import FILES, read_prompt
from vla_core.config.spelling import CLOSE, did_you_mean
from vla_core.digests import path_digest
from vla_core.graph import NodeSpec, Policy
from vla_core.mission import RULES, Brief, Planner
from vla_core.models.settings import LOCAL, ModelSettings
from vla_core.status import Refused
from vla_planner.vocabulary import read_vocabulary

MISSION_SERVER = NodeSpec("vla_planner", "mission_server", "vla_planner.node")
VERIFIER = NodeSpec("vla_verifier", "verifier", "vla_verifier.node")
GOAL_SERVICE = "verify_goal"
BACKEND = "backend"  # as the verifier: the MCP back end's own
SKILL_TIMEOUT, BACKEND_TIMEOUT, VERIFY_INTERVAL = 60.0, 180.0, 2.0  # s
NO_PROMPTS = ("mission.md",)  # in VLAPilot's folders, and unused there too


@dataclass(frozen=True)
class Role:
    """The planner or the verifier."""

    plugin: str
    track: str
    model: ModelSettings | None = None
    prompt: str = ""

    @classmethod
    def resolve(
        cls, role: str, plugin: str, model: ModelSettings | None, folder: Path, timeout: float | None
    ) -> "Role":
        kind = plugins.load(role, plugin)
        if not kind.needs_model:
            return cls(plugin, kind.track)
        if model is None:
            raise Refused(f"The {role} '{plugin}' needs a model. Name one with --model, or in a config file.")
        return cls(plugin, kind.track, ready(model, timeout), read_prompt(folder, role))

    @classmethod
    def verifier(cls, settings: SimSettings, config: Config, folder: Path) -> "Role":
        named = settings.verifier_model or settings.model
        model = from_environment(named) if named else config.verifier_model() or config.planner_model()
        plugin = settings.verifier or ("vlm" if model else "scene")
        return cls.resolve("verifier", plugin, model, folder, settings.model_timeout)

    @property
    def author(self) -> str:
        return self.model.author if self.model else "the MCP back end" if self.plugin == BACKEND else RULES

    def facts(self, role: str) -> dict[str, str]:
        """All that results depend on."""
        prompt = sha256(self.prompt.encode()).hexdigest()[:16] if self.prompt else "built-in"
        return {role: self.plugin} | ({f"{role}_model": self.author, f"{role}_prompt": prompt} if self.model else {})


@dataclass(frozen=True)
class Missions:
    folder: Path
    vocabulary: tuple[str, ...]  # in both the mission's and the robot's; empty if any instruction will do
    unserved: tuple[str, ...]  # in the mission's only
    planner: Role
    verifier: Role
    limits: dict[str, Any]
    unloads: bool  # the skill can put down whatever the hand holds
    goal_verifier: Role | None  # of the user's goal, where an MCP back end verifies only its own steps

    @classmethod
    def resolve(cls, settings: SimSettings, config: Config, usual: str, policy: Policy, backend: bool) -> "Missions":
        folder = folder_of(settings, config, usual)
        listed, capabilities = read_vocabulary(folder / "tasks.yaml"), config.path(config.arm.capability_tasks_file)
        capable = read_vocabulary(Path(capabilities)) if capabilities else []
        shared = [entry for entry in listed or capable if entry in (capable or listed)]
        vocabulary = tuple(entry for entry in shared if policy.serves(entry))
        if (listed or capable) and not vocabulary:
            raise Refused(f"No skill of this robot serves any entry of {folder / 'tasks.yaml'}.")
        model = from_environment(settings.model) if settings.model else config.planner_model()
        plugin = settings.planner or ("vlm" if model else "rules")
        planner = Role.resolve("planner", plugin, model, folder, settings.model_timeout)
        if backend and (settings.verifier or ("vlm" if settings.verifier_model else BACKEND)) == BACKEND:
            verifier = Role(BACKEND, "vision")
        else:
            verifier = Role.verifier(settings, config, folder)
        goal_verifier = None
        if verifier.plugin == BACKEND and planner.model:
            goal_verifier = Role.verifier(settings.model_copy(update={"verifier": "vlm"}), config, folder)
        verify = config.arm.verify
        interval = settings.verify_interval or verify.interval_s or VERIFY_INTERVAL
        limits = {
            "skill_timeout": settings.skill_timeout
            or verify.timeout_s
            or (BACKEND_TIMEOUT if backend else SKILL_TIMEOUT),
            "stall_timeout": settings.stall_timeout,
            "verify_interval": 0.0 if policy.ends_by_itself else interval,
            "recovery": settings.recovery,
        }
        unserved = tuple(entry for entry in listed if entry not in vocabulary)
        return cls(folder, vocabulary, unserved, planner, verifier, limits, policy.unloads, goal_verifier)

    @property
    def track(self) -> str:
        return "state" if "state" in (self.planner.track, self.verifier.track) else "vision"

    def notes(self) -> Iterator[str]:
        """About what is in the folder and has no effect."""
        if self.unserved:
            entries = "".join(f"\n  {entry}" for entry in self.unserved)
            yield f"No skill serves these entries of the vocabulary, so no plan will use them:{entries}"
        roles = {"planner": self.planner, "verifier": self.verifier}
        absent = [FILES[name] for name, role in roles.items() if role.model and not role.prompt]
        for file in sorted(self.folder.iterdir()):
            if file.name.casefold() not in NO_PROMPTS and (hint := did_you_mean(file.name, absent, CLOSE)):
                yield f"{file} is not read.{hint}"

    def check(self, goal: str) -> None:
        planner: Planner = plugins.load("planner", self.planner.plugin)(Brief(self.vocabulary))
        planner.check(goal)

    def facts(self) -> dict[str, Any]:
        roles = self.planner.facts("planner") | self.verifier.facts("verifier")
        if self.goal_verifier:
            roles |= self.goal_verifier.facts("goal_verifier")
        return {**roles, "vocabulary": list(self.vocabulary), **self.limits}

    def nodes(self, perceived: bool, **server: Any) -> list[NodeSpec]:
        folder, vocabulary = str(self.folder), json.dumps(self.vocabulary, ensure_ascii=False)
        planning = {"mission": folder, "planner": self.planner.plugin, "vocabulary": vocabulary}
        mission_server = MISSION_SERVER.configured(
            **planning, **self.limits, **server, perceived=perceived, unloads=self.unloads
        )
        verifier = VERIFIER.configured(mission=folder, vocabulary=vocabulary, perceived=perceived)
        if self.goal_verifier:
            return [
                mission_server.configured(goal_service=GOAL_SERVICE),
                verifier.configured(verifier=self.goal_verifier.plugin, service=GOAL_SERVICE),
            ]
        if self.verifier.plugin == BACKEND:
            return [mission_server]
        return [mission_server, verifier.configured(verifier=self.verifier.plugin)]

    @property
    def models(self) -> dict[str, ModelSettings | None]:
        return {"planner": self.planner.model, "verifier": (self.goal_verifier or self.verifier).model}


def ready(model: ModelSettings, timeout: float | None) -> ModelSettings:
    """Checked, and for a local model with its environment set up."""
    model.check()
    changes: dict[str, Any] = {"timeout": timeout or model.timeout}
    if model.local:
        name = model.name.removeprefix(LOCAL)
        folder = Path(name).expanduser()
        if folder.is_dir():
            name = str(folder.resolve())
            changes["digest"] = path_digest(folder)
        changes |= {"name": LOCAL + name, "python": workspace.python_of("models"), "api_key": ""}
    return model.model_copy(update=changes)


def folder_of(settings: SimSettings, config: Config, usual: str) -> Path:
    if not (name := settings.mission or config.path(config.agent.mission_dir) or usual):
        raise Refused("Name a mission folder, with --mission or as agent.mission_dir in the config file.")
    return mission_folder(name)
