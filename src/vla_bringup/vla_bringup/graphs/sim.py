"""The graph of a simulator or an arm, described once for `vla` and for `ros2 launch`."""

import json
import shutil
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from socket import gethostname
from typing import Any
from uuid import uuid4

from vla_bringup.config_file import Config, from_environment
from vla_bringup.graphs import arena, skills, suites
from vla_bringup.graphs.hardware import EMULATED, REAL, Hardware
from vla_bringup.graphs.missions import BACKEND, Missions, ready
from vla_bringup.graphs.perception import Perception
from vla_bringup.graphs.provenance import manifest_of
from vla_bringup.graphs.settings import Settings, SimSettings
from vla_bringup.options import OptionCondition, flag_of, refuse_unused
from vla_bringup.share import config
from vla_core.graph import NodeSpec, Policy
from vla_core.models.settings import ModelSettings
from vla_core.status import BadSetup, Refused
from vla_core.suite import EpisodeSetup, Suite
from vla_eval.sweeps.worker import GraphFor
from vla_planner.mcp import backend as mcp_backend
from vla_ros.plugin_loader import model_variable
from vla_ros.runtime.network import loopback_environment
from vla_ros.runtime.supervisor import Graph
from vla_runs.run_folder import Manifest, RunFolder

ROBOT = NodeSpec("vla_ros", "robot", "vla_ros.robot.node")
RECORDER = NodeSpec("vla_eval", "recorder", "vla_eval.recorder.node")
BACKEND_POLICY = Policy(
    NodeSpec("vla_planner", "mcp_backend", "vla_planner.mcp.backend.node"), "vision", "the MCP back end"
)
BACKEND_SUITE = Suite(mcp_backend.SUITE, robot="mcp", instructions=("",), max_steps=0, episodes=1, seed=0)


