"""The package's share folder: the configuration files and built-in missions that it installs."""

from pathlib import Path

from ament_index_python import get_package_share_path

from vla_core.config.files import find_ignoring_case
from vla_core.status import Refused


def config_path(*parts: str) -> Path:
    return Path(get_package_share_path("vla_bringup"), "config", *parts)


def mission_folder(name: str) -> Path:
    """A folder of the user's, its tasks.yaml, or the name of a built-in mission."""
    path = Path(name).expanduser()
    if path.name.casefold() == "tasks.yaml":
        path = path.parent
    if find_ignoring_case(path / "tasks.yaml").is_file():
        return path.resolve()
    built_in = sorted(folder.name for folder in config_path("missions").iterdir())
    if name in built_in:
        return config_path("missions", name)
    raise Refused(f"'{name}' is neither a folder with a tasks.yaml nor a built-in mission ({', '.join(built_in)}).")
