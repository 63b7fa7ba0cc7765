"""The graph of a robot, simulated or real, described once for `vla` and for `ros2 launch`."""

import json
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from socket import gethostname
from typing import Any

from vla_bringup.config_file import ConfigFile
from vla_bringup.graphs import arena, option_checks
from vla_bringup.graphs.components import GraphComponents, needs_objects
from vla_bringup.graphs.goal_reader import ReaderChoice
from vla_bringup.graphs.hardware import EMULATED_PIPER, REAL_PIPER, HardwareSubgraph
from vla_bringup.graphs.language_models import prepare_named_model
from vla_bringup.graphs.mcp_backend import BACKEND_POLICY, BACKEND_SUITE, select_backend_command
from vla_bringup.graphs.missions import BACKEND_VERIFIER, MissionSubgraph
from vla_bringup.graphs.network import network_environment
from vla_bringup.graphs.params_file import checked_params_file, with_params_file
from vla_bringup.graphs.perception import PerceptionSubgraph
from vla_bringup.graphs.policy_selection import policy_factory, policy_request, with_policy
from vla_bringup.graphs.provenance import build_manifest
from vla_bringup.graphs.run_location import choose_run_folder
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.graphs.suite_selection import select_suite
from vla_core.graph import NodeSpec, Policy
from vla_core.models.settings import ModelSettings
from vla_core.status import BadSetup, Refused
from vla_core.suite import EpisodeSetup, Suite
from vla_eval.sweeps.worker import GraphFactory
from vla_perception.object_photos import list_object_photos
from vla_planner.mcp import backend as mcp_backend
from vla_ros.plugin_loader import model_variable
from vla_ros.runtime.node_process import MANIFEST_VARIABLE
from vla_ros.runtime.supervisor import Graph
from vla_runs.run_folder import Manifest, RunFolder

ROBOT_NODE = NodeSpec("vla_ros", "robot", "vla_ros.robot.node")
RECORDER_NODE = NodeSpec("vla_eval", "recorder", "vla_eval.recorder.node")


