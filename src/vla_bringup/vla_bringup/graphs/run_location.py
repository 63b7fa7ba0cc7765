"""The location of a graph's run folder."""

from datetime import datetime
from pathlib import Path
from uuid import uuid4

from vla_bringup.config_file import ConfigFile
from vla_bringup.graphs.settings import GraphSettings
from vla_runs.run_folder import RunFolder


def choose_run_folder(settings: GraphSettings, config_file: ConfigFile, name_prefix: str) -> RunFolder:
    """The folder in `out`, or else one with a new name. It is not created."""
    if settings.out:
        path = Path(settings.out)
    else:
        runs = Path(config_file.resolve_path(config_file.agent.session_dir) or "runs")
        path = runs / f"{name_prefix}-{datetime.now():%Y%m%d-%H%M%S}-{uuid4().hex[:4]}"
    return RunFolder(path.expanduser().resolve())
