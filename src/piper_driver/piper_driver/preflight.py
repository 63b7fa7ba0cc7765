"""Preflight checks of a cell. They move nothing: they only listen, and query the arm."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np

from piper_driver.arm_info import read_arm_info
from piper_driver.cameras.capture import CameraCapture
from piper_driver.cameras.rig import CAMERA_OPEN_TIMEOUT_S
from piper_driver.cell import CellCamera, CellConfig
from piper_driver.sdk_adapter import SdkAdapter
from vla_core.status import BadSetup

Finding = tuple[bool, str]  # whether it is in order, and a sentence


def run_preflight(cell: CellConfig, domain: int) -> Iterator[Finding]:
    yield from _check_arm(cell)
    for name, camera in cell.cameras.items():
        yield from _check_camera(name, camera, domain)


def _check_arm(cell: CellConfig) -> Iterator[Finding]:
    try:
        with closing(SdkAdapter(cell.can)) as arm:
            yield True, f"The adapter {cell.can.channel} is open."
            info, feedback = read_arm_info(arm)
        ranges = ", ".join(f"{low:.0f} to {high:.0f}" for low, high in np.degrees([info.lower, info.upper]).T)
        yield True, f"A Piper answers: firmware {info.firmware}, and a {1000 * info.stroke:g} mm gripper."
        yield True, f"Its joints go from {ranges} degrees."
        if fault := feedback.fault():
            yield False, fault
        else:
            yield True, f"It has no fault. Its motors are {'on' if feedback.enabled else 'off'}."
    except BadSetup as problem:
        yield False, str(problem)


def _check_camera(name: str, camera: CellCamera, domain: int) -> Iterator[Finding]:
    with closing(CameraCapture(name, camera, domain)) as capture:
        capture.wait_for_frame(CAMERA_OPEN_TIMEOUT_S)
        reason = capture.stale_reason()
    if reason:
        yield False, reason
    else:
        yield True, f"The camera '{name}' gives frames{' with depth' if camera.has_depth else ''}."
    if camera.has_depth and not camera.pose:
        yield False, f"The camera '{name}' has no pose, so its depth is of no use. Run `vla calibrate`."