@dataclass(frozen=True)
class RobotGraphBuilder(GraphComponents):
    """Builds a robot's graph and its run's manifest. `resolve` checks the settings and selects the components."""

    @classmethod
    def resolve(
        cls, settings: RobotGraphSettings, missions: bool | None = True, skill: Policy | None = None
    ) -> "RobotGraphBuilder":
        """`missions` adds the mission server and the verifier; None leaves that to the suite.

        `skill` takes the place of the policy that the settings name.
        """
        given = settings.given  # taken before any default is filled in
        notes: list[str] = []
        settings = arena.with_live_match(settings)
        config_file = ConfigFile.read(settings.config)
        hardware = HardwareSubgraph.resolve(settings)
        settings = _with_default_track(settings, hardware)
        backend_command = select_backend_command(settings, config_file)
        has_backend = bool(backend_command)
        program_model = _resolve_program_model(settings)

        if not has_backend and not skill:
            settings = with_policy(settings, config_file, notes.append)
        suite, policy = _select_suite_and_policy(settings, has_backend, skill, program_model)
        option_checks.refuse_unused_by_robot(given, settings, suite, hardware, policy)
        option_checks.refuse_unused_by_policy(given, settings, policy, program_model)
        notes += policy.notes
        setup = _first_episode(settings, suite, policy)
        if config_file.unused_keys and not has_backend:
            notes.append(f"These keys of {config_file.file} have no effect here: {', '.join(config_file.unused_keys)}.")

        mission_subgraph = None
        if missions or (missions is None and suite.as_mission):
            mission_subgraph = MissionSubgraph.resolve(settings, config_file, suite.mission, policy, has_backend)
            notes += mission_subgraph.notes()
        reader = ReaderChoice.resolve(settings, policy, mission_subgraph, program_model)
        option_checks.refuse_unused_by_missions(given, settings, suite, mission_subgraph, program_model, reader)

        objects_needed = needs_objects(policy, mission_subgraph, has_backend)
        option_checks.refuse_unused_by_perception(given, settings, objects_needed)
        if hardware:
            hardware.require_cameras(depth=objects_needed)
        if objects_needed:
            settings = with_object_photos(settings, hardware)
        perception = _resolve_perception(settings, config_file, suite, hardware) if objects_needed else None
        return cls(
            settings=settings,
            suite=suite,
            setup=setup,
            policy=policy,
            run=_resolve_run_folder(settings, config_file, suite),
            missions=mission_subgraph,
            backend_command=backend_command,
            program_model=program_model,
            reader=reader,
            perception=perception,
            hardware=hardware,
            notes=notes,
        )

    def require_kind(self, kind: str) -> None:
        """Checks the robot against the graph's name, so that starting `sim` never switches a real arm on."""
        if kind == "sim" and self.hardware and self.hardware.is_real:
            raise Refused("The real Piper starts with `hardware`, not with `sim`.")
        if kind == "hardware" and not self.hardware:
            raise Refused(f"`hardware` starts the robot {REAL_PIPER} or {EMULATED_PIPER}.")

    def manifest(self, **command_settings: Any) -> Manifest:
        return build_manifest(self, command_settings)

    def live_manifest(self) -> Manifest:
        return with_params_file(self.manifest(command="up"), self.settings)

    def graph(self, run: RunFolder, setup: EpisodeSetup) -> Graph:
        """The graph that starts in the scene of `setup`, and records into `run`."""
        nodes = [*self._robot_nodes(setup), self._policy_node(run)]
        if self.perception:
            nodes.append(self.perception.node())
        if self.settings.record:
            nodes.append(RECORDER_NODE.configured(out=str(run.path)))
        nodes += self._mission_nodes()
        return Graph(tuple(nodes), self.settings.namespace, self._environment(run))

    def perception_graph(self) -> Graph:
        """The robot and the perception node alone. A Piper's driver neither switches the arm on nor commands it."""
        assert self.perception
        passive = replace(self, hardware=replace(self.hardware, passive=True)) if self.hardware else self
        nodes = (*passive._robot_nodes(self.setup), self.perception.node())
        return Graph(nodes, environment=network_environment(self.settings))

    def portable_graph(self) -> GraphFactory:
        """`graph`, for another machine, where files lie elsewhere and versions may differ."""
        return partial(_graph_on_ray_node, self.settings, self.missions is not None, self.manifest())

    def live_graph(self) -> Graph:
        """A graph that waits for goals. Its recorder creates the run folder when the first one comes."""
        graph = self.graph(self.run, self.setup)
        manifest = self.live_manifest()
        if self.settings.record:
            self.run.require_compatible(manifest)
        for_recorder = {MANIFEST_VARIABLE: manifest.model_dump_json()}
        nodes = [
            replace(node, environment=for_recorder) if node.module == RECORDER_NODE.module else node
            for node in graph.nodes
        ]
        if self.hardware:
            nodes.append(self.hardware.mover(perceived=bool(self.perception)))
        # A new driver would switch the motors on, and a new bridge to an arena would enter a match.
        restarts = not (self.hardware or self.backend_command or self.settings.arena)
        return replace(graph, nodes=tuple(nodes), restarts=restarts, params_file=checked_params_file(self.settings))

    def _robot_nodes(self, setup: EpisodeSetup) -> list[NodeSpec]:
        if self.backend_command:
            return []
        settings = self.settings
        robot = ROBOT_NODE.configured(
            **vars(setup), lockstep=settings.clock == "lockstep", recorded=settings.record, track=settings.track
        )
        robot = robot.configured(max_chunk_age=settings.max_chunk_age)
        if self.hardware:
            return arm_nodes(self.hardware, robot, setup.suite)
        # The match's options are not among `robot_options`, so that no replay of the run enters a match.
        options = self.robot_options | arena.match_options(settings)
        if self.perception and settings.track == "vision" and self.suite.takes("noisy_depth"):
            options["noisy_depth"] = True
        return [robot.configured(options=options)]

    def _policy_node(self, run: RunFolder) -> NodeSpec:
        node = self.policy.node.configured(recorded=self.settings.record, perceived=bool(self.perception))
        if self.policy.profile and self.settings.record:  # a policy server's first answer is kept with the run
            node = node.configured(out=str(run.path))
        if self.backend_command:
            node = node.configured(verifies=bool(self.missions and self.missions.verifier.plugin == BACKEND_VERIFIER))
        return node

    def _mission_nodes(self) -> list[NodeSpec]:
        if not self.missions:
            return []
        settings = self.settings
        return self.missions.nodes(
            perceived=bool(self.perception),
            recorded=settings.record,
            approval=self.asks_approval,
            video_fps=settings.video_fps if settings.record else 0.0,
        )

    def _environment(self, run: RunFolder) -> dict[str, str]:
        """Whatever may hold a key is passed here, because a node's parameters are public."""
        environment = network_environment(self.settings)
        if self.backend_command:
            environment[mcp_backend.COMMAND] = json.dumps(self.backend_command)
        if self.reader:
            environment |= self.reader.environment()
        cache = self._model_cache(run)
        for role, model in self.models.items():
            environment[model_variable(role)] = model.model_copy(update={"cache": cache}).model_dump_json()
        return environment

    def _model_cache(self, run: RunFolder) -> Path | None:
        if self.settings.model_cache:
            return Path(self.settings.model_cache).expanduser().resolve()
        return run.path / "cache" if self.settings.record else None


