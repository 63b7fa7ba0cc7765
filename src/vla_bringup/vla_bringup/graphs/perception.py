"""The perception subgraph: the node that finds objects with the cameras, in place of the simulator's true poses."""

import json
from dataclasses import dataclass
from typing import Any

from vla_bringup import workspace
from vla_bringup.config_file import ConfigFile
from vla_bringup.graphs.missions import select_mission_folder
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_core.graph import NodeSpec
from vla_core.suite import Suite
from vla_perception.naming.crop_detector import DETECTOR_MODEL
from vla_planner.vocabulary import read_vocabulary

PERCEPTION_NODE = NodeSpec("vla_perception", "perception", "vla_perception.node")


@dataclass(frozen=True)
class PerceptionSubgraph:
    """The checked settings of the perception node."""

    track: str  # masks or vision
    vocabulary: tuple[str, ...] = ()  # instructions whose objects the detector always looks for
    detector_python: str = ""  # the interpreter that runs the detector; empty for no detector

    @classmethod
    def resolve(cls, settings: RobotGraphSettings, config_file: ConfigFile, suite: Suite) -> "PerceptionSubgraph":
        if settings.track == "masks":
            return cls("masks")
        vocabulary: tuple[str, ...] = ()
        if settings.mission or config_file.agent.mission_dir or suite.mission:
            folder = select_mission_folder(settings, config_file, suite.mission)
            vocabulary = tuple(read_vocabulary(folder / "tasks.yaml"))
        return cls("vision", vocabulary, workspace.python_of("models"))

    @property
    def author(self) -> str:
        return DETECTOR_MODEL if self.track == "vision" else "the simulator's masks"

    def manifest_settings(self) -> dict[str, Any]:
        if not self.detector_python:
            return {"track": self.track}
        return {"track": self.track, "detector": DETECTOR_MODEL, "sought": list(self.vocabulary)}

    def node(self) -> NodeSpec:
        return PERCEPTION_NODE.configured(
            masks=self.track == "masks",
            python=self.detector_python,
            vocabulary=json.dumps(self.vocabulary, ensure_ascii=False),
        )
