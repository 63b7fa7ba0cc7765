"""The simulated graph, described once for `vla` and for `ros2 launch`."""

import json
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from importlib.metadata import distributions
from pathlib import Path
from platform import python_version_tuple
from socket import gethostname
from typing import Any
from uuid import uuid4

from vla_bringup import workspace
from vla_bringup.settings import SimSettings
from vla_bringup.share import config, mission_folder
from vla_core import plugins
from vla_core.graph import NodeSpec, Policy, PolicyRequest
from vla_core.mission import Planner
from vla_core.status import BadSetup, Refused
from vla_core.suite import EpisodeSetup, Suite, load_suite, suite_plugin
from vla_eval.worker import GraphFor
from vla_planner.vocabulary import read_vocabulary
from vla_ros.network import loopback_environment
from vla_ros.supervisor import Graph
from vla_runs.folder import Manifest, RunFolder

ROBOT = NodeSpec("vla_ros", "robot", "vla_ros.robot.node")
RECORDER = NodeSpec("vla_eval", "recorder", "vla_eval.recorder.node")
MISSION_SERVER = NodeSpec("vla_planner", "mission_server", "vla_planner.node")
VERIFIER = NodeSpec("vla_verifier", "verifier", "vla_verifier.node")

USUAL_SUITE = {"desk": "desk_cleanup", "libero": "libero_object"}
DEPARTURES = {
    "render": "fast rendering, whose pixels differ from LIBERO's.",
    "allow_drift": "the drift check was off.",
}
RESULTS_DEPEND_ON = {"desk": ("mujoco", "numpy"), "libero": ("mujoco", "numpy", "robosuite", "hf-libero")}


@dataclass(frozen=True)
class Missions:
    folder: Path
    vocabulary: list[str]
    planner: Planner


@dataclass(frozen=True)
class Sim:
    """Settings that have been checked, with their defaults filled in. Nothing has been started."""

    settings: SimSettings
    suite: Suite
    setup: EpisodeSetup
    policy: Policy
    run: RunFolder
    missions: Missions | None

    @classmethod
    def resolve(cls, settings: SimSettings, missions: bool | None = True) -> "Sim":
        """`missions` adds the mission server and the verifier; None leaves that to the suite."""
        make_policy = plugins.load("policy", settings.policy.partition("://")[0])
        suite = _suite(settings)
        policy = make_policy(PolicyRequest(settings.policy, suite.robot, settings.replan, settings.policy_timeout))
        if suite.robot != "libero" and _robot_options(settings):
            raise Refused(f"--render fast and --allow-drift apply to LIBERO, not to the robot '{suite.robot}'.")
        seed = suite.seed if settings.seed is None else settings.seed
        setup = suite.setup(settings.task, settings.episode, seed)
        planning = None
        if missions or (missions is None and suite.as_mission):
            folder = mission_folder(settings.mission or suite.mission)
            vocabulary = read_vocabulary(folder)
            planning = Missions(folder, vocabulary, plugins.load("planner", settings.planner)(vocabulary))
            plugins.find("verifier", settings.verifier)
        out = settings.out or f"runs/{Path(suite.name).stem}-{datetime.now():%Y%m%d-%H%M%S}-{uuid4().hex[:4]}"
        run = RunFolder(Path(out).expanduser().resolve())
        if settings.record:
            run.require_space()
        return cls(settings, suite, setup, policy, run, planning)

    def manifest(self, **settings: Any) -> Manifest:
        settings = {"suite": self.suite.name, "seed": self.setup.seed, "policy": self.settings.policy, **settings}
        options = _robot_options(self.settings)
        settings |= {"clock": self.settings.clock, "robot_options": options, **self.policy.settings}
        departures = [*self.policy.departures, *(DEPARTURES[name] for name in options)]
        if self.suite.content:
            settings["suite_content"] = self.suite.content
            departures.append("a task file of the user's own, which has no reference for the drift check.")
        authors = {"actions": self.policy.author}
        if self.missions:
            settings |= {"planner": self.settings.planner, "verifier": self.settings.verifier}
            settings["vocabulary"] = self.missions.vocabulary
            authors["plans"] = self.missions.planner.author
        packages = ("vla_core", "vla-stack", *RESULTS_DEPEND_ON.get(self.suite.robot, ()))
        versions = {name: found.version for name in packages for found in list(distributions(name=name))[:1]}
        # The built-in planner and verifier read the scene, whatever the policy sees.
        track = "state" if self.missions else self.policy.track
        return Manifest(
            settings=settings,
            versions={"python": ".".join(python_version_tuple()[:2]), **versions},
            track=track,
            authors=authors,
            departures=departures,
        )

    def portable_graph(self) -> GraphFor:
        """`graph`, for another machine, where files lie elsewhere and versions may differ."""
        return partial(_graph_here, self.settings, self.missions is not None, self.manifest())

    def graph(self, run: RunFolder, setup: EpisodeSetup) -> Graph:
        settings = self.settings
        lockstep, options = settings.clock == "lockstep", json.dumps(_robot_options(settings))
        nodes = [
            ROBOT.configured(**vars(setup), lockstep=lockstep, recorded=settings.record, options=options),
            self.policy.node.configured(recorded=settings.record),
        ]
        if settings.record:
            nodes.append(RECORDER.configured(out=str(run.path)))
        if self.missions:
            server = MISSION_SERVER.configured(
                mission=str(self.missions.folder),
                planner=settings.planner,
                recorded=settings.record,
                skill_timeout=settings.skill_timeout,
                video_fps=settings.video_fps if settings.record else 0.0,
                use_sim_time=True,  # the one node that reads the clock; the others would only be woken by it
            )
            nodes += [server, VERIFIER.configured(verifier=settings.verifier)]
        environment = loopback_environment(config("dds", "loopback.xml")) if settings.network == "loopback" else {}
        return Graph(tuple(nodes), settings.namespace, environment)

    def live_graph(self) -> Graph:
        """For a graph that waits for goals. Its recorder starts the run folder when the first one comes."""
        graph, manifest = self.graph(self.run, self.setup), self.manifest(command="up")
        if self.settings.record:
            self.run.require_compatible(manifest)
        nodes = [
            node.configured(manifest=manifest.model_dump_json()) if node.module == RECORDER.module else node
            for node in graph.nodes
        ]
        return replace(graph, nodes=tuple(nodes))


def _graph_here(
    settings: SimSettings, missions: bool, expected: Manifest, run: RunFolder, setup: EpisodeSetup
) -> Graph:
    sim = Sim.resolve(settings.model_copy(update={"out": str(run.path)}), missions)
    if differences := expected.differences(sim.manifest()):
        raise BadSetup(f"The Ray node {gethostname()} is set up differently: {'; '.join(differences)}.")
    return sim.graph(run, setup)


def _robot_options(settings: SimSettings) -> dict[str, Any]:
    return settings.model_dump(include=set(DEPARTURES), exclude_defaults=True)


def _suite(settings: SimSettings) -> Suite:
    if settings.robot:
        plugins.find("robot", settings.robot)
    name = settings.suite or USUAL_SUITE.get(settings.robot or "desk")
    if name is None:
        raise Refused(f"Name a suite for the robot '{settings.robot}'.")
    if plugins.find("suite", suite_plugin(name)).module.startswith("sim_bridges.libero"):
        workspace.require("libero")
    suite = load_suite(name if suite_plugin(name) == name else str(Path(name).expanduser().resolve()))
    if settings.robot not in ("", suite.robot):
        raise Refused(f"{suite.name} runs on the robot '{suite.robot}', not '{settings.robot}'.")
    return suite
