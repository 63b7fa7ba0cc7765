"""The user's ROS params file: checked before anything starts, and noted in the run that it changes."""

from pathlib import Path

from rclpy.utilities import remove_ros_args

from vla_bringup.graphs.settings import GraphSettings
from vla_core.digests import file_digest
from vla_core.status import Refused
from vla_runs.manifest import Manifest

DEPARTURE = "a params file set nodes' parameters, so they may differ from the settings and authors that the run names."


def checked_params_file(settings: GraphSettings) -> str:
    """Its absolute path, or an empty string if there is none."""
    if not settings.params_file:
        return ""
    path = Path(settings.params_file).expanduser().resolve()
    if not path.is_file():
        raise Refused(f"There is no params file {path}.")
    try:
        remove_ros_args(["--ros-args", "--params-file", str(path)])  # which parses it as a node would
    except RuntimeError as error:
        cause = str(error).partition("Error: ")[2].partition(", at ")[0]
        raise Refused(
            f"ROS cannot read {path}: {cause.rstrip('.')}. Each section is a node's name, or /**, "
            "with the values under `ros__parameters`."
        ) from None
    return str(path)


def with_params_file(manifest: Manifest, settings: GraphSettings) -> Manifest:
    """It keeps only a digest, as the file may hold the secrets of other nodes."""
    path = checked_params_file(settings)
    if not path:
        return manifest
    contents = manifest.contents | {"the params file": file_digest(Path(path))}
    return manifest.model_copy(update={"contents": contents, "departures": [*manifest.departures, DEPARTURE]})
