"""The simulated graph, described once for `vla` and for `ros2 launch`."""

from dataclasses import dataclass, replace
from datetime import datetime
from importlib.metadata import distributions
from pathlib import Path
from platform import python_version
from typing import Any
from uuid import uuid4

from vla_bringup import workspace
from vla_bringup.settings import SimSettings
from vla_bringup.share import config, mission_folder
from vla_core import plugins
from vla_core.graph import NodeSpec, Policy
from vla_core.mission import Planner
from vla_core.status import Refused
from vla_core.suite import EpisodeSetup, Suite, load_suite
from vla_planner.vocabulary import read_vocabulary
from vla_ros.network import loopback_environment
from vla_ros.supervisor import Graph
from vla_runs.folder import Manifest, RunFolder

ROBOT = NodeSpec("vla_ros", "robot", "vla_ros.robot.node")
RECORDER = NodeSpec("vla_eval", "recorder", "vla_eval.recorder.node")
MISSION_SERVER = NodeSpec("vla_planner", "mission_server", "vla_planner.node")
VERIFIER = NodeSpec("vla_verifier", "verifier", "vla_verifier.node")

USUAL_SUITE = {"desk": "desk_cleanup", "libero": "libero_object"}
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
        policy = plugins.load("policy", settings.policy)
        suite = _suite(settings)
        seed = suite.seed if settings.seed is None else settings.seed
        setup = EpisodeSetup(suite.name, settings.task, settings.episode, seed)
        suite.check(setup)
        planning = None
        if missions or (missions is None and suite.as_mission):
            folder = mission_folder(settings.mission or suite.mission)
            vocabulary = read_vocabulary(folder)
            planning = Missions(folder, vocabulary, plugins.load("planner", settings.planner)(vocabulary))
            plugins.find("verifier", settings.verifier)
        out = settings.out or f"runs/{suite.name}-{datetime.now():%Y%m%d-%H%M%S}-{uuid4().hex[:4]}"
        run = RunFolder(Path(out).expanduser().resolve())
        if settings.record:
            run.require_space()
        return cls(settings, suite, setup, policy, run, planning)

    def manifest(self, **settings: Any) -> Manifest:
        settings = {"suite": self.suite.name, "seed": self.setup.seed, "policy": self.settings.policy, **settings}
        settings["clock"] = self.settings.clock
        authors = {"programs": self.policy.author}
        if self.missions:
            settings |= {"planner": self.settings.planner, "verifier": self.settings.verifier}
            settings["vocabulary"] = self.missions.vocabulary
            authors["plans"] = self.missions.planner.author
        packages = ("vla_core", "vla-stack", "rclpy", *RESULTS_DEPEND_ON.get(self.suite.robot, ()))
        versions = {name: found.version for name in packages for found in list(distributions(name=name))[:1]}
        # The built-in planner and verifier read the scene, whatever the policy sees.
        track = "state" if self.missions else self.policy.track
        return Manifest(
            settings=settings, versions={"python": python_version(), **versions}, track=track, authors=authors
        )

    def graph(self, setup: EpisodeSetup | None = None) -> Graph:
        settings = self.settings
        lockstep = settings.clock == "lockstep"
        nodes = [
            ROBOT.configured(**vars(setup or self.setup), lockstep=lockstep, recorded=settings.record),
            self.policy.node,
        ]
        if settings.record:
            nodes.append(RECORDER.configured(out=str(self.run.path)))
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
        graph, manifest = self.graph(), self.manifest(command="up")
        if self.settings.record:
            self.run.require_compatible(manifest)
        nodes = [
            node.configured(manifest=manifest.model_dump_json()) if node.module == RECORDER.module else node
            for node in graph.nodes
        ]
        return replace(graph, nodes=tuple(nodes))


def _suite(settings: SimSettings) -> Suite:
    if settings.robot:
        plugins.find("robot", settings.robot)
    name = settings.suite or USUAL_SUITE.get(settings.robot or "desk")
    if name is None:
        raise Refused(f"Name a suite for the robot '{settings.robot}'.")
    if plugins.find("suite", name).module.startswith("sim_bridges.libero"):
        workspace.require("libero")
    suite = load_suite(name)
    if settings.robot not in ("", suite.robot):
        raise Refused(f"{suite.name} runs on the robot '{suite.robot}', not '{settings.robot}'.")
    return suite