@dataclass(frozen=True)
class Sim:
    """Settings that have been checked, with their defaults filled in. Nothing has been started."""

    settings: SimSettings
    suite: Suite
    setup: EpisodeSetup
    policy: Policy
    run: RunFolder
    missions: Missions | None
    backend: list[str]  # the command of an MCP back end that takes the simulator's place
    writer: ModelSettings | None  # of the skill's programs
    perception: Perception | None
    hardware: Hardware | None
    notes: list[str]  # for the user, about what was given and has no effect

    @classmethod
    def resolve(cls, settings: SimSettings, missions: bool | None = True, skill: Policy | None = None) -> "Sim":
        """`missions` adds the mission server and the verifier; None leaves that to the suite.

        `skill` takes the place of the policy that the settings name.
        """
        given = settings.given
        settings = arena.resolved(settings)
        file, hardware = Config.read(settings.config), Hardware.resolve(settings)
        settings = settings.model_copy(update={"track": settings.track or ("vision" if hardware else "state")})
        backend = [] if settings.robot or settings.suite else _checked_backend(file)
        writer = (
            ready(from_environment(settings.program_model), settings.model_timeout) if settings.program_model else None
        )
        notes: list[str] = []
        if backend:
            suite, policy = BACKEND_SUITE, BACKEND_POLICY
        elif skill:
            suite, policy = suites.chosen(settings), skill
        else:
            settings = skills.named_in(file, settings, notes.append)
            make_policy, suite = skills.maker(settings.policy), suites.chosen(settings)
            policy = make_policy(skills.request(settings, suite, writer.author if writer else ""))
        _refuse_unused_by_robot(given, settings, suite, hardware, policy)
        _refuse_unused_by_policy(given, settings, policy, writer)
        seed = suite.seed if settings.seed is None else settings.seed
        setup = suite.setup(settings.task, settings.episode, seed)
        planning = None
        if file.unused and not backend:
            notes.append(f"These keys of {file.file} have no effect here: {', '.join(file.unused)}.")
        if missions or (missions is None and suite.as_mission):
            planning = Missions.resolve(settings, file, suite.mission, policy, bool(backend))
            notes += planning.notes()
        _refuse_unused_by_missions(given, settings, suite, planning, writer)
        perception = None
        if hardware:
            hardware.require_cameras(depth=_reads_scene(policy, planning, backend))
        if settings.track != "state" and _reads_scene(policy, planning, backend):
            if not suite.has_depth:
                raise Refused(f"The camera of {suite.name} has no depth, so objects can only be read on --track state.")
            perception = Perception.resolve(settings, file, suite)
        run = run_folder(settings, file, Path(suite.name).stem.replace(":", "-"))
        if settings.record:
            run.require_space()
        return cls(settings, suite, setup, policy, run, planning, backend, writer, perception, hardware, notes)

    @property
    def real(self) -> bool:
        """It may move a real arm, as an MCP back end may."""
        return bool(self.backend or (self.hardware and self.hardware.real))

    @property
    def reads_scene(self) -> bool:
        return _reads_scene(self.policy, self.missions, self.backend)

    @property
    def robot_options(self) -> dict[str, Any]:
        return suites.robot_options(self.settings) | dict(self.suite.state_options if self.reads_scene else {})

    def manifest(self, **settings: Any) -> Manifest:
        return manifest_of(self, settings)

    def portable_graph(self) -> GraphFor:
        """`graph`, for another machine, where files lie elsewhere and versions may differ."""
        return partial(_graph_here, self.settings, self.missions is not None, self.manifest())

    def graph(self, run: RunFolder, setup: EpisodeSetup) -> Graph:
        settings = self.settings
        lockstep, perceived = settings.clock == "lockstep", bool(self.perception)
        options = self.robot_options | arena.live(settings)  # kept apart, so that no replay of the run enters a match
        if perceived and settings.track == "vision" and self.suite.takes("noisy_depth"):
            options["noisy_depth"] = True
        environment = network_environment(settings)
        nodes = [self.policy.node.configured(recorded=settings.record, perceived=perceived)]
        if self.policy.profile and settings.record:  # a policy server's first answer is kept with the run
            nodes[0] = nodes[0].configured(out=str(run.path))
        if self.backend:
            nodes[0] = nodes[0].configured(verifies=bool(self.missions and self.missions.verifier.plugin == BACKEND))
            environment[mcp_backend.COMMAND] = json.dumps(self.backend)
        else:
            robot = ROBOT.configured(**vars(setup), lockstep=lockstep, recorded=settings.record, track=settings.track)
            nodes[:0] = (
                arm_nodes(self.hardware, robot) if self.hardware else [robot.configured(options=json.dumps(options))]
            )
        if self.perception:
            nodes.append(self.perception.node())
        if settings.record:
            nodes.append(RECORDER.configured(out=str(run.path)))
        if self.missions:
            nodes += self.missions.nodes(
                perceived,
                recorded=settings.record,
                approval=settings.approval == "ask" if settings.approval else self.real,
                video_fps=settings.video_fps if settings.record else 0.0,
            )
        own_cache = run.path / "cache" if settings.record else None
        cache = Path(settings.model_cache).expanduser().resolve() if settings.model_cache else own_cache
        for role, model in {"writer": self.writer, **(self.missions.models if self.missions else {})}.items():
            if model:
                environment[model_variable(role)] = model.model_copy(update={"cache": cache}).model_dump_json()
        return Graph(tuple(nodes), settings.namespace, environment)

    def require_kind(self, graph: str) -> None:
        """Whoever starts `sim` must not find a real arm switched on."""
        if graph == "sim" and self.hardware and self.hardware.real:
            raise Refused("The real Piper starts with `hardware`, not with `sim`.")
        if graph == "hardware" and not self.hardware:
            raise Refused(f"`hardware` starts the robot {REAL} or {EMULATED}.")

    def live_manifest(self) -> Manifest:
        return self.manifest(command="up")

    def live_graph(self) -> Graph:
        """For a graph that waits for goals. Its recorder starts the run folder when the first one comes."""
        graph, manifest = self.graph(self.run, self.setup), self.live_manifest()
        if self.settings.record:
            self.run.require_compatible(manifest)
        nodes = [
            node.configured(manifest=manifest.model_dump_json()) if node.module == RECORDER.module else node
            for node in graph.nodes
        ]
        movers = [self.hardware.mover(perceived=bool(self.perception))] if self.hardware else []
        # A new driver would switch the motors on, and a new bridge to an arena would enter a match.
        restarts = not (self.hardware or self.backend or self.settings.arena)
        return replace(graph, nodes=(*nodes, *movers), restarts=restarts)


