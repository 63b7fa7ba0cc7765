"""The part of a graph that finds objects with the cameras, for those that would otherwise read the simulator's."""

import json
from dataclasses import dataclass
from typing import Any

from vla_bringup import workspace
from vla_bringup.config_file import Config
from vla_bringup.graphs.missions import folder_of
from vla_bringup.graphs.settings import SimSettings
from vla_core.graph import NodeSpec
from vla_core.suite import Suite
from vla_perception.naming.crop_detector import MODEL
from vla_planner.vocabulary import read_vocabulary

PERCEPTION = NodeSpec("vla_perception", "perception", "vla_perception.node")


@dataclass(frozen=True)
class Perception:
    track: str  # masks or vision
    vocabulary: tuple[str, ...] = ()  # whose things the detector always looks for
    python: str = ""  # that runs the detector

    @classmethod
    def resolve(cls, settings: SimSettings, config: Config, suite: Suite) -> "Perception":
        if settings.track == "masks":
            return cls("masks")
        named = settings.mission or config.agent.mission_dir or suite.mission
        vocabulary = read_vocabulary(folder_of(settings, config, suite.mission) / "tasks.yaml") if named else ()
        return cls("vision", tuple(vocabulary), workspace.python_of("models"))

    @property
    def author(self) -> str:
        return MODEL if self.track == "vision" else "the simulator's masks"

    def facts(self) -> dict[str, Any]:
        """All that results depend on."""
        return {"track": self.track} | ({"detector": MODEL, "sought": list(self.vocabulary)} if self.python else {})

    def node(self) -> NodeSpec:
        return PERCEPTION.configured(
            masks=self.track == "masks", python=self.python, vocabulary=json.dumps(self.vocabulary, ensure_ascii=False)
        )
