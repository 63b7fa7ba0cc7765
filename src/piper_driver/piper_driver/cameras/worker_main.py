"""The start of a camera's worker process, which needs its owner's import path to find ROS."""

import sys
from typing import Any


def start_capture(path: list[str], **arguments: Any) -> Any:
    sys.path[:] = path
    from piper_driver.cameras.capture import CameraCapture

    return CameraCapture(**arguments)
