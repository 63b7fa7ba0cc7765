"""The graph of trials: one arm and one verifier, with every policy loaded beside them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from vla_bringup.graphs.hardware import HardwareSubgraph
from vla_bringup.graphs.missions import MISSION_SERVER_NODE
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_bringup.graphs.suite_selection import select_suite
from vla_bringup.options import UnusedOption
from vla_core.graph import NodeSpec, Policy
from vla_core.status import Refused
from vla_eval.trials.blinding import PERSON
from vla_eval.trials.clients import of_policy
from vla_ros.runtime.remapping import with_renamed
from vla_ros.runtime.supervisor import Graph
from vla_runs.manifest import FORMAT_VERSION, Manifest
from vla_runs.run_folder import RunFolder

NO_VERIFIER = "none"
POLICY_ACTIONS = ("execute_skill", "run_mission")
POLICY_SERVICES = ("confirm",)
MISSION_ONLY_OPTIONS = ("skill_timeout", "recovery")  # the shared builder takes them, but starts no mission server


@dataclass(frozen=True)
class TrialGraphBuilder:
    """Each policy has a builder of its own. `shared` builds the arm, perception, the verifier and the recorder."""

    shared: RobotGraphBuilder
    policies: dict[str, RobotGraphBuilder]  # by name

    @classmethod
    def resolve(cls, settings: RobotGraphSettings, names: Sequence[str]) -> "TrialGraphBuilder":
        """An option goes to the parts that it applies to, and is refused if it applies to none."""
        hardware = HardwareSubgraph.resolve(settings)
        assert hardware
        as_missions = bool(settings.planner or select_suite(settings).as_mission)
        names_verifier = settings.verifier or settings.verifier_model or settings.model or settings.config
        has_verifier = settings.verifier != NO_VERIFIER and bool(hardware.has_depth or names_verifier)
        if as_missions and settings.verifier == NO_VERIFIER:
            raise Refused("These tasks run as missions, which need a verifier. Leave --verifier none out.")
        if not has_verifier:
            settings = _without(settings, "verifier")
        resolved = {
            name: _resolve_with_used_options(settings.model_copy(update={"policy": name}), as_missions)
            for name in names
        }
        policies = {name: builder for name, (builder, _) in resolved.items()}
        any_policy = Policy(
            next(iter(policies.values())).policy.node,
            track="state" if any(builder.needs_objects for builder in policies.values()) else "vision",
            author="",
            ends_by_itself=True,
            takes_objects=all(builder.policy.takes_objects for builder in policies.values()),
            learned=False,
        )
        if settings.verifier_model and not (settings.model or as_missions):  # or an idle planner would need objects
            settings = settings.model_copy(update={"model": settings.verifier_model, "verifier_model": ""})
        shared, unused = _resolve_with_used_options(settings, has_verifier, any_policy)
        for option, refusal in next(iter(resolved.values()))[1].items():
            is_unused_by_policies = all(option in others for _, others in resolved.values())
            if is_unused_by_policies and (option in unused or (option in MISSION_ONLY_OPTIONS and not as_missions)):
                raise refusal
        return cls(shared, {name: replace(builder, run=shared.run) for name, builder in policies.items()})

    @property
    def has_verifier(self) -> bool:
        return self.shared.missions is not None

    def folder_of(self, name: str) -> RunFolder:
        """Where a policy keeps its server's identity."""
        run = self.shared.run
        return RunFolder(run.path / "policies" / str(list(self.policies).index(name) + 1)) if self.is_blind else run

    @property
    def is_blind(self) -> bool:
        return len(self.policies) > 1

    def graph(self) -> Graph:
        shared = self.shared
        assert shared.hardware
        base = shared.graph(shared.run, shared.setup)
        nodes = [node for node in base.nodes if not _belongs_to_policy(node, shared)]
        nodes.append(shared.hardware.mover(perceived=bool(shared.perception)))
        environment: dict[str, str] = {}
        for index, (name, builder) in enumerate(self.policies.items()):
            own = builder.graph(self.folder_of(name), builder.setup)
            environment |= own.environment
            nodes += [_numbered(node, index) for node in own.nodes if _belongs_to_policy(node, builder)]
        return replace(base, nodes=tuple(nodes), environment=environment | dict(base.environment))

    def manifest(self, by_policy: dict[str, Manifest]) -> Manifest:
        """From the manifest of each policy's sweep."""
        first = next(iter(by_policy.values()))
        manifest = _side_by_side(by_policy) if self.is_blind else first.model_copy(deep=True)
        shared = self.shared
        manifest.format_version = FORMAT_VERSION  # an earlier release would score these bags without their verdicts
        manifest.published = None
        manifest.settings["judge"] = PERSON
        manifest.contents |= shared.manifest().contents
        if shared.missions:
            manifest.settings |= shared.missions.verifier.manifest_settings("verifier")
            manifest.authors["the verifier's verdicts"] = shared.missions.verifier.author
        manifest.authors["verdicts"] = "a person"
        return manifest


def _resolve_with_used_options(
    settings: RobotGraphSettings, missions: bool, skill: Policy | None = None
) -> tuple[RobotGraphBuilder, dict[str, UnusedOption]]:
    """The builder, and the options that it has no use for."""
    unused: dict[str, UnusedOption] = {}
    while True:
        try:
            return RobotGraphBuilder.resolve(settings, missions, skill), unused
        except UnusedOption as refusal:
            if refusal.option in unused:
                raise
            unused[refusal.option] = refusal
            settings = _without(settings, refusal.option)


def _without(settings: RobotGraphSettings, option: str) -> RobotGraphSettings:
    return settings.model_copy(update={option: RobotGraphSettings.model_fields[option].default})


def _belongs_to_policy(node: NodeSpec, builder: RobotGraphBuilder) -> bool:
    return node.module in (builder.policy.node.module, MISSION_SERVER_NODE.module)


def _numbered(node: NodeSpec, index: int) -> NodeSpec:
    actions = {name: of_policy(name, index) for name in POLICY_ACTIONS}
    services = {name: of_policy(name, index) for name in POLICY_SERVICES}
    return replace(with_renamed(node, actions, services), name=of_policy(node.name, index))


def _side_by_side(by_policy: dict[str, Manifest]) -> Manifest:
    """What the two share stays where it is. The rest of each one's settings goes under `policies`."""
    a, b = by_policy.values()
    common = {key: value for key, value in a.settings.items() if b.settings.get(key) == value}
    own: list[dict[str, Any]] = [
        {key: value for key, value in each.settings.items() if key not in common} for each in (a, b)
    ]
    return Manifest(
        settings=common | {"policy": " against ".join(by_policy), "policies": own},
        contents={f"{name}: {key}": value for name, each in by_policy.items() for key, value in each.contents.items()},
        versions=a.versions | b.versions,
        source=a.source,
        track="vision",
        authors={f"{letter}'s actions": each.authors["actions"] for letter, each in (("A", a), ("B", b))},
        departures=list(dict.fromkeys([*a.departures, *b.departures])),
        planned_episodes=a.expected_episodes + b.expected_episodes,
    )
