"""The choice of the model that reads a goal which the parser cannot."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from vla_bringup.graphs.language_models import prepare_named_model
from vla_bringup.graphs.missions import MissionSubgraph
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_core.graph import Policy
from vla_core.language.reading.reader_model import NO_READER_MODEL, READER_MODEL_VARIABLE, local_reader_name
from vla_core.models.settings import LOCAL_PREFIX, ModelSettings
from vla_ros.goal_reader import MODELS_SETUP_VARIABLE, READER_ROLE
from vla_ros.plugin_loader import model_variable


@dataclass(frozen=True)
class ReaderChoice:
    """A configured model, or a local one that is set up and fetched only when a goal needs it, or none."""

    configured: ModelSettings | None = None
    local_name: str = NO_READER_MODEL  # on the hub, or a folder

    @classmethod
    def resolve(
        cls,
        settings: RobotGraphSettings,
        policy: Policy,
        missions: MissionSubgraph | None,
        program_model: ModelSettings | None,
    ) -> "ReaderChoice | None":
        """None for a graph in which nothing reads with the parser."""
        skill_reads = policy.takes_objects and not program_model
        if not (skill_reads or (missions and missions.takes_commands)):
            return None
        name = settings.reader_model
        if name == NO_READER_MODEL:
            return cls()
        if name.startswith(LOCAL_PREFIX):
            return cls._local(name.removeprefix(LOCAL_PREFIX))
        if name:
            return cls(prepare_named_model(name, settings))
        in_use = [*(missions.models.values() if missions else ()), program_model]
        if configured := next(filter(None, in_use), None):
            return cls(configured)
        return cls._local(local_reader_name())

    @classmethod
    def _local(cls, name: str) -> "ReaderChoice":
        folder = Path(name).expanduser()
        is_folder = name != NO_READER_MODEL and folder.is_dir()
        return cls(local_name=str(folder.resolve()) if is_folder else name)

    @property
    def has_model(self) -> bool:
        return bool(self.configured) or self.local_name != NO_READER_MODEL

    @property
    def author(self) -> str:
        if self.configured:
            return self.configured.author
        return LOCAL_PREFIX + self.local_name if self.has_model else NO_READER_MODEL

    def environment(self) -> dict[str, str]:
        setup_command = [sys.executable, "-m", "vla_bringup.workspace", "models"]
        return {
            READER_MODEL_VARIABLE: self.local_name,
            MODELS_SETUP_VARIABLE: json.dumps(setup_command),
            model_variable(READER_ROLE): "",  # unless one is configured; an earlier graph's must not be inherited
        }
