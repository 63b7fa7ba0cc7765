"""What a run's manifest says of the graph that made it: all that its results depend on, and who wrote what."""

from importlib.metadata import distributions
from pathlib import Path
from platform import python_version_tuple
from typing import TYPE_CHECKING, Any

from vla_bringup.graphs import arena, suites
from vla_core import plugins
from vla_core.models.settings import ModelSettings
from vla_core.plugin_digests import OWN_PACKAGES, own_source_digest, plugin_digests
from vla_core.suite import suite_plugin
from vla_runs.run_folder import Manifest

if TYPE_CHECKING:
    from vla_bringup.graphs.sim import Sim

RESULTS_DEPEND_ON = {  # by robot
    "vsarena": ("mujoco",),
    "desk": ("mujoco", "numpy"),
    "libero": ("mujoco", "numpy", "robosuite", "hf-libero"),
}


def manifest_of(sim: "Sim", settings: dict[str, Any]) -> Manifest:
    settings = {"suite": sim.suite.name, "seed": sim.setup.seed, "policy": sim.settings.policy, **settings}
    settings |= {"clock": sim.settings.clock, "robot_options": sim.robot_options, **sim.policy.settings}
    settings |= arena.facts(sim.settings)
    departures = [*sim.policy.departures, *(suites.DEPARTURES[name] for name in suites.robot_options(sim.settings))]
    if sim.suite.content:
        settings["suite_content"] = sim.suite.content
        departures.append("a task file of the user's own, which has no reference for the drift check.")
    authors = {"actions": sim.policy.author}
    if sim.missions:
        settings |= sim.missions.facts()
        authors |= {"plans": sim.missions.planner.author, "verdicts": sim.missions.verifier.author}
        departures += [] if sim.settings.recovery else ["recovery was off."]
    if sim.hardware:
        settings |= sim.hardware.facts()
    if sim.perception:
        settings |= sim.perception.facts()
        authors["objects"] = sim.perception.author
    if sim.backend:
        settings |= {"policy": Path(sim.backend[0]).name, "clock": "realtime"}
    return Manifest(
        settings=settings,
        contents=_contents(sim),
        versions=_versions(sim),
        source=own_source_digest(),
        track=sim.settings.track if sim.reads_scene else "vision",
        authors=authors,
        departures=departures,
        profile=dict(sim.policy.profile),
        published=sim.policy.published.get(sim.suite.name),
    )


def model_contents(role: str, model: ModelSettings | None) -> dict[str, str]:
    if model is None:
        return {}
    parts = [model.identity]
    if model.digest:
        parts.append(f"with files {model.digest}")
    if model.max_tokens:
        parts.append(f"up to {model.max_tokens} tokens")
    return {f"{role}'s model": ", ".join(parts)}


def _contents(sim: "Sim") -> dict[str, str]:
    contents = dict(sim.policy.contents)
    for role, model in {"writer": sim.writer, **(sim.missions.models if sim.missions else {})}.items():
        contents |= model_contents(role, model)
    for kind, name in _plugins(sim):
        contents |= plugin_digests(kind, name)
    return contents


def _plugins(sim: "Sim") -> list[tuple[str, str]]:
    used = {"suite": suite_plugin(sim.suite.name), "robot": sim.suite.robot}
    used["policy"] = sim.settings.policy.partition("://")[0]
    if sim.missions:
        used |= {"planner": sim.missions.planner.plugin, "verifier": sim.missions.verifier.plugin}
    return [(kind, name) for kind, name in used.items() if name in plugins.names(kind)]


def _versions(sim: "Sim") -> dict[str, str]:
    packages = ("vla_core", "vla-stack", *RESULTS_DEPEND_ON.get(sim.suite.robot, ()))
    versions = {name: found.version for name in packages for found in list(distributions(name=name))[:1]}
    points = (plugins.find(kind, name) for kind, name in _plugins(sim))
    outside = [point.dist for point in points if point.dist and point.module.partition(".")[0] not in OWN_PACKAGES]
    return {"python": ".".join(python_version_tuple()[:2]), **versions, **{each.name: each.version for each in outside}}
