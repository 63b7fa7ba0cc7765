"""The graph that answers questions, described once for `vla` and for `ros2 launch`."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from eqa_nodes.inquiry import Reasoner
from vla_bringup import workspace
from vla_bringup.config_file import Config, from_environment
from vla_bringup.graphs.missions import ready
from vla_bringup.graphs.provenance import model_contents
from vla_bringup.graphs.settings import EqaSettings
from vla_bringup.graphs.sim import network_environment, run_folder
from vla_core import plugins
from vla_core.digests import path_digest
from vla_core.graph import NodeSpec
from vla_core.models.settings import ModelSettings
from vla_core.plugin_digests import own_source_digest, plugin_digests
from vla_perception.naming.crop_detector import MODEL as DETECTOR
from vla_ros.plugin_loader import model_variable
from vla_ros.runtime.supervisor import Graph
from vla_runs.run_folder import Manifest, RunFolder

ANSWERER = NodeSpec("eqa_nodes", "answerer", "eqa_nodes.node")
SITE = NodeSpec("vla_ros", "site", "vla_ros.site_node")
USUAL_MODEL = "local:HuggingFaceTB/SmolVLM-500M-Instruct"  # needs no key


@dataclass(frozen=True)
class Eqa:
    settings: EqaSettings
    reasoner: Reasoner
    model: ModelSettings
    run: RunFolder
    stop_at: float = 1.0

    @classmethod
    def resolve(cls, settings: EqaSettings, name: str) -> "Eqa":
        reasoner: Reasoner = plugins.load("reasoner", settings.policy)
        if reasoner.detects:
            workspace.python_of("models")
        model = ready(from_environment(settings.model or USUAL_MODEL), settings.model_timeout)
        return cls(settings, reasoner, model, run_folder(settings, Config.read(""), name))

    def cached(self, model: ModelSettings) -> ModelSettings:
        shared = self.settings.model_cache
        return model.model_copy(
            update={"cache": Path(shared).expanduser().resolve() if shared else self.run.path / "cache"}
        )

    def manifest(self, **settings: Any) -> Manifest:
        own = self.settings.model_dump(include={"policy", "max_frames", "max_steps"})
        authors = {"answers": f"{self.settings.policy}, with {self.model.author}"} | (
            {"objects": DETECTOR} if self.reasoner.detects else {}
        )
        return Manifest(
            settings={**own, "model": self.model.name, "stop_at": self.stop_at, **settings},
            contents=model_contents("reasoner", self.model) | plugin_digests("reasoner", self.settings.policy),
            source=own_source_digest(),
            track="vision",
            authors=authors,
        )

    def graph(self, site: NodeSpec | None, model: ModelSettings | None = None, **more: str) -> Graph:
        settings = self.settings
        answerer = ANSWERER.configured(
            reasoner=settings.policy,
            max_frames=settings.max_frames,
            max_steps=settings.max_steps or 0,
            stop_at=self.stop_at,
            python=os.environ.get("VLA_MODELS_PYTHON", ""),
            has_site=bool(site),
            **more,
        )
        environment = {model_variable("reasoner"): (model or self.cached(self.model)).model_dump_json()}
        return Graph((*filter(None, [site]), answerer), settings.namespace, network_environment(settings) | environment)

    def live_graph(self) -> Graph:
        """Its answerer starts the run folder when the first question comes."""
        scene, manifest = self.settings.scene, self.manifest(command="up", scene=self.settings.scene)
        if scene.endswith(".glb") and Path(scene).is_file():
            manifest.contents["scene file"] = path_digest(Path(scene))
        self.run.require_compatible(manifest)
        site = SITE.configured(site="habitat" if scene.endswith(".glb") else "house", scene=scene)
        model = self.cached(self.model) if self.settings.model_cache else self.model
        graph = self.graph(site, model, out=str(self.run.path), manifest=manifest.model_dump_json())
        return replace(graph, restarts=True)