def arm_nodes(hardware: HardwareSubgraph, robot: NodeSpec = ROBOT_NODE, suite: str = "") -> list[NodeSpec]:
    """A Piper's driver, its emulator if it has one, and the robot node that connects to them."""
    nodes, options = hardware.nodes(suite)
    return [*nodes, robot.configured(robot=hardware.robot, track="vision", options=options)]


def with_object_photos(settings: RobotGraphSettings, hardware: HardwareSubgraph | None) -> RobotGraphSettings:
    """With `objects` as the absolute path of a checked folder. The option takes the place of the cell's."""
    given = settings.objects or (hardware.cell.objects if hardware else "")
    if not given:
        return settings
    folder = Path(given).expanduser().resolve()
    list_object_photos(folder)
    return settings.model_copy(update={"objects": str(folder)})


def _with_default_track(settings: RobotGraphSettings, hardware: HardwareSubgraph | None) -> RobotGraphSettings:
    default_track = "vision" if hardware else "state"
    return settings.model_copy(update={"track": settings.track or default_track})


def _resolve_program_model(settings: RobotGraphSettings) -> ModelSettings | None:
    if not settings.program_model:
        return None
    return prepare_named_model(settings.program_model, settings)


def _select_suite_and_policy(
    settings: RobotGraphSettings, has_backend: bool, skill: Policy | None, program_model: ModelSettings | None
) -> tuple[Suite, Policy]:
    if has_backend:
        return BACKEND_SUITE, BACKEND_POLICY
    if skill:
        return select_suite(settings), skill
    make_policy = policy_factory(settings.policy)  # refuses an unknown name before a suite's long set-up
    suite = select_suite(settings)
    program_author = program_model.author if program_model else ""
    return suite, make_policy(policy_request(settings, suite, program_author))


def _first_episode(settings: RobotGraphSettings, suite: Suite, policy: Policy) -> EpisodeSetup:
    seed = next(seed for seed in (settings.seed, policy.seed, suite.seed) if seed is not None)
    runnable = (task for task in range(len(suite.instructions)) if task not in suite.not_run)
    task = settings.task if "task" in settings.model_fields_set else next(runnable, 0)
    return suite.setup(task, settings.episode, seed)


def _resolve_perception(
    settings: RobotGraphSettings, config_file: ConfigFile, suite: Suite, hardware: HardwareSubgraph | None
) -> PerceptionSubgraph | None:
    if settings.track == "state":
        return None
    if not suite.has_depth:
        raise Refused(f"The camera of {suite.name} has no depth, so objects can only be read on --track state.")
    return PerceptionSubgraph.resolve(settings, config_file, suite, hardware.cell.places if hardware else ())


def _resolve_run_folder(settings: RobotGraphSettings, config_file: ConfigFile, suite: Suite) -> RunFolder:
    run = choose_run_folder(settings, config_file, Path(suite.name).stem.replace(":", "-"))
    if settings.record:
        run.require_space()
    return run


def _graph_on_ray_node(
    settings: RobotGraphSettings, missions: bool, expected: Manifest, run: RunFolder, setup: EpisodeSetup
) -> Graph:
    builder = RobotGraphBuilder.resolve(settings.model_copy(update={"out": str(run.path)}), missions)
    if differences := expected.differences(builder.manifest()):
        raise BadSetup(f"The Ray node {gethostname()} is set up differently: {'; '.join(differences)}.")
    return builder.graph(run, setup)