def arm_nodes(hardware: Hardware, robot: NodeSpec = ROBOT) -> list[NodeSpec]:
    nodes, options = hardware.nodes()
    return [*nodes, robot.configured(robot=hardware.robot, track="vision", options=json.dumps(options))]


def network_environment(settings: Settings) -> dict[str, str]:
    return dict(loopback_environment(config("dds", "loopback.xml"))) if settings.network == "loopback" else {}


def run_folder(settings: Settings, file: Config, name: str) -> RunFolder:
    runs = Path(file.path(file.agent.session_dir) or "runs")
    out = Path(settings.out) if settings.out else runs / f"{name}-{datetime.now():%Y%m%d-%H%M%S}-{uuid4().hex[:4]}"
    return RunFolder(out.expanduser().resolve())


def _refuse_unused_by_robot(
    given: list[str], settings: SimSettings, suite: Suite, hardware: Hardware | None, policy: Policy
) -> None:
    refuse_unused(given, "an MCP back end", {OptionCondition.OWN_ROBOT: suite is not BACKEND_SUITE})
    simulated = not (settings.arena or (hardware and hardware.real))
    conditions = {
        OptionCondition.PIPER: hardware,
        OptionCondition.SIMULATED_SCENE: simulated,
        OptionCondition.SEEDED: simulated or policy.learned,
        OptionCondition.LIVE_ARENA: settings.arena,
        OptionCondition.OWN_CLOCK: not settings.arena,
        OptionCondition.FAST_RENDERING: suite.takes("render"),
        OptionCondition.DRIFT_CHECK: suite.takes("allow_drift"),
        OptionCondition.MISSING_MESHES: suite.takes("stand_in"),
        OptionCondition.FAULTS: suite.takes("faults") and not hardware,
    }
    taken = ", ".join(flag_of(option) for option in suites.DEPARTURES if suite.takes(option))
    subject = f"{suite.name}, which takes {taken}" if taken else suite.name
    refuse_unused(given, f"the robot {hardware.robot}" if hardware else subject, conditions)


def _refuse_unused_by_policy(
    given: list[str], settings: SimSettings, policy: Policy, writer: ModelSettings | None
) -> None:
    conditions = {
        OptionCondition.LEARNED_POLICY: policy.learned,
        OptionCondition.INFERENCE: not policy.profile.get("checkpoint", "").startswith("replay://"),
        OptionCondition.PROGRAMS: writer and policy.author == writer.author,
        OptionCondition.WATCHED_SKILL: not policy.ends_by_itself,
    }
    refuse_unused(given, f"the policy {settings.policy}", conditions)


def _refuse_unused_by_missions(
    given: list[str], settings: SimSettings, suite: Suite, missions: Missions | None, writer: ModelSettings | None
) -> None:
    refuse_unused(given, f"{suite.name}, whose tasks go straight to the policy", {OptionCondition.MISSIONS: missions})
    planner = missions and missions.planner.model
    verifier = missions and missions.verifier.model
    conditions = {
        OptionCondition.MAIN_MODEL: planner or (verifier and not settings.verifier_model),
        OptionCondition.VERIFIER_MODEL: verifier,
        OptionCondition.ANY_MODEL: planner or verifier or writer,
    }
    roles = f"the planner {missions.planner.plugin} and the verifier {missions.verifier.plugin}" if missions else ""
    refuse_unused(given, roles or f"the policy {settings.policy}", conditions)


def _reads_scene(policy: Policy, missions: Missions | None, backend: list[str]) -> bool:
    return policy.track == "state" or bool(missions and missions.track == "state" and not backend)


def _checked_backend(file: Config) -> list[str]:
    if file.backend and not shutil.which(file.backend[0], path=mcp_backend.search_path()):
        raise Refused(
            f"{file.file} names the MCP back end '{file.backend[0]}', and there is no such program. "
            "Install it, or add --robot desk to use the simulator."
        )
    return file.backend


def _graph_here(
    settings: SimSettings, missions: bool, expected: Manifest, run: RunFolder, setup: EpisodeSetup
) -> Graph:
    sim = Sim.resolve(settings.model_copy(update={"out": str(run.path)}), missions)
    if differences := expected.differences(sim.manifest()):
        raise BadSetup(f"The Ray node {gethostname()} is set up differently: {'; '.join(differences)}.")
    return sim.graph(run, setup)
