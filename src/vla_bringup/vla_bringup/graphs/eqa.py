"""The graph for embodied question answering (EQA), described once for `vla` and for `ros2 launch`."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from eqa_nodes.inquiry import Reasoner
from eqa_nodes.memory.recordings import RecordedMemory
from eqa_nodes.recognition import RECOGNISER_MODEL
from vla_bringup import workspace
from vla_bringup.config_file import ConfigFile
from vla_bringup.graphs.language_models import model_contents, prepare_named_model
from vla_bringup.graphs.network import network_environment
from vla_bringup.graphs.params_file import checked_params_file, with_params_file
from vla_bringup.graphs.run_location import choose_run_folder
from vla_bringup.graphs.settings import EqaSettings
from vla_core import plugins
from vla_core.digests import path_digest
from vla_core.graph import NodeSpec
from vla_core.language.reading.reader_model import local_reader_name
from vla_core.models.settings import DEFAULT_EQA_MODEL, ModelSettings
from vla_core.plugin_digests import own_source_digest, plugin_digests
from vla_core.questions import Question
from vla_perception.naming.frame_detector import DETECTOR_MODEL
from vla_ros.plugin_loader import model_variable
from vla_ros.runtime.node_process import MANIFEST_VARIABLE
from vla_ros.runtime.supervisor import Graph
from vla_runs.run_folder import Manifest, RunFolder

ANSWERER_NODE = NodeSpec("eqa_nodes", "answerer", "eqa_nodes.node")
SITE_NODE = NodeSpec("vla_ros", "site", "vla_ros.site_node")
MISSION_ANSWERS_ROLE = "answers about missions"  # among a manifest's authors


@dataclass(frozen=True)
class EqaGraphBuilder:
    """Builds the graph that answers questions, and its run's manifest, from checked settings."""

    settings: EqaSettings
    reasoner: Reasoner
    model: ModelSettings
    run: RunFolder
    stop_at: float = 1.0  # the early-stopping threshold; at 1, exploration never stops early

    @classmethod
    def resolve(cls, settings: EqaSettings, run_name_prefix: str) -> "EqaGraphBuilder":
        reasoner: Reasoner = plugins.load("reasoner", settings.policy)
        if reasoner.detects:
            workspace.python_of("models")
        model = prepare_named_model(settings.model or DEFAULT_EQA_MODEL, settings)
        return cls(settings, reasoner, model, choose_run_folder(settings, ConfigFile.read(""), run_name_prefix))

    def with_cache(self, model: ModelSettings) -> ModelSettings:
        shared_cache = self.settings.model_cache
        cache = Path(shared_cache).expanduser().resolve() if shared_cache else self.run.path / "cache"
        return model.model_copy(update={"cache": cache})

    def manifest(self, questions: Iterable[Question] = (), /, **command_settings: Any) -> Manifest:
        """The track is `state` if an answer may rest on a simulator's object poses, as a mission's bag has them."""
        sources = {question.memory for question in questions if question.memory and self.reasoner.reads_records}
        records = list(filter(None, (RecordedMemory(source).mission() for source in sources)))
        has_true_poses = any(record.scenes and not record.perceived for record in records)
        reasoner_settings = self.settings.model_dump(include={"policy", "max_frames", "max_steps"})
        authors = {"answers": f"{self.settings.policy}, with {self.model.author}"}
        if self.reasoner.detects:
            authors["objects"] = f"{DETECTOR_MODEL} and {RECOGNISER_MODEL}"
        if records and self.model.local:
            authors[MISSION_ANSWERS_ROLE] = f"the built-in rules, or else the reader ({local_reader_name()})"
        return Manifest(
            settings={**reasoner_settings, "model": self.model.name, "stop_at": self.stop_at, **command_settings},
            contents=model_contents("reasoner", self.model) | plugin_digests("reasoner", self.settings.policy),
            source=own_source_digest(),
            track="state" if has_true_poses else "vision",
            authors=authors,
        )

    def graph(self, site: NodeSpec | None, model: ModelSettings | None = None, **answerer_parameters: str) -> Graph:
        """Without a `site`, it answers only from recorded frames."""
        settings = self.settings
        answerer = ANSWERER_NODE.configured(
            reasoner=settings.policy,
            max_frames=settings.max_frames,
            max_steps=settings.max_steps or 0,
            stop_at=self.stop_at,
            python=os.environ.get("VLA_MODELS_PYTHON", ""),
            has_site=bool(site),
            **answerer_parameters,
        )
        nodes = (site, answerer) if site else (answerer,)
        environment = network_environment(settings)
        environment[model_variable("reasoner")] = (model or self.with_cache(self.model)).model_dump_json()
        return Graph(nodes, settings.namespace, environment)

    def live_graph(self) -> Graph:
        """A graph that waits for questions. Its answerer creates the run folder when the first one comes."""
        scene = self.settings.scene
        is_habitat_scene = scene.endswith(".glb")
        manifest = with_params_file(self.manifest(command="up", scene=scene), self.settings)
        if is_habitat_scene and Path(scene).is_file():
            manifest.contents["scene file"] = path_digest(Path(scene))
        self.run.require_compatible(manifest)
        site = SITE_NODE.configured(site="habitat" if is_habitat_scene else "house", scene=scene)
        model = self.with_cache(self.model) if self.settings.model_cache else self.model
        graph = self.graph(site, model, out=str(self.run.path))
        answerer = replace(graph.nodes[-1], environment={MANIFEST_VARIABLE: manifest.model_dump_json()})
        return replace(graph, nodes=(site, answerer), restarts=True, params_file=checked_params_file(self.settings))
