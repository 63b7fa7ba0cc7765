"""Provenance: the manifest of a robot's run, with all that its results depend on and who produced each of them."""

from importlib.metadata import distributions
from pathlib import Path
from platform import python_version_tuple
from typing import Any

from sim_bridges.simulators import SIMULATOR_OPTIONS, simulator_of_robot
from vla_bringup.graphs import arena
from vla_bringup.graphs.components import GraphComponents
from vla_bringup.graphs.language_models import model_contents
from vla_bringup.graphs.suite_selection import simulator_options
from vla_core import plugins
from vla_core.plugin_digests import OWN_PACKAGES, own_source_digest, plugin_digests
from vla_core.suite import suite_plugin
from vla_runs.run_folder import Manifest


def build_manifest(components: GraphComponents, command_settings: dict[str, Any]) -> Manifest:
    return Manifest(
        settings=_settings(components, command_settings),
        contents=_contents(components),
        versions=_versions(components),
        source=own_source_digest(),
        track=components.settings.track if components.needs_objects else "vision",
        authors=_authors(components),
        departures=_departures(components),
        notes=list(components.suite.notes),
        profile=dict(components.policy.profile),
        published=components.policy.published.get(components.suite.name),
    )


def _settings(components: GraphComponents, command_settings: dict[str, Any]) -> dict[str, Any]:
    settings = {
        "suite": components.suite.name,
        "seed": components.setup.seed,
        "policy": components.settings.policy,
        **command_settings,
        "clock": components.settings.clock,
        "robot_options": components.robot_options,
        **components.policy.settings,
        **arena.manifest_settings(components.settings),
    }
    if components.reader:
        settings["reader"] = components.reader.author
    if components.suite.content:
        settings["suite_content"] = components.suite.content
    for subgraph in (components.missions, components.hardware, components.perception):
        if subgraph:
            settings |= subgraph.manifest_settings()
    if components.backend_command:
        settings |= {"policy": Path(components.backend_command[0]).name, "clock": "realtime"}
    return settings


def _departures(components: GraphComponents) -> list[str]:
    """From the benchmark's standard protocol."""
    departures = list(components.policy.departures)
    departures += [SIMULATOR_OPTIONS[name].departure for name in simulator_options(components.settings)]
    departures += components.suite.departures
    if components.perception:
        departures += components.perception.departures
    if components.missions and not components.settings.recovery:
        departures.append("recovery was off.")
    return departures


def _authors(components: GraphComponents) -> dict[str, str]:
    authors = {"actions": components.policy.author}
    if components.missions:
        authors["plans"] = components.missions.planner.author
        authors["verdicts"] = components.missions.verifier.author
    if components.perception:
        authors["objects"] = components.perception.author
    return authors


def _contents(components: GraphComponents) -> dict[str, str]:
    contents = dict(components.policy.contents)
    if components.perception:
        contents |= components.perception.contents()
    for role, model in components.models.items():
        contents |= model_contents(role, model)
    for kind, name in _plugins_used(components):
        contents |= plugin_digests(kind, name)
    return contents


def _versions(components: GraphComponents) -> dict[str, str]:
    versions = {"python": ".".join(python_version_tuple()[:2])}
    simulator = simulator_of_robot(components.suite.robot)
    for package in ("vla_core", "vla-stack", *simulator.versioned_packages):
        first_on_path = next(iter(distributions(name=package)), None)
        if first_on_path:
            versions[package] = first_on_path.version
    for kind, name in _plugins_used(components):
        entry_point = plugins.find(kind, name)
        if entry_point.dist and entry_point.module.partition(".")[0] not in OWN_PACKAGES:
            versions[entry_point.dist.name] = entry_point.dist.version
    return versions


def _plugins_used(components: GraphComponents) -> list[tuple[str, str]]:
    """The kind and name of each. A policy that is a profile, and an MCP back end, are not plug-ins."""
    used = {
        "suite": suite_plugin(components.suite.name),
        "robot": components.suite.robot,
        "policy": components.settings.policy.partition("://")[0],
    }
    if components.missions:
        used["planner"] = components.missions.planner.plugin
        used["verifier"] = components.missions.verifier.plugin
    if components.perception:
        used |= {choice.kind: choice.plugin for choice in components.perception.models}
    return [(kind, name) for kind, name in used.items() if name in plugins.names(kind)]
