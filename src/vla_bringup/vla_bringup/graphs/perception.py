"""The perception subgraph: the node that finds objects with the cameras, in place of the simulator's true poses."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vla_bringup import workspace
from vla_bringup.config_file import ConfigFile
from vla_bringup.graphs.missions import select_mission_folder
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_core.digests import combined_digest, file_digest
from vla_core.graph import NodeSpec
from vla_core.suite import Suite
from vla_perception.fixed_places import FixedPlace
from vla_perception.models import ModelChoice, prepare_once
from vla_perception.object_photos import list_object_photos
from vla_planner.vocabulary import read_vocabulary

PERCEPTION_NODE = NodeSpec("vla_perception", "perception", "vla_perception.node")


@dataclass(frozen=True)
class PerceptionSubgraph:
    """The checked settings of the perception node."""

    track: str  # masks or vision
    places: Sequence[FixedPlace] = ()
    vocabulary: tuple[str, ...] = ()  # instructions whose objects are always looked for
    models: tuple[ModelChoice, ...] = ()  # the segmenter and the namer; without them, every object is an obstacle
    objects: str = ""  # a folder of photos
    python: str = ""  # the interpreter that runs the models

    @classmethod
    def resolve(
        cls, settings: RobotGraphSettings, config_file: ConfigFile, suite: Suite, places: Sequence[FixedPlace] = ()
    ) -> "PerceptionSubgraph":
        if settings.track == "masks":
            return cls("masks")
        vocabulary: tuple[str, ...] = ()
        if settings.mission or config_file.agent.mission_dir or suite.mission:
            folder = select_mission_folder(settings, config_file, suite.mission)
            vocabulary = tuple(read_vocabulary(folder / "tasks.yaml"))
        segmenter = ModelChoice.parse("segmenter", settings.segmenter)
        namer = ModelChoice.parse("namer", settings.namer)
        python = workspace.python_of("models")
        return cls("vision", places, vocabulary, (segmenter, namer), settings.objects, python)

    @property
    def author(self) -> str:
        return " and ".join(choice.model for choice in self.models) if self.models else "the simulator's masks"

    @property
    def departures(self) -> list[str]:
        if not self.models:
            return []
        # Here, because it would add a quarter to the start-up of every command.
        from vla_perception.pipeline import FIRST_LOOK_HEIGHT_PX, LATER_LOOK_HEIGHT_PX

        return [
            f"perception took depth images of up to {FIRST_LOOK_HEIGHT_PX} rows at the start and "
            f"{LATER_LOOK_HEIGHT_PX} later, and the skill could move the wrist camera for a closer look, "
            "within the step budget."
        ]

    def manifest_settings(self) -> dict[str, Any]:
        if not self.models:
            return {"track": self.track}
        return {"track": self.track, **self._choices(), "sought": list(self.vocabulary)}

    def contents(self) -> dict[str, str]:
        if not self.objects:
            return {}
        photos = list_object_photos(Path(self.objects))
        digests = {f"{label}/{path.name}": file_digest(path) for label, paths in photos.items() for path in paths}
        return {"the photos of objects": combined_digest(digests)}

    def node(self) -> NodeSpec:
        """The first time, this downloads the models."""
        if self.models:
            prepare_once(self.python, *self.models)
        return PERCEPTION_NODE.configured(
            masks=self.track == "masks",
            python=self.python,
            objects=self.objects,
            places=[place.model_dump(mode="json") for place in self.places],
            vocabulary=self.vocabulary,
            **self._choices(),
        )

    def _choices(self) -> dict[str, str]:
        return {choice.kind: str(choice) for choice in self.models}
